/* Narrows a stream's images and tiles to those that can see a box. */
#ifndef RF_STREAM_REGION_H
#define RF_STREAM_REGION_H

#include "stream/selection.h"

/* Sets the selection's tile_use and region_hash, and unmarks the images of which it takes nothing.
 * Fails for a bad box, and if nothing sees it. */
rf_status rf_selection_narrow(rf_selection *selection, const rf_box *region, const rf_world *world,
                              uint32_t threads);

#endif
