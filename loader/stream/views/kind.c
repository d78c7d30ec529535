/* A stream of whole views or crops. Its ring holds decoded tiles, one in each slot. */
#include "stream/spare.h"
#include "stream/views/take.h"
#include "views/slot.h"

/* Views are not shuffled in the ring, so more than this much would only be read early. */
#define PREFETCHED_VIEWS 8
#define PREFETCHED_TILES 256
#define STAGED_TILES 4

static rf_status measure(rf_blueprint *blueprint) {
    rf_selection *selection = &blueprint->selection;
    const rf_view_options *options = &blueprint->views.options;
    if (blueprint->options.patch_size)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "patch_size is %u; for views it must be 0, so ask for crops",
                       blueprint->options.patch_size);
    RF_TRY(rf_selection_count_pixels(selection));
    selection->epoch_length = selection->image_count;
    rf_selection_set_hash(selection, (options->in_order ? 1 : 2) << 8);
    blueprint->views.order = &blueprint->order;
    blueprint->item =
        (rf_item_shape){rf_slot_bytes(selection->planes, selection->has_masks), STAGED_TILES};
    blueprint->fewest_ring_items = rf_view_most_tiles(selection, options);
    return RF_OK;
}

static void lay_out(rf_blueprint *blueprint, uint64_t room_bytes) {
    const rf_stream_options *options = &blueprint->options;
    const rf_order_key key = {options->seed, options->rank, options->world_size, 1, RF_FIRST_ORDER};
    const uint32_t wanted =
        RF_MAX(PREFETCHED_VIEWS * blueprint->fewest_ring_items, PREFETCHED_TILES);
    rf_order_init(&blueprint->order, &blueprint->selection, &key);
    const uint64_t spare = rf_spare_bytes_wanted(blueprint, room_bytes);
    const uint64_t room = (room_bytes - rf_spare_bytes_possible(blueprint, room_bytes, spare)) /
                          blueprint->item.bytes;
    blueprint->ring_items = (uint32_t)RF_MIN(room, wanted);
    blueprint->area_bytes =
        RF_MIN(room_bytes, rf_item_bytes(blueprint, blueprint->ring_items) + spare);
}

static void describe(const rf_blueprint *blueprint, rf_plan *plan) {
    const rf_level_units *tiles = &blueprint->selection.levels[RF_LEVELS - 1];
    const uint32_t world_size = blueprint->order.key.world_size;
    plan->passes = 1;
    plan->epoch_read_bytes = (tiles->bytes.host_bytes + tiles->bytes.device_bytes) / world_size;
    plan->epoch_decoded_pixels =
        blueprint->spare.inbox_bytes ? tiles->device_pixels / world_size : 0;
}

const rf_stream_kind rf_stream_of_views = {
    .gives = RF_GIVES_VIEWS,
    .counts = "views",
    .measure = measure,
    .lay_out = lay_out,
    .init_order = rf_order_init,
    .describe = describe,
    .list_sources = rf_views_list_sources,
    .peek = rf_views_peek,
    .advance = rf_views_advance,
    .first_staged_byte = rf_views_first_staged_byte,
    .decode = rf_views_decode,
    .seek = rf_views_seek,
    .needs = rf_views_needs,
    .offers = rf_views_offers,
    .set_cameras = rf_views_set_cameras,
};
