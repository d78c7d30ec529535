/* A stream of square patches. It orders, buffers and draws each patch as rays/ does a pixel. */
#include <stdlib.h>

#include "stream/patches/feed.h"
#include "stream/rays/plan.h"
#include "stream/rays/take.h"

/* Each level takes the share of a tile's patches that it would of its pixels, rounded up or down at
 * random. The first has none: 64 pixels are too few to decode whole tiles for. */
static uint32_t patches_before(uint32_t level, uint32_t tile, uint32_t patches) {
    const uint32_t bits = 2 * (RF_LEVELS - level);
    const uint32_t random = (uint32_t)(rf_mix(0, tile) >> 32 << bits >> 32);
    return level < 2 ? 0 : (patches + random) >> bits;
}

static rf_status count_patches(rf_selection *selection, uint32_t threads, uint16_t *counts) {
    selection->tile_patches = calloc(selection->store->tile_count, sizeof *selection->tile_patches);
    if (!selection->tile_patches || !counts)
        return RF_OUT_OF_MEMORY("the stream's index");
    RF_TRY(rf_count_open_cells(selection, threads, counts));
    for (uint32_t i = 0; i < selection->tile_count; i++) {
        const uint32_t tile = selection->tiles[i];
        for (uint32_t level = 0; level < RF_LEVELS; level++)
            selection->tile_patches[tile][level] =
                (uint16_t)(patches_before(level + 1, tile, counts[tile]) -
                           patches_before(level, tile, counts[tile]));
    }
    return RF_OK;
}

static rf_status measure(rf_blueprint *blueprint) {
    const rf_stream_options *options = &blueprint->options;
    rf_selection *selection = &blueprint->selection;
    selection->patch_size = options->patch_size;
    uint16_t *counts = calloc(selection->store->tile_count, sizeof *counts);
    const rf_status counted = count_patches(selection, options->threads, counts);
    free(counts);
    RF_TRY(counted);
    rf_selection_count_items(selection);
    if (selection->epoch_length == 0)
        return RF_FAIL(
            RF_ERROR_ARGUMENT,
            "%s: the chosen images have no square of %u usable pixels a side; lower patch_size",
            selection->store->path, options->patch_size);
    rf_selection_set_hash(selection, options->patch_size);
    /* Patches never stay resident, so the ring has two segments even of a small share. */
    rf_rays_shape_ring(blueprint, 2 * rf_share_of(selection, options->rank, options->world_size));
    return RF_OK;
}

const rf_stream_kind rf_stream_of_patches = {
    .gives = RF_GIVES_RAYS,
    .counts = "patches",
    .measure = measure,
    .lay_out = rf_rays_lay_out,
    .init_order = rf_ray_order_init,
    .describe = rf_rays_describe,
    .revisits_tiles = true,
    .scratch_bytes = sizeof(rf_patch_scratch),
    .list_sources = rf_patches_list_sources,
    .peek = rf_rays_peek,
    .advance = rf_rays_advance,
    .first_staged_byte = rf_patches_first_staged_byte,
    .decode = rf_patches_decode,
    .seek = rf_rays_seek,
    .needs = rf_rays_needs,
    .offers = rf_rays_offers,
    .set_cameras = rf_rays_set_cameras,
};
