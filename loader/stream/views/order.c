#include "stream/views/order.h"

#include "stream/split.h"

const rf_camera *rf_view_camera(const rf_view_order *views, uint32_t image) {
    const rf_selection *selection = views->order->selection;
    return views->replaced ? &views->replaced[selection->number_of_image[image]]
                           : &selection->store->images[image].camera;
}

static bool takes_all_tiles(const rf_view_order *views, uint32_t tile_count) {
    return !rf_views_are_cropped(views) && !rf_views_are_resized(views) &&
           tile_count <= views->slot_count;
}

bool rf_view_tiles_follow_cameras(const rf_view_order *views) {
    return views->style.undistort &&
           !takes_all_tiles(views, views->order->selection->most_image_tiles);
}

static void crop_axis(uint32_t wanted, uint32_t random, uint32_t *start, uint32_t *length) {
    const uint32_t spare = wanted && wanted < *length ? *length - wanted : 0;
    *start = (uint32_t)((uint64_t)random * (spare + 1) >> 32);
    *length -= spare;
}

/* Pieces of half the ring let the workers fill one while the previous one is rendered. */
static void cut_into_pieces(const rf_view_order *views, rf_ordered_view *view) {
    rf_pieces finer;
    if (!rf_cut_into_pieces(&view->framing, views->slot_count, views->scratch_bytes, &view->pieces))
        view->pieces.count = 0;
    else if (view->pieces.count > 1 && rf_cut_into_pieces(&view->framing, views->slot_count / 2,
                                                          views->scratch_bytes, &finer))
        view->pieces = finer;
}

rf_rect rf_view_piece_tiles(const rf_ordered_view *view, uint32_t piece) {
    const rf_camera *stored = &view->framing.stored;
    if (view->takes_all_tiles)
        return (rf_rect){0, 0, rf_tiles_across(stored->width), rf_tiles_across(stored->height)};
    return rf_framing_tiles(&view->framing, rf_piece_at(&view->pieces, piece));
}

static uint64_t key_of_round(const rf_order *order, uint64_t round) {
    return rf_mix(rf_key_for(order, RF_KEY_VIEWS, 0), round);
}

/* Each rank goes through the epochs at its own pace, and takes its own turns in their shuffles. */
static uint32_t image_of_share(const rf_view_order *views, uint64_t position) {
    const rf_order *order = views->order;
    const rf_shuffle shuffle = rf_shuffle_of(order->selection->image_count);
    const uint32_t turn =
        (uint32_t)(position % order->share) * order->key.world_size + order->key.rank;
    return views->options.in_order
               ? turn
               : rf_shuffle_at(&shuffle, key_of_round(order, position / order->share), turn);
}

/* A step gives each rank a view, and may span the end of one epoch and the start of the next. So
 * that it holds no view twice, the epochs share a shuffle until one ends together with a step, and
 * each of them shuffles again only the steps that lie wholly within it. */
static uint32_t image_round_robin(const rf_order *order, uint64_t position) {
    const uint32_t images = order->selection->image_count, ranks = order->key.world_size;
    const uint32_t sharing_epochs = ranks / rf_common_divisor(images, ranks);
    const uint64_t epoch = rf_epoch_at(order, position);
    const uint32_t into_step = (uint32_t)(epoch % ranks * images % ranks);
    const uint32_t head = (ranks - into_step) % ranks, whole = (images - head) / ranks * ranks;
    uint32_t turn = (uint32_t)((position % images * ranks + order->key.rank) % images);
    if (sharing_epochs > 1 && turn >= head && turn - head < whole) {
        const rf_shuffle steps = rf_shuffle_of(whole);
        const uint64_t key = rf_mix(rf_key_for(order, RF_KEY_TURNS, 0), epoch);
        turn = head + rf_shuffle_at(&steps, key, turn - head);
    }
    const rf_shuffle shuffle = rf_shuffle_of(images);
    return rf_shuffle_at(&shuffle, key_of_round(order, epoch / sharing_epochs), turn);
}

static uint32_t image_at(const rf_view_order *views, uint64_t position) {
    const rf_order *order = views->order;
    if (views->requests)
        return views->requests[position % RF_MAX_REQUESTED_VIEWS];
    return order->selection->images[order->round_robin ? image_round_robin(order, position)
                                                       : image_of_share(views, position)];
}

rf_view_layer rf_ordered_view_layer(const rf_view_order *views, const rf_ordered_view *view,
                                    uint32_t index) {
    return rf_view_layer_of(&views->order->selection->layers, index, view->image, &view->framing);
}

rf_ordered_view rf_view_at(const rf_view_order *views, uint64_t position) {
    const rf_order *order = views->order;
    /* An image may be requested twice in a row, and is then cropped anew. */
    const uint64_t key =
        key_of_round(order, views->requests ? position : rf_epoch_at(order, position));
    rf_ordered_view view = {.image = image_at(views, position)};
    view.framing = rf_framing_of(rf_view_camera(views, view.image), &views->style);

    const uint64_t random = rf_mix(key, order->selection->number_of_image[view.image]);
    rf_rect *rect = &view.framing.rect;
    crop_axis(views->options.crop_width, (uint32_t)random, &rect->x, &rect->width);
    crop_axis(views->options.crop_height, (uint32_t)(random >> 32), &rect->y, &rect->height);

    view.takes_all_tiles =
        takes_all_tiles(views, rf_image_tile_count(&order->selection->store->images[view.image]));
    if (view.takes_all_tiles)
        view.pieces = (rf_pieces){*rect, 1, 1, 1};
    else
        cut_into_pieces(views, &view);
    for (uint32_t piece = 0; piece < view.pieces.count; piece++) {
        const rf_rect tiles = rf_view_piece_tiles(&view, piece);
        view.item_count += (uint64_t)tiles.width * tiles.height;
    }
    for (uint32_t i = 0; view.pieces.count && i < order->selection->layers.count; i++)
        view.item_count += rf_ordered_view_layer(views, &view, i).slab_count;
    return view;
}
