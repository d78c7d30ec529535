/* A whole image as JPEG has it: blocks of quantised DCT coefficients. */
#ifndef RF_CODECS_JPEG_BLOCKS_H
#define RF_CODECS_JPEG_BLOCKS_H

#include "kernels/jpeg_layout.h"

/* Row by row, not in zigzag order. */
typedef int16_t rf_jpeg_block[RF_JPEG_BLOCK_SIZE];

typedef struct rf_jpeg_component {
    rf_jpeg_block *const *rows;
    const uint16_t *quantisers; /* in the order of a block; none is 0 */
} rf_jpeg_component;

typedef struct rf_jpeg_blocks {
    uint32_t width, height;
    rf_jpeg_sampling sampling;
    bool smooth; /* as in rf_jpeg_layout */
    rf_jpeg_component components[RF_JPEG_COMPONENTS];
} rf_jpeg_blocks;

/* Whether libjpeg-turbo gives our samples for this block on every processor. Blocks that were made
 * from pixels pass. */
bool rf_jpeg_block_is_in_range(const rf_jpeg_block block, const uint16_t *quantisers);

/* A block whose dequantised coefficients have magnitudes that sum to no more than this is in range:
 * none adds more than a quarter of itself to a sample. */
#define RF_JPEG_SAFE_MAGNITUDE 2000

/* Lists the rim_samples of a chroma component around the tile whose first sample is (x, y). Beyond
 * the image, the nearest sample within it stands in. */
void rf_jpeg_gather_rim(const rf_jpeg_blocks *image, uint32_t component, const rf_jpeg_layout *tile,
                        uint32_t x, uint32_t y, uint8_t *rim);

#endif
