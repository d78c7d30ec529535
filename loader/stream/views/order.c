#include "stream/views/order.h"

#include "views/slot.h"

static bool crops(const rf_view_options *options) {
    return options->crop_width || options->crop_height;
}

bool rf_view_tiles_follow_cameras(const rf_view_options *options) {
    return options->undistort && crops(options);
}

static void crop_axis(uint32_t wanted, uint32_t random, uint32_t *start, uint32_t *length) {
    const uint32_t spare = wanted && wanted < *length ? *length - wanted : 0;
    *start = (uint32_t)((uint64_t)random * (spare + 1) >> 32);
    *length -= spare;
}

/* The ranks deal out each epoch's shuffle of the images like cards. */
rf_ordered_view rf_view_at(const rf_view_order *tour, uint64_t position) {
    const rf_order *order = tour->order;
    const rf_selection *selection = order->selection;
    const rf_view_options *options = &tour->options;
    const uint64_t key = rf_view_order_key(order, position / order->share);
    const rf_shuffle shuffle = rf_shuffle_of(selection->image_count);
    const uint32_t turn =
        (uint32_t)(position % order->share) * order->key.world_size + order->key.rank;
    const uint32_t view = options->in_order ? turn : rf_shuffle_at(&shuffle, key, turn);

    rf_ordered_view stop = {.image = selection->images[view]};
    const rf_camera *camera =
        tour->replaced ? &tour->replaced[view] : &selection->store->images[stop.image].camera;
    stop.framing = rf_framing_of(camera, options->downscale, options->undistort);
    stop.tiles = (rf_rect){0, 0, rf_tiles_across(camera->width), rf_tiles_across(camera->height)};
    if (crops(options)) {
        const uint64_t random = rf_mix(key, view);
        rf_rect *rect = &stop.framing.rect;
        crop_axis(options->crop_width, (uint32_t)random, &rect->x, &rect->width);
        crop_axis(options->crop_height, (uint32_t)(random >> 32), &rect->y, &rect->height);
        stop.tiles = rf_framing_tiles(&stop.framing);
    }
    return stop;
}

static uint32_t most_tiles_across(const rf_view_options *options, uint32_t crop, uint32_t side) {
    const uint64_t stored_px = (uint64_t)crop * options->downscale;
    if (!crop || options->undistort)
        return rf_tiles_across(side);
    return (uint32_t)RF_MIN(rf_divide_up(stored_px - 1, RF_TILE_SIDE) + 1, rf_tiles_across(side));
}

uint32_t rf_view_most_tiles(const rf_selection *selection, const rf_view_options *options) {
    uint32_t most = 1;
    for (uint32_t view = 0; view < selection->image_count; view++) {
        const rf_camera *camera = &selection->store->images[selection->images[view]].camera;
        const uint32_t tiles = most_tiles_across(options, options->crop_width, camera->width) *
                               most_tiles_across(options, options->crop_height, camera->height);
        most = RF_MAX(most, tiles);
    }
    return most;
}

rf_slot_layout rf_view_slot_layout(const rf_selection *selection, uint32_t image) {
    return rf_slot_layout_of(selection->store->images[image].planes, selection->planes,
                             selection->has_masks);
}

static rf_visit peek(const rf_feed *feed) {
    const rf_view_feed *views = (const rf_view_feed *)feed;
    const rf_disk_image *image = &feed->selection->store->images[views->stop.image];
    return (rf_visit){.level = RF_LEVELS - 1,
                      .unit = rf_window_tile(image, &views->stop.tiles, views->tile),
                      .count = 1};
}

static void advance(rf_feed *feed, uint32_t items) {
    rf_view_feed *views = (rf_view_feed *)feed;
    views->tile += items;
    if (views->tile == rf_view_tile_count(&views->stop)) {
        views->stop = rf_view_at(&views->tour, ++views->view);
        views->tile = 0;
    }
}

static rf_status decode(const rf_feed *feed, rf_scratch *scratch, const rf_visit *visit,
                        const uint8_t *const *bytes, void *items) {
    const rf_selection *selection = feed->selection;
    const rf_slot_layout layout =
        rf_view_slot_layout(selection, selection->store->tiles[visit->unit].image);
    return rf_slot_fill(scratch->coder, selection->store, visit->unit, bytes[0], &layout,
                        selection->coverage, items);
}

rf_view_feed rf_view_feed_at(const rf_view_order *tour, uint32_t capacity, uint64_t position) {
    rf_view_feed views = {.feed = {.selection = tour->order->selection,
                                   .capacity = capacity,
                                   .peek = peek,
                                   .advance = advance,
                                   .decode = decode},
                          .tour = *tour,
                          .view = position};
    /* The workers then never read cameras that the consumer may be replacing. */
    if (!rf_view_tiles_follow_cameras(&tour->options)) {
        views.tour.replaced = NULL;
        views.tour.options.undistort = 0;
    }
    views.stop = rf_view_at(&views.tour, position);
    return views;
}
