/* The cameras, bounds and sparse points of a store, from above and from the side. */
#ifndef RAYFEED_PREVIEW_MAP_H
#define RAYFEED_PREVIEW_MAP_H

#include "canvas.h"

#include <rayfeed.h>

/* Draws two panels side by side, at one scale. Prints a failure, and returns the exit status. */
int map_draw(canvas target, rf_store *store);

#endif
