/* The arithmetic of the codec, on one plane of bytes. Sums wrap around, so all of it is exact.
 *
 * `known` is the lattice of the level before, row by row. `added` is the level's own pixels in the
 * order of lattice.h, and `lattice` is both together, row by row. The predictions need
 * RF_VECTOR_BYTES to spare after each array. */
#ifndef RF_CODECS_LEVELS_PREDICT_H
#define RF_CODECS_LEVELS_PREDICT_H

#include "format/lattice.h"

void rf_lattice_split(const rf_level_shape *level, const uint8_t *lattice, uint8_t *known,
                      uint8_t *added);
void rf_lattice_merge(const rf_level_shape *level, const uint8_t *known, const uint8_t *added,
                      uint8_t *lattice);

/* Turn values into residuals against a prediction from their known neighbours, and back. */
void rf_subtract_prediction(const rf_level_shape *level, const uint8_t *known, uint8_t *added);
void rf_add_prediction(const rf_level_shape *level, const uint8_t *known, uint8_t *added);

/* Turn red and blue into their differences from green plus 128, and back. Absent planes are NULL.
 */
void rf_subtract_green(uint8_t *const planes[RF_PLANES], size_t count);
void rf_add_green(uint8_t *const planes[RF_PLANES], size_t count);

#endif
