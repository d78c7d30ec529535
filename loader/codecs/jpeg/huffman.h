/* Optimal prefix codes of limited length. */
#ifndef RF_CODECS_JPEG_HUFFMAN_H
#define RF_CODECS_JPEG_HUFFMAN_H

#include "kernels/jpeg_layout.h"

#define RF_HUFFMAN_MAX_SYMBOLS (1U << RF_JPEG_MAX_CODE_BITS)

typedef struct rf_huffman_code {
    uint8_t value, bits;
} rf_huffman_code;

/* Gives canonical codes of 1 to RF_JPEG_MAX_CODE_BITS bits to `count` symbols, whose weights sum to
 * less than 2^24. */
void rf_huffman_codes(const uint32_t *weights, uint32_t count, rf_huffman_code *codes);

#endif
