#include "codecs/jpeg/blocks.h"

#include <stdlib.h>

#include "base/vectorised.h"
#include "kernels/jpeg_math.h"

enum { SIDE = RF_JPEG_BLOCK_SIDE };

/* If the coefficients' magnitudes sum to at most this, the inverse DCT cannot overflow 32 bits. */
#define TESTABLE_MAGNITUDE 32000

/* libjpeg's C code clamps by a table that wraps around beyond this, where its vector code
 * saturates. Within it, the values between the two passes and their pairwise sums also fit the 16
 * bits that the vector code and our decoder give them. */
#define MAX_CENTRED_SAMPLE 511

/* Transforms each column of `in`, and writes it as a row of `out`. */
RF_INLINED void transform_and_transpose(int32_t in[restrict SIDE][SIDE], uint32_t shift,
                                        int32_t out[restrict SIDE][SIDE]) {
    for (size_t x = 0; x < SIDE; x++) {
        int32_t points[SIDE];
        for (size_t y = 0; y < SIDE; y++)
            points[y] = in[y][x];
        rf_jpeg_idct(points, shift);
        for (size_t y = 0; y < SIDE; y++)
            out[x][y] = points[y];
    }
}

RF_VECTORISED static void transform(const rf_jpeg_block block, const uint16_t *quantisers,
                                    int32_t centred[restrict SIDE][SIDE]) {
    int32_t between[SIDE][SIDE];
    for (size_t y = 0; y < SIDE; y++)
        for (size_t x = 0; x < SIDE; x++)
            centred[y][x] = block[y * SIDE + x] * quantisers[y * SIDE + x];
    transform_and_transpose(centred, RF_JPEG_COLUMN_SHIFT, between);
    transform_and_transpose(between, RF_JPEG_ROW_SHIFT, centred);
}

bool rf_jpeg_block_is_in_range(const rf_jpeg_block block, const uint16_t *quantisers) {
    uint64_t magnitude = 0;
    for (size_t i = 0; i < RF_JPEG_BLOCK_SIZE; i++)
        magnitude += (uint64_t)abs(block[i]) * quantisers[i];
    if (magnitude > TESTABLE_MAGNITUDE)
        return false;
    int32_t centred[SIDE][SIDE], farthest = 0;
    transform(block, quantisers, centred);
    for (size_t y = 0; y < SIDE; y++)
        for (size_t x = 0; x < SIDE; x++)
            farthest = RF_MAX(farthest, abs(centred[y][x]));
    return farthest <= MAX_CENTRED_SAMPLE;
}

/* Looks up the samples of a chroma component, and caches the last block that it transformed. */
typedef struct sampler {
    const rf_jpeg_component *component;
    rf_jpeg_grid grid;
    const int16_t *block;
    int32_t centred[SIDE][SIDE];
} sampler;

static uint8_t sample_nearest(sampler *from, int32_t x, int32_t y) {
    const uint32_t column = RF_MIN((uint32_t)RF_MAX(x, 0), from->grid.width - 1);
    const uint32_t row = RF_MIN((uint32_t)RF_MAX(y, 0), from->grid.height - 1);
    const int16_t *block = from->component->rows[row / SIDE][column / SIDE];
    if (block != from->block)
        transform(block, from->component->quantisers, from->centred);
    from->block = block;
    return (uint8_t)rf_jpeg_clamp(from->centred[row % SIDE][column % SIDE] + 128);
}

void rf_jpeg_gather_rim(const rf_jpeg_blocks *image, uint32_t component, const rf_jpeg_layout *tile,
                        uint32_t x, uint32_t y, uint8_t *rim) {
    sampler from = {
        .component = &image->components[component],
        .grid = rf_jpeg_layout_of(image->sampling, true, image->width, image->height).chroma};
    const int32_t columns[2] = {(int32_t)x - 1, (int32_t)(x + tile->chroma.width)};
    const int32_t rows[2] = {(int32_t)y - 1, (int32_t)(y + tile->chroma.height)};
    for (int side = 0; side < 2; side++)
        for (int32_t row = rows[0] + 1; row < rows[1]; row++)
            *rim++ = sample_nearest(&from, columns[side], row);
    for (int side = 0; tile->halved_y && side < 2; side++)
        for (int32_t column = columns[0]; column <= columns[1]; column++)
            *rim++ = sample_nearest(&from, column, rows[side]);
}
