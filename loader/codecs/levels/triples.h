/* Packs the three colour residuals of a pixel into one symbol.
 *
 * A Huffman code spends at least a bit on each symbol, which is more than smooth pictures need for
 * each of three planes. One symbol also captures what the planes have in common. */
#ifndef RF_CODECS_LEVELS_TRIPLES_H
#define RF_CODECS_LEVELS_TRIPLES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* `planes` holds `count` residuals each of green, red and blue, and `scratch` is as large. The
 * packed form has a symbol for each pixel, and then green, red and blue of the escaped pixels. It
 * is written so that it ends where `planes` ends. `part_bytes` gets the lengths of the symbols, of
 * green, and of red and blue together. If packing would not pay, `planes` stays as it is and each
 * length is `count`. */
void rf_triples_pack(uint8_t *planes, size_t count, uint8_t *scratch, size_t part_bytes[3]);

/* The inverse. Returns false for damage. Both functions may read 64 bytes past the symbols. */
bool rf_triples_unpack(const uint8_t *packed, size_t packed_bytes, uint8_t *planes, size_t count);

#endif
