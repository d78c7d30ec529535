#include "noise.h"

#include "splitmix64.h"

#include <string.h>

uint64_t random_bits(uint64_t *state) {
    const uint64_t bits = splitmix64(*state, 0);
    *state += SPLITMIX64_INCREMENT;
    return bits;
}

double random_between(uint64_t *state, double low, double high) {
    return low + (high - low) * (double)(random_bits(state) >> 11) * 0x1p-53;
}

static void repeat_first_cells(noise_table *table) {
    for (int row = 0; row < NOISE_SIDE; row++)
        table->at[row][NOISE_SIDE] = table->at[row][0];
    memcpy(table->at[NOISE_SIDE], table->at[0], sizeof table->at[0]);
}

void noise_fill(noise_table *table, uint64_t *random) {
    for (int row = 0; row < NOISE_SIDE; row++)
        for (int column = 0; column < NOISE_SIDE; column++)
            table->at[row][column] = (uint8_t)random_bits(random);
    repeat_first_cells(table);
}

void noise_mix_enlarged(noise_table *table, const noise_table *source) {
    enum { ZOOM = 4, PERIOD = NOISE_SIDE / ZOOM };
    for (unsigned row = 0; row < NOISE_SIDE; row++) {
        const uint8_t *top = source->at[row / ZOOM];
        const uint8_t *bottom = source->at[(row / ZOOM + 1) % PERIOD];
        for (unsigned column = 0; column < NOISE_SIDE; column++) {
            unsigned left = column / ZOOM;
            unsigned right = (left + 1) % PERIOD;
            unsigned across = column % ZOOM;
            unsigned upper = top[left] * (ZOOM - across) + top[right] * across;
            unsigned lower = bottom[left] * (ZOOM - across) + bottom[right] * across;
            unsigned enlarged =
                (upper * (ZOOM - row % ZOOM) + lower * (row % ZOOM)) / (ZOOM * ZOOM);
            table->at[row][column] = (uint8_t)((table->at[row][column] + enlarged + 1) / 2);
        }
    }
    repeat_first_cells(table);
}

/* Returns the cell, and gives the eased position within it. */
static uint32_t locate(double cells, double *weight) {
    uint32_t coordinate = (uint32_t)(int64_t)(cells * (1 << NOISE_FRACTION_BITS));
    double fraction = (uint32_t)(coordinate << NOISE_CELL_BITS) * 0x1p-32;
    *weight = fraction * fraction * (3 - 2 * fraction);
    return coordinate >> NOISE_FRACTION_BITS;
}

double noise_smooth(const noise_table *table, double x, double y) {
    double across;
    double down;
    uint32_t column = locate(x, &across);
    uint32_t row = locate(y, &down);
    const uint8_t *top = &table->at[row][column];
    const uint8_t *bottom = &table->at[row + 1][column];
    double upper = top[0] + across * (top[1] - top[0]);
    double lower = bottom[0] + across * (bottom[1] - bottom[0]);
    return (upper + down * (lower - upper)) / 128 - 1;
}

static uint16_t two_cells(const uint8_t *left) {
    return (uint16_t)(left[0] | left[1] << 8);
}

/* The share of the way through its cell, in 256ths. */
static uint16_t weight_of(uint32_t coordinate) {
    return (uint8_t)(coordinate >> (NOISE_FRACTION_BITS - 8));
}

static uint16_t blend_cells(uint16_t pair, uint16_t weight) {
    return (uint16_t)((pair & 0xff) * (256 - weight) + (pair >> 8) * weight);
}

void noise_linear(const noise_table *table, const uint32_t u[NOISE_RUN],
                  const uint32_t v[NOISE_RUN], float values[restrict NOISE_RUN]) {
    uint16_t top[NOISE_RUN];
    uint16_t bottom[NOISE_RUN];
    for (int i = 0; i < NOISE_RUN; i++) {
        size_t column = u[i] >> NOISE_FRACTION_BITS;
        size_t row = v[i] >> NOISE_FRACTION_BITS;
        top[i] = two_cells(table->at[row] + column);
        bottom[i] = two_cells(table->at[row + 1] + column);
    }
    for (int i = 0; i < NOISE_RUN; i++) {
        float upper = blend_cells(top[i], weight_of(u[i]));
        float lower = blend_cells(bottom[i], weight_of(u[i]));
        float down = (float)weight_of(v[i]) / 256;
        values[i] = (upper + down * (lower - upper)) / (128 * 256) - 1;
    }
}
