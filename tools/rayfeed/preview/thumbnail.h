/* A stored image at another size. */
#ifndef RAYFEED_PREVIEW_THUMBNAIL_H
#define RAYFEED_PREVIEW_THUMBNAIL_H

#include "canvas.h"

#include <rayfeed.h>

/* Fills `target` with an image over a checkerboard, and tints the pixels that streams leave out.
 * Memory does not grow with the image. Prints a failure, and returns the exit status. */
int thumbnail_draw(canvas target, const rf_store *store, uint32_t index);

#endif
