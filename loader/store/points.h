/* The section of sparse points: positions, track starts, track images and colours, end to end. */
#ifndef RF_STORE_POINTS_H
#define RF_STORE_POINTS_H

#include <stdbool.h>

#include "base/buffer.h"

/* Replaces the contents of `section`. */
rf_status rf_points_pack(const rf_points *points, rf_buffer *section);

/* Points `points` into a section. False if it is not `count` points seen by `image_count` images.
 */
bool rf_points_unpack(const uint8_t *section, uint64_t bytes, uint64_t count, uint32_t image_count,
                      rf_points *points);

#endif
