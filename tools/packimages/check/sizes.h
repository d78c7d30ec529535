/* Whether two sizes, each a width and a height, are those of one picture. */
#ifndef PACKIMAGES_SIZES_H
#define PACKIMAGES_SIZES_H

#include "dataset.h"

/* Whether a single factor, then rounding, takes both sides of `from` to those of `to`. */
bool one_scale_explains(const double from[2], const double to[2]);

bool sides_are_swapped(const double a[2], const double b[2]);

/* NULL if a file can cover the frame's image, both being turned as they are packed. Otherwise the
 * end of a message that has given both sizes. */
const char *why_not_covering(const frame *view, const image_header *file,
                             const image_header *image);

#endif
