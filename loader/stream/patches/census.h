/* Counts where patches fit in the chosen tiles. */
#ifndef RF_STREAM_PATCHES_CENSUS_H
#define RF_STREAM_PATCHES_CENSUS_H

#include "stream/selection.h"

/* Sets the selection's counts for both orders, since a checkpoint may name either. It reads only
 * the masks that may matter, and fails if no patch fits. */
rf_status rf_selection_count_patches(rf_selection *selection, uint32_t threads);

#endif
