#include "stream/views/order.h"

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

/* The ranks take turns through each epoch's shuffle of the images. */
rf_ordered_view rf_view_at(const rf_view_order *views, uint64_t position) {
    const rf_order *order = views->order;
    const rf_selection *selection = order->selection;
    const rf_view_options *options = &views->options;
    const uint64_t key = rf_mix(rf_key_for(order, RF_KEY_VIEWS, 0), position / order->share);
    const rf_shuffle shuffle = rf_shuffle_of(selection->image_count);
    const uint32_t turn =
        (uint32_t)(position % order->share) * order->key.world_size + order->key.rank;
    const uint32_t number = options->in_order ? turn : rf_shuffle_at(&shuffle, key, turn);

    rf_ordered_view view = {.image = selection->images[number]};
    const rf_camera *camera =
        views->replaced ? &views->replaced[number] : &selection->store->images[view.image].camera;
    view.framing = rf_framing_of(camera, &views->style);
    view.tiles = (rf_rect){0, 0, rf_tiles_across(camera->width), rf_tiles_across(camera->height)};
    if (crops(options)) {
        const uint64_t random = rf_mix(key, number);
        rf_rect *rect = &view.framing.rect;
        crop_axis(options->crop_width, (uint32_t)random, &rect->x, &rect->width);
        crop_axis(options->crop_height, (uint32_t)(random >> 32), &rect->y, &rect->height);
        view.tiles = rf_framing_tiles(&view.framing, *rect);
    }
    return view;
}

static uint32_t most_tiles_across(const rf_view_options *options, uint32_t crop, uint32_t side) {
    const uint64_t stored_px = (uint64_t)crop * options->downscale;
    if (!crop || options->undistort)
        return rf_tiles_across(side);
    return (uint32_t)RF_MIN(rf_divide_up(stored_px - 1, RF_TILE_SIDE) + 1, rf_tiles_across(side));
}

uint32_t rf_view_most_tiles(const rf_selection *selection, const rf_view_options *options) {
    uint32_t most = 1;
    for (uint32_t i = 0; i < selection->image_count; i++) {
        const rf_camera *camera = &selection->store->images[selection->images[i]].camera;
        const uint32_t tiles = most_tiles_across(options, options->crop_width, camera->width) *
                               most_tiles_across(options, options->crop_height, camera->height);
        most = RF_MAX(most, tiles);
    }
    return most;
}
