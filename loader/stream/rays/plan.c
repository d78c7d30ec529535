#include "stream/rays/plan.h"

#include "stream/rays/order.h"
#include "stream/rays/records.h"
#include "stream/spare.h"

/* Below this, visits are so thin that nearly all decoding is wasted. */
#define MIN_RING_RAYS 100000

void rf_rays_shape_ring(rf_blueprint *blueprint, uint64_t enough_items) {
    const rf_selection *selection = &blueprint->selection;
    const uint32_t group = rf_group_of(selection);
    blueprint->layout = rf_record_layout_for(selection);
    /* The times lie after the cameras on the device, so their room counts as extra cameras. */
    const uint64_t time_bytes =
        blueprint->options.with_time ? selection->image_count * sizeof(float) : 0;
    blueprint->camera_count =
        selection->image_count + (uint32_t)rf_divide_up(time_bytes, sizeof(rf_device_camera));
    const uint32_t layer_bytes = rf_chosen_pixel_bytes(&selection->layers) * group;
    blueprint->item =
        (rf_item_shape){sizeof(uint32_t) * blueprint->layout.words * group + layer_bytes,
                        RF_TILE_PIXELS / group, layer_bytes};
    blueprint->fewest_ring_items = (uint32_t)RF_MIN(enough_items, MIN_RING_RAYS / group);
}

/* The key of the order whose segments are as long as the ring's bytes allow. */
static rf_order_key key_that_fits(const rf_blueprint *blueprint, uint64_t ring_bytes,
                                  uint32_t version) {
    const rf_stream_options *options = &blueprint->options;
    const rf_selection *selection = &blueprint->selection;
    const uint64_t share = rf_share_of(selection, version, options->rank, options->world_size);
    const uint64_t room = ring_bytes / blueprint->item.bytes;
    const uint32_t group = rf_group_of(selection);
    const uint64_t segment =
        group == 1 && room >= share ? rf_divide_up(share, 2) : RF_MIN(room / 2, share);
    return (rf_order_key){options->seed, options->rank, options->world_size,
                          (uint32_t)RF_MIN(segment, RF_MAX_SEGMENT_RAYS / group), version};
}

/* Order 1 gives the ring all the room that it can use, and so does a share that can stay resident.
 * The area is never less than either order can use, so that a checkpoint of the other one resumes
 * in the same budget. */
void rf_rays_lay_out(rf_blueprint *blueprint, uint64_t room_bytes) {
    const rf_selection *selection = &blueprint->selection;
    const uint32_t version = blueprint->options.order_version;
    const uint64_t spare = rf_spare_bytes_wanted(blueprint, room_bytes);
    const rf_order_key first = key_that_fits(blueprint, room_bytes, RF_FIRST_ORDER);
    const uint64_t taken = version == RF_FIRST_ORDER || rf_stays_resident(selection, &first)
                               ? 0
                               : rf_spare_bytes_possible(blueprint, room_bytes, spare);
    const rf_order_key key = key_that_fits(blueprint, room_bytes - taken, version);
    selection->kind->init_order(&blueprint->order, selection, &key);
    blueprint->ring_items = blueprint->order.ring_items;
    const rf_order_key latest = key_that_fits(blueprint, room_bytes, RF_LATEST_ORDER);
    const uint32_t most_items =
        RF_MAX(rf_ring_items_for(selection, &first), rf_ring_items_for(selection, &latest));
    blueprint->area_bytes = RF_MIN(room_bytes, rf_item_bytes(blueprint, most_items) + spare);
}

static uint64_t level_read_bytes(const rf_blueprint *blueprint, uint32_t level) {
    const rf_level_units *units = &blueprint->selection.levels[level];
    const uint32_t passes = blueprint->order.levels[level].passes;
    const uint64_t once =
        (units->bytes.host_bytes + units->bytes.device_bytes) / blueprint->order.key.world_size;
    if (passes == 0 || (blueprint->spare.keeps_all && !units->paged))
        return 0;
    return passes * once -
           (uint64_t)((double)((passes - 1) * once) * rf_spare_kept_share(blueprint, level));
}

static uint64_t layer_read_bytes(const rf_blueprint *blueprint, uint32_t level) {
    const double passes = blueprint->order.levels[level].passes;
    const double kept = rf_layer_window_kept_share(blueprint, level);
    const double reads = passes - fmax(passes - 1, 0) * kept;
    return (uint64_t)((reads * (double)blueprint->selection.layer_read_bytes[level] +
                       kept * (double)blueprint->selection.mask_read_bytes[level]) /
                      blueprint->order.key.world_size);
}

void rf_rays_describe(const rf_blueprint *blueprint, rf_plan *plan) {
    const rf_selection *selection = &blueprint->selection;
    const rf_order *order = &blueprint->order;
    if (blueprint->spare.keeps_all)
        plan->epoch_read_bytes =
            selection->tile_bytes.host_bytes + selection->tile_bytes.device_bytes;
    for (uint32_t level = 0; level < RF_LEVELS; level++) {
        const uint32_t passes = order->levels[level].passes;
        plan->passes += passes;
        plan->epoch_read_bytes +=
            level_read_bytes(blueprint, level) + layer_read_bytes(blueprint, level);
        if (blueprint->spare.inbox_bytes)
            plan->epoch_decoded_pixels +=
                passes * (selection->levels[level].device_pixels / order->key.world_size);
    }
}
