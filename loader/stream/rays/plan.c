#include "stream/rays/plan.h"

#include "stream/rays/order.h"
#include "stream/rays/records.h"

/* Below this, visits are so thin that nearly all decoding is wasted. */
#define MIN_RING_RAYS 100000

static uint32_t group_of(const rf_selection *selection) {
    return selection->patch_size * selection->patch_size;
}

void rf_rays_shape_ring(rf_blueprint *blueprint, uint64_t enough_items) {
    const rf_selection *selection = &blueprint->selection;
    const uint32_t group = group_of(selection);
    blueprint->layout = rf_record_layout_for(selection);
    blueprint->camera_count = selection->image_count;
    blueprint->item =
        (rf_item_shape){sizeof(uint32_t) * blueprint->layout.words * group, RF_TILE_PIXELS / group};
    blueprint->fewest_ring_items = (uint32_t)RF_MIN(enough_items, MIN_RING_RAYS / group);
}

void rf_rays_lay_out(rf_blueprint *blueprint, uint64_t room_bytes) {
    const rf_stream_options *options = &blueprint->options;
    const rf_selection *selection = &blueprint->selection;
    const uint64_t share = rf_share_of(selection, options->rank, options->world_size);
    const uint64_t room = room_bytes / blueprint->item.bytes;
    const uint32_t group = group_of(selection);
    const uint64_t segment =
        group == 1 && room >= share ? rf_divide_up(share, 2) : RF_MIN(room / 2, share);
    const rf_order_key key = {options->seed, options->rank, options->world_size,
                              (uint32_t)RF_MIN(segment, RF_MAX_SEGMENT_RAYS / group)};
    rf_ray_order_init(&blueprint->order, selection, &key);
    blueprint->ring_items = blueprint->order.ring_items;
}

void rf_rays_describe(const rf_blueprint *blueprint, rf_plan *plan) {
    const rf_order *order = &blueprint->order;
    for (uint32_t level = 0; level < RF_LEVELS; level++) {
        const uint32_t passes = order->levels[level].passes;
        plan->passes += passes;
        plan->epoch_read_bytes +=
            passes * (blueprint->selection.levels[level].bytes / order->key.world_size);
    }
}
