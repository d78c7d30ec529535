/* Random numbers, and a wrapping table of them that is read as a continuous function. */
#ifndef RAYFEED_SURVEY_NOISE_H
#define RAYFEED_SURVEY_NOISE_H

#include <stdint.h>

/* A table coordinate fills 32 bits with cell and fraction, so that it wraps as the table does. */
enum { NOISE_CELL_BITS = 11, NOISE_FRACTION_BITS = 32 - NOISE_CELL_BITS };
enum { NOISE_SIDE = 1 << NOISE_CELL_BITS };

/* The first row and column come again at the end, which spares each lookup a test. */
typedef struct noise_table {
    uint8_t at[NOISE_SIDE + 1][NOISE_SIDE + 1];
} noise_table;

/* Each advances `state`, for which any value will do. */
uint64_t random_bits(uint64_t *state);
double random_between(uint64_t *state, double low, double high);

void noise_fill(noise_table *table, uint64_t *random);

/* Mixes in a copy of `source` at four times the size, so that one lookup gives two scales. */
void noise_mix_enlarged(noise_table *table, const noise_table *source);

/* From -1 to 1 with a continuous slope, which stays under 3. `x` and `y` count cells. */
double noise_smooth(const noise_table *table, double x, double y);

/* From -1 to 1, bilinear, at table coordinates. Many at once, so that the arithmetic vectorises. */
enum { NOISE_RUN = 64 };
void noise_linear(const noise_table *table, const uint32_t u[NOISE_RUN],
                  const uint32_t v[NOISE_RUN], float values[restrict NOISE_RUN]);

#endif
