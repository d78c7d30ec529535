/* The patches of order 1. A tile's corners are cut into cells about as wide as a patch, and each
 * cell that has a place gives one patch in each epoch. Where an edge or a mask leaves a cell few
 * places, each of them therefore comes too often. Order 2 has no such bias. */
#ifndef RF_STREAM_PATCHES_CELLS_H
#define RF_STREAM_PATCHES_CELLS_H

#include "stream/order.h"
#include "stream/patches/fits.h"

/* Counts the cells that have a place, and lists them unless `open` is NULL. */
uint32_t rf_list_open_cells(const rf_fit_table *table, uint32_t patch_size, uint16_t *open);

/* Shares a tile's open cells out among the levels. */
void rf_cells_by_level(uint32_t tile, uint32_t cells, uint16_t by_level[RF_LEVELS]);

/* Finds the corners of the visit's patches, with `scratch` for RF_TILE_PIXELS numbers. False if the
 * table is not the one that was counted. */
bool rf_place_in_cells(const rf_order *order, const rf_visit *visit, const rf_fit_table *table,
                       uint16_t *scratch, uint16_t *corners);

#endif
