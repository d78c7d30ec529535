#include "stream/patches/plan.h"

#include "base/error.h"
#include "stream/patches/census.h"
#include "stream/patches/fits.h"
#include "stream/patches/order.h"
#include "stream/rays/layers.h"
#include "stream/rays/plan.h"
#include "stream/spare.h"

rf_status rf_patches_measure(rf_blueprint *blueprint) {
    const rf_stream_options *options = &blueprint->options;
    rf_selection *selection = &blueprint->selection;
    RF_TRY(rf_selection_count_patches(selection, options->threads));
    RF_TRY(rf_ray_layers_measure(selection));
    rf_selection_set_hash(selection, options->patch_size);
    /* Patches never stay resident, so the ring has two segments even of a small share. */
    rf_rays_shape_ring(blueprint, 2 * rf_share_of(selection, options->order_version, options->rank,
                                                  options->world_size));
    return RF_OK;
}

/* What an epoch costs on average. */
typedef struct epoch_cost {
    double read_bytes, layer_bytes, decoded_pixels;
} epoch_cost;

static void add_tile(epoch_cost *cost, const rf_selection *selection, uint32_t tile, double reads,
                     double decodes) {
    const rf_store *store = selection->store;
    cost->layer_bytes += decodes * rf_ray_layer_bytes(&selection->layers, tile, RF_LEVELS - 1);
    const rf_tile_parts parts = rf_tile_parts_of(store, tile, RF_LEVELS - 1);
    const rf_tile_shape shape = rf_store_tile_shape(store, tile);
    cost->read_bytes += reads * (parts.host_bytes + parts.device_bytes);
    cost->decoded_pixels += parts.device_bytes ? decodes * shape.width * shape.height : 0;
}

/* A tile is visited only in the passes in which it has a patch. With large patches, those are
 * few. */
static void add_entry(epoch_cost *cost, const rf_blueprint *blueprint, const double *kept_share,
                      uint32_t entry) {
    const rf_selection *selection = &blueprint->selection;
    const rf_patch_lineup *lineup = &selection->lineup;
    const uint64_t *before = &lineup->places_before[(size_t)RF_PLACE_KINDS * entry];
    const double per_place = (double)lineup->units.items / (double)lineup->places;
    const double inner = (double)(before[1] - before[0]) * per_place;
    const double seam = (double)(before[2] - before[1]) * per_place;
    const double seam_pieces = rf_gathers_seam_patches(selection) ? fmin(seam, 1) : seam;
    const rf_patch_tiles tiles = rf_patch_tiles_of(selection, lineup->units.ids[entry], true);
    for (uint32_t level = 0; level < RF_PATCH_LEVELS; level++) {
        const double share = rf_patch_level_share(level);
        const double passes = blueprint->order.levels[level].passes;
        const double visits = fmin((inner + seam_pieces) * share, passes);
        const double seam_visits = fmin(seam_pieces * share, passes);
        add_tile(cost, selection, tiles.ids[0], visits - fmax(visits - 1, 0) * kept_share[level],
                 visits);
        /* A neighbour that is in the same window is not read again. */
        const rf_level_share *mine = &blueprint->order.levels[level];
        const double in_window = (double)mine->turns.count / mine->windows / lineup->units.count;
        for (uint32_t i = 1; i < tiles.count; i++)
            add_tile(cost, selection, tiles.ids[i],
                     seam_visits * (1 - in_window * kept_share[level]), seam_visits);
    }
}

void rf_patches_describe(const rf_blueprint *blueprint, rf_plan *plan) {
    const rf_order *order = &blueprint->order;
    if (order->key.version == RF_FIRST_ORDER) {
        rf_rays_describe(blueprint, plan);
        return;
    }
    double kept_share[RF_PATCH_LEVELS];
    for (uint32_t level = 0; level < RF_PATCH_LEVELS; level++) {
        plan->passes += order->levels[level].passes;
        kept_share[level] = rf_spare_kept_share(blueprint, level);
    }
    epoch_cost cost = {0};
    for (uint32_t i = 0; i < order->levels[0].turns.count; i++)
        add_entry(&cost, blueprint, kept_share, order->levels[0].first_entry + i);
    const rf_part_totals all = blueprint->selection.tile_bytes;
    plan->epoch_read_bytes = (uint64_t)cost.read_bytes;
    if (blueprint->spare.keeps_all)
        plan->epoch_read_bytes = RF_MIN(plan->epoch_read_bytes, all.host_bytes + all.device_bytes);
    plan->epoch_read_bytes += (uint64_t)cost.layer_bytes;
    plan->epoch_decoded_pixels = blueprint->spare.inbox_bytes ? (uint64_t)cost.decoded_pixels : 0;
}
