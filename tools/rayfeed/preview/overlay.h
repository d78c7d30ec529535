/* A layer as colours, drawn over its image's thumbnail. */
#ifndef RAYFEED_PREVIEW_OVERLAY_H
#define RAYFEED_PREVIEW_OVERLAY_H

#include "canvas.h"

#include <rayfeed.h>

/* Draws nothing if the image lacks the layer of that number. Prints a failure, and returns the exit
 * status. */
int overlay_draw(canvas target, const rf_store *store, uint32_t index, uint32_t layer_number);

#endif
