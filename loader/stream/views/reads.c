/* Crops, resizing and pieces all decide which tiles a view needs. So the estimate frames the first
 * views just as the stream will. */
#include "stream/views/reads.h"

#include "views/slot.h"

/* Framing an undistorted view is too slow to do for every image of a large capture. */
#define MOST_SAMPLED_VIEWS 512

typedef struct view_cost {
    uint64_t read_bytes, layer_bytes, decoded_pixels;
} view_cost;

static void add_view(view_cost *cost, const rf_store *store, const rf_ordered_view *view) {
    for (uint32_t piece = 0; piece < view->pieces.count; piece++) {
        const rf_rect tiles = rf_view_piece_tiles(view, piece);
        for (uint32_t i = 0; i < tiles.width * tiles.height; i++) {
            const uint32_t tile = rf_tile_in_rect(&store->images[view->image], &tiles, i);
            const rf_tile_parts parts = rf_tile_parts_of(store, tile, RF_LEVELS - 1);
            const rf_tile_shape shape = rf_store_tile_shape(store, tile);
            cost->read_bytes += parts.host_bytes + parts.device_bytes;
            cost->decoded_pixels += parts.device_bytes ? shape.width * shape.height : 0;
        }
    }
}

static uint64_t layer_bytes(const rf_view_order *views, const rf_ordered_view *view) {
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < views->order->selection->layers.count; i++) {
        const rf_view_layer layer = rf_ordered_view_layer(views, view, i);
        for (uint32_t slab = 0; slab < layer.slab_count; slab++)
            bytes += layer.map.slabs[rf_view_layer_slab(&layer, slab)].level_end[RF_LEVELS - 1];
    }
    return bytes;
}

void rf_views_describe(const rf_blueprint *blueprint, rf_plan *plan) {
    /* An epoch of views on request is each image once. */
    rf_view_order views = blueprint->views;
    views.requests = NULL;
    const uint64_t share = blueprint->order.share, sampled = RF_MIN(share, MOST_SAMPLED_VIEWS);
    view_cost cost = {0};
    for (uint64_t i = 0; i < sampled; i++) {
        const rf_ordered_view view = rf_view_at(&views, i * share / sampled);
        add_view(&cost, blueprint->selection.store, &view);
        cost.layer_bytes += layer_bytes(&views, &view);
    }
    const double scale = (double)share / (double)sampled;
    const rf_part_totals all = blueprint->selection.tile_bytes;
    plan->passes = 1;
    plan->epoch_read_bytes = (uint64_t)((double)cost.read_bytes * scale);
    if (blueprint->spare.keeps_all)
        plan->epoch_read_bytes = RF_MIN(plan->epoch_read_bytes, all.host_bytes + all.device_bytes);
    plan->epoch_read_bytes += (uint64_t)((double)cost.layer_bytes * scale);
    if (blueprint->spare.inbox_bytes)
        plan->epoch_decoded_pixels = (uint64_t)((double)cost.decoded_pixels * scale);
}
