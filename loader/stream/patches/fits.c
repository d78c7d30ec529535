#include "stream/patches/fits.h"

#include <string.h>

#include "base/error.h"

rf_patch_tiles rf_patch_tiles_of(const rf_selection *selection, uint32_t tile, bool with_seams) {
    const rf_store *store = selection->store;
    const rf_camera *camera = &rf_tile_image(store, tile)->camera;
    const rf_tile_shape own = rf_store_tile_shape(store, tile);
    const uint32_t across = rf_tiles_across(camera->width), down = rf_tiles_across(camera->height);
    const uint32_t span = with_seams ? 2 : 1;
    rf_patch_tiles tiles = {.all_usable = true};
    for (uint32_t row = 0; row < span && own.row + row < down; row++) {
        for (uint32_t column = 0; column < span && own.column + column < across; column++) {
            const uint32_t id = tile + row * across + column;
            const uint32_t usable = rf_usable_pixels(selection, id);
            const rf_tile_shape shape = rf_store_tile_shape(store, id);
            tiles.all_usable &= usable == shape.width * shape.height;
            if (usable || id == tile)
                tiles.ids[tiles.count++] = id;
        }
    }
    return tiles;
}

static void lay_out_corners(rf_fit_table *table, const rf_selection *selection, uint32_t tile,
                            bool with_seams) {
    const rf_camera *camera = &rf_tile_image(selection->store, tile)->camera;
    const rf_tile_shape shape = rf_store_tile_shape(selection->store, tile);
    const uint32_t size = selection->patch_size;
    const uint32_t rest[2] = {camera->width - shape.column * RF_TILE_SIDE,
                              camera->height - shape.row * RF_TILE_SIDE};
    for (int axis = 0; axis < 2; axis++) {
        const uint32_t in_image = rest[axis] < size ? 0 : rest[axis] - size + 1;
        table->inner[axis] = RF_MIN(in_image, RF_TILE_SIDE - size + 1);
        table->corners[axis] = with_seams ? RF_MIN(in_image, RF_TILE_SIDE) : table->inner[axis];
    }
}

static rf_status gather_masks(rf_fit_table *table, rf_coder *coder, const rf_store *store,
                              const rf_patch_tiles *tiles, const uint8_t *const *bytes) {
    const rf_tile_shape own = rf_store_tile_shape(store, tiles->ids[0]);
    memset(table->masks, 0, sizeof table->masks);
    for (uint32_t i = 0; i < tiles->count; i++) {
        const uint32_t tile = tiles->ids[i];
        const rf_tile_shape shape = rf_store_tile_shape(store, tile);
        rf_tile_mask *mask = &table->masks[shape.row - own.row][shape.column - own.column];
        RF_TRY(rf_tile_decode_mask(coder, store, (rf_tile_bytes){.tile = tile, .bytes = bytes[i]}));
        if (store->tiles[tile].mask_bytes)
            *mask = coder->mask;
        else
            memset(mask, 0xff, sizeof *mask);
    }
    return RF_OK;
}

/* Scans from the bottom right. `run` counts the usable pixels from here to the right, and `rows`
 * the consecutive rows from here down in which that run is as long as a patch. */
static void find_fits(rf_fit_table *table, rf_coverage coverage, uint32_t size) {
    uint16_t rows[RF_TILE_SIDE] = {0};
    for (uint32_t y = table->corners[1] + size - 1; y-- > 0;) {
        for (uint32_t x = table->corners[0] + size - 1, run = 0; x-- > 0;) {
            const rf_tile_mask *mask = &table->masks[y / RF_TILE_SIDE][x / RF_TILE_SIDE];
            run = rf_mask_bit(mask, coverage, y % RF_TILE_SIDE * RF_TILE_SIDE + x % RF_TILE_SIDE)
                      ? run + 1
                      : 0;
            if (x < RF_TILE_SIDE)
                rows[x] = run >= size ? rows[x] + 1 : 0;
        }
        for (uint32_t x = 0; y < RF_TILE_SIDE && x < RF_TILE_SIDE; x++)
            table->fits[y][x] = rows[x] >= size;
    }
}

rf_status rf_fit_table_build(rf_fit_table *table, rf_coder *coder, const rf_selection *selection,
                             uint32_t tile, bool with_seams, const uint8_t *const *bytes) {
    const rf_patch_tiles tiles = rf_patch_tiles_of(selection, tile, with_seams);
    lay_out_corners(table, selection, tile, with_seams);
    table->all_fit = tiles.all_usable;
    if (table->all_fit)
        return RF_OK;
    RF_TRY(gather_masks(table, coder, selection->store, &tiles, bytes));
    find_fits(table, selection->coverage, selection->patch_size);
    return RF_OK;
}

uint32_t rf_count_fits(const rf_fit_table *table, rf_rect corners) {
    if (table->all_fit)
        return corners.width * corners.height;
    uint32_t count = 0;
    for (uint32_t y = corners.y; y < corners.y + corners.height; y++)
        for (uint32_t x = corners.x; x < corners.x + corners.width; x++)
            count += table->fits[y][x];
    return count;
}
