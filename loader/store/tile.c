#include "store/tile.h"

#include "base/error.h"

rf_tile_parts rf_tile_parts_of(const rf_store *store, uint32_t tile, uint32_t level) {
    return rf_codec_of(rf_tile_image(store, tile))->parts(&store->tiles[tile], level);
}

static rf_coded_tile coded_tile(const rf_store *store, rf_tile_bytes tile) {
    const rf_disk_image *image = rf_tile_image(store, tile.tile);
    return (rf_coded_tile){image, &store->tiles[tile.tile], tile.tile - image->first_tile,
                           tile.bytes, tile.host_part_only};
}

static rf_status damaged_tile(const rf_store *store, uint32_t tile) {
    const rf_tile_shape shape = rf_store_tile_shape(store, tile);
    return RF_DAMAGED(store, "the tile at (%u, %u) of image %u (%s) fails its checksum",
                      shape.column * RF_TILE_SIDE, shape.row * RF_TILE_SIDE,
                      store->tiles[tile].image, rf_image_name(store, rf_tile_image(store, tile)));
}

rf_status rf_tile_decode_mask(rf_coder *coder, const rf_store *store, rf_tile_bytes tile) {
    const rf_coded_tile coded = coded_tile(store, tile);
    if (coded.entry->mask_bytes &&
        !rf_chunk_read(coder->decompressor, tile.bytes, coded.entry->mask_bytes,
                       rf_mask_seed(coded.image, coded.index), &coder->mask, sizeof coder->mask))
        return damaged_tile(store, tile.tile);
    return RF_OK;
}

rf_status rf_tile_decode_level(rf_coder *coder, const rf_store *store, rf_tile_bytes tile,
                               uint32_t level, rf_level_pixels *decoded) {
    const rf_coded_tile coded = coded_tile(store, tile);
    RF_TRY(rf_tile_decode_mask(coder, store, tile));
    *decoded = (rf_level_pixels){.positions = coder->positions,
                                 .mask = coded.entry->mask_bytes ? &coder->mask : NULL};
    if (!rf_codec_of(coded.image)->decode_level(coder, &coded, level, decoded->planes))
        return damaged_tile(store, tile.tile);
    const rf_tile_shape shape = rf_tile_shape_of(coded.image, coded.index);
    decoded->pixels = rf_level_positions(&shape, level, coder->positions);
    return RF_OK;
}

rf_status rf_tile_decode_whole(rf_coder *coder, const rf_store *store, rf_tile_bytes tile,
                               uint8_t *whole) {
    const rf_coded_tile coded = coded_tile(store, tile);
    RF_TRY(rf_tile_decode_mask(coder, store, tile));
    if (!rf_codec_of(coded.image)->decode_whole(coder, &coded, whole))
        return damaged_tile(store, tile.tile);
    return RF_OK;
}

rf_status rf_tile_check_device_part(const rf_store *store, uint32_t tile, const uint8_t *part) {
    const rf_coded_tile coded = coded_tile(store, (rf_tile_bytes){.tile = tile});
    return rf_codec_of(coded.image)->device->accepts(&coded, part) ? RF_OK
                                                                   : damaged_tile(store, tile);
}
