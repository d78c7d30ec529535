/* Where the patches of order 2 lie in their tile (stratified sampling).
 *
 * A tile's places of one kind are numbered in bands as high as a patch, column by column, so that a
 * run of them is about square. They are cut into as many runs as there are patches, from a random
 * start, and each run gives one place. */
#ifndef RF_STREAM_PATCHES_STRATA_H
#define RF_STREAM_PATCHES_STRATA_H

#include "stream/order.h"
#include "stream/patches/fits.h"

/* As rf_place_in_cells. */
bool rf_place_in_strata(const rf_order *order, const rf_visit *visit, const rf_fit_table *table,
                        uint16_t *scratch, uint16_t *corners);

#endif
