/* A stream of single rays. */
#include "stream/rays/layers.h"
#include "stream/rays/pages.h"
#include "stream/rays/plan.h"
#include "stream/rays/take.h"

static rf_status measure(rf_blueprint *blueprint) {
    const rf_stream_options *options = &blueprint->options;
    rf_selection *selection = &blueprint->selection;
    RF_TRY(rf_selection_count_pixels(selection));
    RF_TRY(rf_selection_prefer_pages(selection));
    RF_TRY(rf_ray_layers_measure(selection));
    rf_selection_set_hash(selection, 0);
    rf_rays_shape_ring(blueprint, rf_share_of(selection, options->order_version, options->rank,
                                              options->world_size));
    return RF_OK;
}

const rf_stream_kind rf_stream_of_rays = {
    .gives = RF_GIVES_RAYS,
    .counts = "pixels",
    .measure = measure,
    .lay_out = rf_rays_lay_out,
    .init_order = rf_ray_order_init,
    .describe = rf_rays_describe,
    .revisits_tiles = true,
    .scratch_bytes = sizeof(rf_ray_scratch),
    .layer_scratch_bytes = rf_layer_scratch_bytes,
    .list_sources = rf_rays_list_sources,
    .peek = rf_rays_peek,
    .advance = rf_rays_advance,
    .first_staged_byte = rf_rays_first_staged_byte,
    .decode = rf_rays_decode,
    .keep_layers = rf_rays_keep_layers,
    .seek = rf_rays_seek,
    .needs = rf_rays_needs,
    .offers = rf_rays_offers,
    .set_cameras = rf_rays_set_cameras,
};
