/* The contact sheet: a grid of thumbnails, each framed in its split's colour and labelled. */
#ifndef RAYFEED_PREVIEW_SHEET_H
#define RAYFEED_PREVIEW_SHEET_H

#include "canvas.h"

#include <rayfeed.h>

#define SHEET_MAX_VIEWS 1000
#define SHEET_NO_LAYER UINT32_MAX

typedef struct sheet {
    const rf_store *store;
    uint32_t layer; /* the number of the one that is drawn over the views, or SHEET_NO_LAYER */
    uint32_t views[SHEET_MAX_VIEWS];
    uint32_t view_count;
    int columns;
    int frame_width, frame_height; /* the room for one thumbnail and its border */
    int height;                    /* of the whole sheet */
} sheet;

/* Chooses views, and lays them out in the given width. `most_views` is 0 for as many as fill a
 * screen and are quick to decode. */
sheet sheet_plan(const rf_store *store, uint32_t layer, uint32_t most_views, int width);

/* Prints a failure, and returns the exit status. */
int sheet_draw(canvas target, const sheet *plan, uint32_t threads);

#endif
