#include "noise.h"

#include <string.h>

/* SplitMix64. */
uint64_t random_bits(uint64_t *state) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

double random_between(uint64_t *state, double low, double high) {
    return low + (high - low) * (double)(random_bits(state) >> 11) * 0x1p-53;
}

void noise_fill(noise_table *table, uint64_t *random) {
    for (int row = 0; row < NOISE_SIDE; row++) {
        for (int column = 0; column < NOISE_SIDE; column++)
            table->at[row][column] = (int8_t)((int)(random_bits(random) >> 56) - 128);
        table->at[row][NOISE_SIDE] = table->at[row][0];
    }
    memcpy(table->at[NOISE_SIDE], table->at[0], sizeof table->at[0]);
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
    const int8_t *top = &table->at[row][column];
    const int8_t *bottom = &table->at[row + 1][column];
    double upper = top[0] + across * (top[1] - top[0]);
    double lower = bottom[0] + across * (bottom[1] - bottom[0]);
    return (upper + down * (lower - upper)) / 128;
}
