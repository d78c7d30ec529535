/* Where square patches fit.
 *
 * A patch belongs to the tile of its top left corner, and may reach into the tiles to the right and
 * below. A tile's corners are cut into cells about as wide as a patch. Each cell that has room for
 * a patch of usable pixels gives one in each epoch. */
#ifndef RF_STREAM_PATCHES_CELLS_H
#define RF_STREAM_PATCHES_CELLS_H

#include "stream/selection.h"

#define RF_PATCH_TILES 4
#define RF_MOST_CELLS (RF_TILE_PIXELS / 4)

/* Lists `tile` and those that its patches may reach, and returns how many. */
uint32_t rf_patch_tiles(const rf_store *store, uint32_t tile, uint32_t tiles[RF_PATCH_TILES]);

typedef struct rf_cell_map {
    uint32_t corners[2], cells[2]; /* across and down */
    uint32_t count;
    uint16_t open[RF_MOST_CELLS]; /* the cells that have room */
    bool fits[RF_TILE_SIDE][RF_TILE_SIDE];
    rf_tile_mask masks[2][2];
} rf_cell_map;

/* `bytes` are those of rf_patch_tiles, of which only the masks are needed. */
rf_status rf_cell_map_build(rf_cell_map *map, rf_coder *coder, const rf_selection *selection,
                            uint32_t tile, const uint8_t *const *bytes);

/* A corner that fits in open cell number `index`, as row * 256 + column; `random` chooses it. */
uint16_t rf_cell_map_corner(const rf_cell_map *map, uint32_t index, uint64_t random);

/* Sets counts[tile] to the open cells of each chosen tile. It reads only masks that may matter. */
rf_status rf_count_open_cells(const rf_selection *selection, uint32_t threads, uint16_t *counts);

#endif
