/* Where square patches fit.
 *
 * A place is a top left corner at which a patch holds only usable pixels. It belongs to the tile of
 * that corner. The patch of an inner place stays in the tile, and that of a seam place reaches into
 * the tiles to the right or below. */
#ifndef RF_STREAM_PATCHES_FITS_H
#define RF_STREAM_PATCHES_FITS_H

#include "stream/selection.h"

#define RF_PATCH_TILES 4

/* The tile itself, and those of its three neighbours that have a usable pixel. */
typedef struct rf_patch_tiles {
    uint32_t count, ids[RF_PATCH_TILES];
    bool all_usable; /* every pixel of the tile and of all its neighbours is usable */
} rf_patch_tiles;

rf_patch_tiles rf_patch_tiles_of(const rf_selection *selection, uint32_t tile, bool with_seams);

typedef struct rf_fit_table {
    /* Across and down: the corners that keep a patch within the image, and within the tile. */
    uint32_t corners[2], inner[2];
    bool all_fit; /* then `fits` is not filled in */
    bool fits[RF_TILE_SIDE][RF_TILE_SIDE];
    rf_tile_mask masks[2][2];
} rf_fit_table;

/* Finds the inner places, and `with_seams` the others too. `bytes` points to each tile of
 * rf_patch_tiles_of. Only the masks are read, and none if all pixels are usable. */
rf_status rf_fit_table_build(rf_fit_table *table, rf_coder *coder, const rf_selection *selection,
                             uint32_t tile, bool with_seams, const uint8_t *const *bytes);

RF_SHARED bool rf_patch_fits(const rf_fit_table *table, uint32_t x, uint32_t y) {
    return table->all_fit || table->fits[y][x];
}

uint32_t rf_count_fits(const rf_fit_table *table, rf_rect corners);

/* A corner within its tile, as one number. */
RF_SHARED uint16_t rf_corner_at(uint32_t x, uint32_t y) {
    return (uint16_t)(y * RF_TILE_SIDE + x);
}

#endif
