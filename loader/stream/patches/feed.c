#include "stream/patches/feed.h"

#include "base/error.h"

/* As row * 256 + column. Neighbours in the tile's sequence lie far apart, so any run is spread. */
static void place_corners(const rf_order *order, const rf_visit *visit, const rf_cell_map *map,
                          uint16_t *corners) {
    rf_visit left = *visit;
    const rf_pick pick = rf_visit_take(order, &left, visit->unit);
    const uint64_t earlier = rf_patches_before(order->selection, visit->level, visit->unit);
    const uint64_t key = rf_patch_key(order, visit->unit), step = rf_scattering_step(map->count);
    for (uint64_t i = 0; i < pick.count; i++) {
        const uint64_t number = earlier + (pick.first + i * pick.step) % pick.pixels;
        const uint32_t cell = (uint32_t)((key % map->count + number * step) % map->count);
        corners[i] = rf_cell_map_corner(map, cell, rf_mix(rf_mix(key, visit->epoch), cell));
    }
}

/* What a patch has in common with a tile, which lies `shift` right of and below the patch's own. */
typedef struct overlap {
    uint32_t in_patch[2], in_tile[2], length[2];
} overlap;

static bool find_overlap(uint16_t corner, uint32_t size, const uint32_t shift[2], overlap *shared) {
    const uint32_t start[2] = {corner % RF_TILE_SIDE, corner / RF_TILE_SIDE};
    for (int axis = 0; axis < 2; axis++) {
        const uint32_t low = RF_MAX(start[axis], shift[axis]);
        const uint32_t high = RF_MIN(start[axis] + size, shift[axis] + RF_TILE_SIDE);
        if (high <= low)
            return false;
        shared->in_patch[axis] = low - start[axis];
        shared->in_tile[axis] = low - shift[axis];
        shared->length[axis] = high - low;
    }
    return true;
}

static void write_overlap(const rf_ray_feed *rays, const rf_coder *coder, uint32_t tile,
                          const overlap *shared, uint32_t *patch) {
    const rf_selection *selection = rays->feed.selection;
    const uint32_t width = rf_store_tile_shape(selection->store, tile).width;
    const uint64_t place = rf_place_of(&rays->layout, selection, tile);
    uint16_t positions[RF_MAX_PATCH_SIZE];
    uint8_t *planes[RF_PLANES];
    rf_coder_tile_planes(coder, rf_tile_image(selection->store, tile)->planes, planes);
    for (size_t j = 0, y = shared->in_tile[1]; j < shared->length[1]; j++, y++) {
        rf_level_pixels row = {.positions = positions};
        for (int plane = 0; plane < RF_PLANES; plane++)
            row.planes[plane] =
                planes[plane] ? planes[plane] + y * width + shared->in_tile[0] : NULL;
        for (uint32_t i = 0; i < shared->length[0]; i++)
            positions[i] = (uint16_t)(y * RF_TILE_SIDE + shared->in_tile[0] + i);
        const size_t first =
            (shared->in_patch[1] + j) * selection->patching.size + shared->in_patch[0];
        rf_write_records(&rays->layout, &row, place, (rf_pixel_list){.count = shared->length[0]},
                         patch + first * rays->layout.words);
    }
}

rf_status rf_emit_patches(const rf_feed *feed, rf_scratch *scratch, const rf_visit *visit,
                          const uint8_t *const *bytes, void *items) {
    const rf_ray_feed *rays = (const rf_ray_feed *)feed;
    const rf_patching *patching = &feed->selection->patching;
    const rf_store *store = patching->store;
    RF_TRY(rf_cell_map_build(&scratch->cells, scratch->coder, patching, visit->unit, bytes));
    if (scratch->cells.count != feed->selection->tile_patches[visit->unit])
        return RF_DAMAGED(store, "the mask of image %s disagrees with the index",
                          rf_image_name(store, rf_tile_image(store, visit->unit)));
    place_corners(rays->order, visit, &scratch->cells, scratch->picked);

    uint32_t tiles[RF_PATCH_TILES];
    const rf_tile_shape own = rf_store_tile_shape(store, visit->unit);
    const size_t patch_words = (size_t)rays->order->group * rays->layout.words;
    for (uint32_t i = 0, count = rf_patch_tiles(store, visit->unit, tiles); i < count; i++) {
        const rf_tile_shape shape = rf_store_tile_shape(store, tiles[i]);
        const uint32_t shift[2] = {(shape.column - own.column) * RF_TILE_SIDE,
                                   (shape.row - own.row) * RF_TILE_SIDE};
        bool decoded = false;
        for (uint32_t patch = 0; patch < visit->count; patch++) {
            overlap shared;
            if (!find_overlap(scratch->picked[patch], patching->size, shift, &shared))
                continue;
            if (!decoded)
                RF_TRY(rf_tile_decode_whole(scratch->coder, store,
                                            (rf_tile_bytes){.tile = tiles[i], .bytes = bytes[i]},
                                            NULL));
            decoded = true;
            write_overlap(rays, scratch->coder, tiles[i], &shared,
                          (uint32_t *)items + patch * patch_words);
        }
    }
    return RF_OK;
}
