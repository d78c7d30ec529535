#include "stream/views/take.h"

#include <stdlib.h>

#include "base/sized.h"
#include "devices/batch.h"
#include "views/render.h"

rf_status rf_stream_peek_view(const rf_stream *stream, rf_view_info *info) {
    RF_TRY(rf_stream_require_output(stream, RF_GIVES_VIEWS));
    RF_REQUIRE(info);
    const rf_ordered_view *next = &stream->views.next;
    const rf_view_info ours =
        rf_framing_info(&next->framing, &stream->blueprint.world, next->image);
    return RF_WRITE_STRUCT(rf_view_info, info, &ours);
}

static rf_status queue_view(rf_stream *stream, const rf_batch *batch, void *queue) {
    const rf_blueprint *blueprint = &stream->blueprint;
    const rf_ring *ring = &stream->ring;
    const rf_ordered_view *view = &stream->views.next;
    const uint64_t end = stream->views.first_item + rf_view_tile_count(view);
    const rf_mosaic mosaic = {
        .slots = ring->area,
        .slot_count = blueprint->ring_items,
        .first_slot = (uint32_t)(stream->views.first_item % blueprint->ring_items),
        .layout = rf_view_slot_layout(&blueprint->selection, view->image),
        .tiles = view->tiles,
        .depth_scale =
            (float)(blueprint->world.scale * stream->store->images[view->image].depth_scale)};
    rf_rendering rendering = {.framing = &view->framing,
                              .batch = batch,
                              .backdrop = rf_stream_backdrop(stream),
                              .target = &ring->target,
                              .queue = queue};
    rendering.backdrop.key = rf_mix(rendering.backdrop.key, stream->position);
    /* The stored masks know the pixels that have no ray, but only for the stored cameras. */
    rendering.narrows_mask = batch->mask && blueprint->views.replaced;
    rf_batch rays = *batch;
    rays.mask = rendering.narrows_mask ? batch->mask : NULL;
    if (rf_framing_resizes(&view->framing))
        return RF_FAIL(RF_ERROR_UNSUPPORTED, "a stream has no scratch memory to resize in");

    RF_TRY(rf_ring_state_await(&stream->prefetch.state, end));
    RF_TRY(rf_framing_queue_rays(&view->framing, &blueprint->world, view->image, &ring->target,
                                 &rays, queue));
    RF_TRY(rf_render_piece(&rendering, view->framing.rect, &mosaic));
    RF_TRY(ring->target.backend->event_record(ring->released, queue));
    rf_ring_state_release(&stream->prefetch.state, end);
    return RF_OK;
}

static rf_status next_view(rf_stream *stream, const rf_batch *batch, void *queue) {
    RF_TRY(rf_stream_begin_call(stream, 1, queue));
    RF_TRY(rf_stream_end_call(stream, queue_view(stream, batch, queue), 1, queue));
    stream->views.first_item += rf_view_tile_count(&stream->views.next);
    stream->views.next = rf_view_at(&stream->blueprint.views, stream->position);
    return RF_OK;
}

rf_status rf_stream_next_view(rf_stream *stream, const rf_batch *batch, void *cuda_stream) {
    RF_TRY(rf_stream_require_output(stream, RF_GIVES_VIEWS));
    const rf_rect rect = stream->views.next.framing.rect;
    rf_batch arrays;
    RF_TRY(rf_batch_read(&arrays, batch, (size_t)rect.width * rect.height));
    RF_RETURN_ON_TARGET(&stream->ring.target, next_view(stream, &arrays, cuda_stream));
}

rf_feed *rf_views_seek(rf_stream *stream, bool refill) {
    (void)refill; /* only rays stay resident */
    const rf_view_order *views = &stream->blueprint.views;
    stream->views = (rf_view_consumer){
        .feed = rf_view_feed_at(views, stream->blueprint.ring_items, stream->position),
        .next = rf_view_at(views, stream->position)};
    return &stream->views.feed.feed;
}

static rf_view_mark next_mark(const rf_stream *stream) {
    return (rf_view_mark){stream->position, stream->views.first_item};
}

/* Moves a mark past up to `most` views whose tiles all come before item `limit`. */
static rf_view_mark pass_views(const rf_stream *stream, rf_view_mark mark, uint64_t most,
                               uint64_t limit) {
    for (; most > 0 && mark.item < limit; most--) {
        const rf_ordered_view view = rf_view_at(&stream->views.feed.views, mark.position);
        if (mark.item + rf_view_tile_count(&view) > limit)
            break;
        mark = (rf_view_mark){mark.position + 1, mark.item + rf_view_tile_count(&view)};
    }
    return mark;
}

uint64_t rf_views_needs(const rf_stream *stream, uint64_t count) {
    const rf_view_mark next = next_mark(stream);
    return pass_views(stream, next, count, next.item + stream->blueprint.ring_items).item;
}

uint64_t rf_views_offers(rf_stream *stream, uint64_t filled) {
    rf_view_mark *counted = &stream->views.counted;
    if (counted->position <= stream->position || counted->item > filled)
        *counted = next_mark(stream);
    *counted = pass_views(stream, *counted, UINT64_MAX, filled);
    return counted->position - stream->position;
}

rf_status rf_views_set_cameras(rf_stream *stream, const uint32_t *images, const rf_camera *cameras,
                               uint32_t count, void *queue) {
    (void)queue; /* each kernel is given its camera by value */
    const rf_selection *selection = &stream->blueprint.selection;
    rf_view_order *views = &stream->blueprint.views;
    if (!cameras)
        return RF_OK;
    if (!views->replaced) {
        views->replaced = malloc(selection->image_count * sizeof *views->replaced);
        if (!views->replaced)
            return RF_OUT_OF_MEMORY("the cameras");
        for (uint32_t i = 0; i < selection->image_count; i++)
            views->replaced[i] = stream->store->images[selection->images[i]].camera;
    }
    const bool restart = rf_view_tiles_follow_cameras(&views->options);
    if (restart)
        rf_prefetch_stop(&stream->prefetch);
    for (uint32_t i = 0; i < count; i++)
        views->replaced[selection->number_of_image[images[i]]] = cameras[i];
    stream->views.next = rf_view_at(views, stream->position);
    return restart ? rf_stream_restart(stream, NULL, stream->position) : RF_OK;
}
