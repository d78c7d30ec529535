/* Random numbers, and a wrapping table of them that is read as a continuous function. */
#ifndef RAYFEED_SURVEY_NOISE_H
#define RAYFEED_SURVEY_NOISE_H

#include <stdint.h>

/* A table coordinate fills 32 bits with cell and fraction, so that it wraps as the table does. */
enum { NOISE_CELL_BITS = 11, NOISE_FRACTION_BITS = 32 - NOISE_CELL_BITS };
enum { NOISE_SIDE = 1 << NOISE_CELL_BITS };

/* The first row and column come again at the end, which spares each lookup a test. */
typedef struct noise_table {
    int8_t at[NOISE_SIDE + 1][NOISE_SIDE + 1];
} noise_table;

/* Each advances `state`, for which any value will do. */
uint64_t random_bits(uint64_t *state);
double random_between(uint64_t *state, double low, double high);

void noise_fill(noise_table *table, uint64_t *random);

/* From -1 to 1 with a continuous slope, which stays under 3. `x` and `y` count cells. */
double noise_smooth(const noise_table *table, double x, double y);

/* From -1 to 1, bilinear, at table coordinates. It runs several times for each pixel. */
static inline float noise_linear(const noise_table *table, uint32_t u, uint32_t v) {
    const int8_t *top = &table->at[v >> NOISE_FRACTION_BITS][u >> NOISE_FRACTION_BITS];
    const int8_t *bottom = top + sizeof table->at[0];
    int across = (uint8_t)(u >> (NOISE_FRACTION_BITS - 8));
    int down = (uint8_t)(v >> (NOISE_FRACTION_BITS - 8));
    int upper = 256 * top[0] + across * (top[1] - top[0]);
    int lower = 256 * bottom[0] + across * (bottom[1] - bottom[0]);
    return (float)(256 * upper + down * (lower - upper)) * (1.0F / (128 * 256 * 256));
}

#endif
