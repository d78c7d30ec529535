#include "stream/views/take.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/sized.h"
#include "devices/batch.h"
#include "stream/views/plan.h"
#include "views/pixels.h"
#include "views/render.h"

void rf_views_find_next(rf_stream *stream) {
    if (stream->position < stream->blueprint.views.end)
        stream->views.next = rf_view_at(&stream->blueprint.views, stream->position);
}

static rf_status too_large(const rf_stream *stream, const rf_ordered_view *view) {
    const rf_store *store = stream->store;
    return RF_FAIL(RF_ERROR_BUDGET,
                   "%s: a budget of %" PRIu64
                   " MiB is too small to make image %s %ux%u; raise it, or ask "
                   "for that size when the stream opens",
                   store->path, stream->blueprint.budget_bytes >> 20,
                   rf_image_name(store, &store->images[view->image]), view->framing.whole.width,
                   view->framing.whole.height);
}

static rf_status require_next_view(const rf_stream *stream) {
    RF_TRY(rf_stream_require_output(stream, RF_GIVES_VIEWS));
    if (stream->position == stream->blueprint.views.end)
        return RF_FAIL(
            RF_ERROR_ARGUMENT,
            "%s: this stream gives views on request, and none is left; request one first",
            stream->store->path);
    return stream->views.next.item_count ? RF_OK : too_large(stream, &stream->views.next);
}

rf_status rf_stream_peek_view(const rf_stream *stream, rf_view_info *info) {
    RF_TRY(require_next_view(stream));
    RF_REQUIRE(info);
    const rf_ordered_view *next = &stream->views.next;
    const rf_view_info ours =
        rf_framing_info(&next->framing, &stream->blueprint.world, next->image);
    return RF_WRITE_STRUCT(rf_view_info, info, &ours);
}

/* The layers' slabs, from item number `item` on. A run is a quarter of the ring, so that the
 * workers always have room. */
static rf_status queue_layers(rf_stream *stream, uint64_t item, const rf_rendering *rendering) {
    const rf_view_order *views = &stream->blueprint.views;
    const rf_ordered_view *view = &stream->views.next;
    const rf_ring *ring = &stream->ring;
    for (uint32_t i = 0; i < stream->blueprint.selection.layers.count; i++) {
        const rf_view_layer layer = rf_ordered_view_layer(views, view, i);
        void *samples = rendering ? rf_batch_layer(rendering->batch, i) : NULL;
        rf_slab_run run = {.slots = ring->area,
                           .slot_bytes = views->style.slot_bytes,
                           .slot_count = views->slot_count};
        for (; run.first < layer.slab_count; run.first += run.count) {
            run.count = rf_view_layer_run_length(&layer, run.first, (run.slot_count + 3) / 4);
            run.first_slot = (uint32_t)(item % run.slot_count);
            item += run.count;
            RF_TRY(rf_ring_state_await(&stream->prefetch.state, item));
            if (samples) {
                RF_TRY(rf_view_layer_render(&layer, &view->framing, &run, samples, &ring->target,
                                            rendering->queue));
                RF_TRY(ring->target.backend->event_record(ring->released, rendering->queue));
            }
            rf_ring_state_release(&stream->prefetch.state, item);
        }
    }
    return RF_OK;
}

/* Frees each piece's slots as soon as it is rendered, so that a view may be larger than the ring.
 * Without a rendering, it only waits for them. */
static rf_status queue_pieces(rf_stream *stream, const rf_rendering *rendering) {
    const rf_blueprint *blueprint = &stream->blueprint;
    const rf_ring *ring = &stream->ring;
    const rf_ordered_view *view = &stream->views.next;
    rf_mosaic mosaic = {.slots = ring->area,
                        .slot_count = blueprint->views.slot_count,
                        .layout = rf_view_slot_layout(&blueprint->selection, view->image),
                        .depth_scale = (float)(blueprint->world.scale *
                                               stream->store->images[view->image].depth_scale)};
    uint64_t item = stream->views.first_item;
    for (uint32_t piece = 0; piece < view->pieces.count; piece++) {
        mosaic.tiles = rf_view_piece_tiles(view, piece);
        mosaic.first_slot = (uint32_t)(item % mosaic.slot_count);
        item += (uint64_t)mosaic.tiles.width * mosaic.tiles.height;
        RF_TRY(rf_ring_state_await(&stream->prefetch.state, item));
        if (rendering && rf_batch_fields(rendering->batch) & RF_PIXEL_FIELDS) {
            RF_TRY(rf_render_piece(rendering, rf_piece_at(&view->pieces, piece), &mosaic));
            RF_TRY(ring->target.backend->event_record(ring->released, rendering->queue));
        }
        rf_ring_state_release(&stream->prefetch.state, item);
    }
    return queue_layers(stream, item, rendering);
}

static rf_status queue_view(rf_stream *stream, const rf_batch *batch, void *queue) {
    const rf_blueprint *blueprint = &stream->blueprint;
    const rf_ordered_view *view = &stream->views.next;
    rf_rendering rendering = {.framing = &view->framing,
                              .batch = batch,
                              .backdrop = rf_stream_backdrop(stream),
                              .scratch = stream->ring.area +
                                         rf_item_bytes(blueprint, blueprint->views.slot_count),
                              .held_weights = &stream->views.weights,
                              .target = &stream->ring.target,
                              .queue = queue};
    rendering.backdrop.key = rf_mix(rendering.backdrop.key, stream->position);
    /* The stored masks mark the pixels that have no ray, but only for the stored cameras. */
    rendering.narrows_mask = batch->mask && blueprint->views.replaced;
    rf_batch rays = *batch;
    rays.mask = rendering.narrows_mask ? batch->mask : NULL;
    const rf_image_fields image = {view->image, blueprint->selection.number_of_image[view->image],
                                   (float)stream->store->images[view->image].time};
    RF_TRY(rf_framing_queue_rays(&view->framing, &blueprint->world, image, rendering.target, &rays,
                                 queue));
    return queue_pieces(stream, &rendering);
}

static rf_status next_view(rf_stream *stream, const rf_batch *batch, void *queue) {
    RF_TRY(rf_stream_begin_call(stream, 1, queue));
    RF_TRY(rf_stream_end_call(stream, queue_view(stream, batch, queue), 1, queue));
    stream->views.first_item += stream->views.next.item_count;
    rf_views_find_next(stream);
    return RF_OK;
}

rf_status rf_views_pass_over(rf_stream *stream) {
    RF_TRY(queue_pieces(stream, NULL));
    stream->position++;
    stream->views.first_item += stream->views.next.item_count;
    rf_views_find_next(stream);
    return RF_OK;
}

rf_status rf_stream_next_view(rf_stream *stream, const rf_batch *batch, void *cuda_stream) {
    RF_TRY(require_next_view(stream));
    const rf_rect rect = stream->views.next.framing.rect;
    rf_batch arrays;
    RF_TRY(rf_stream_read_batch(stream, &arrays, batch, (size_t)rect.width * rect.height));
    RF_TRY(rf_view_layers_check_batch(&stream->blueprint.selection.layers, stream->views.next.image,
                                      &stream->views.next.framing, &arrays));
    RF_REFUSE_GRAPH_CAPTURE(&stream->ring.target, cuda_stream);
    RF_RETURN_ON_TARGET(&stream->ring.target, next_view(stream, &arrays, cuda_stream));
}

rf_feed *rf_views_seek(rf_stream *stream, bool refill) {
    (void)refill; /* only rays stay resident */
    stream->views =
        (rf_view_consumer){.feed = rf_view_feed_at(&stream->blueprint.views, stream->position)};
    rf_views_find_next(stream);
    return &stream->views.feed.feed;
}

static rf_view_mark next_mark(const rf_stream *stream) {
    return (rf_view_mark){stream->position, stream->views.first_item};
}

/* Moves a mark past up to `most` views whose tiles all come before item `limit`. A view that is
 * larger than the ring counts once it fills the ring, so the mark may end past `limit`. */
static rf_view_mark pass_views(const rf_stream *stream, rf_view_mark mark, uint64_t most,
                               uint64_t limit) {
    const rf_view_order *views = &stream->views.feed.views;
    for (; most > 0 && mark.item < limit && mark.position < views->end; most--) {
        const uint64_t tiles = mark.position == stream->position
                                   ? stream->views.next.item_count
                                   : rf_view_at(views, mark.position).item_count;
        if (tiles == 0 || mark.item + RF_MIN(tiles, views->slot_count) > limit)
            break;
        mark = (rf_view_mark){mark.position + 1, mark.item + tiles};
    }
    return mark;
}

uint64_t rf_views_needs(const rf_stream *stream, uint64_t count) {
    const rf_view_mark next = next_mark(stream);
    const uint64_t limit = next.item + stream->blueprint.views.slot_count;
    const uint64_t end = pass_views(stream, next, count, limit).item;
    return RF_MIN(end, limit);
}

uint64_t rf_views_offers(rf_stream *stream, uint64_t filled) {
    rf_view_mark *counted = &stream->views.counted;
    if (counted->position <= stream->position || counted->item > filled)
        *counted = next_mark(stream);
    *counted = pass_views(stream, *counted, UINT64_MAX, filled);
    return counted->position - stream->position;
}

static rf_status copy_stored_cameras(rf_stream *stream) {
    const rf_selection *selection = &stream->blueprint.selection;
    rf_camera *cameras = malloc(selection->image_count * sizeof *cameras);
    if (!cameras)
        return RF_OUT_OF_MEMORY("the cameras");
    for (uint32_t i = 0; i < selection->image_count; i++)
        cameras[i] = stream->store->images[selection->images[i]].camera;
    stream->blueprint.views.replaced = cameras;
    return RF_OK;
}

rf_status rf_views_set_cameras(rf_stream *stream, const uint32_t *images, const rf_camera *cameras,
                               uint32_t count, void *queue) {
    (void)queue; /* each kernel is given its camera by value */
    rf_view_order *views = &stream->blueprint.views;
    if (!cameras)
        return RF_OK;
    bool new_intrinsics = false;
    for (uint32_t i = 0; i < count; i++) {
        if (rf_same_intrinsics(&cameras[i], rf_view_camera(views, images[i])))
            continue;
        new_intrinsics = true;
        if (rf_framing_check(&cameras[i], &views->style) != RF_OK)
            return RF_FAIL(RF_ERROR_ARGUMENT, "%s: image %u: %s", stream->store->path, images[i],
                           rf_last_error());
    }
    if (!views->replaced)
        RF_TRY(copy_stored_cameras(stream));

    /* A pose changes no tile, so what was prefetched stays. */
    const bool restart = new_intrinsics && rf_view_tiles_follow_cameras(views);
    if (restart)
        rf_prefetch_stop(&stream->prefetch);
    rf_ring_state_pause(&stream->prefetch.state);
    for (uint32_t i = 0; i < count; i++)
        views->replaced[stream->blueprint.selection.number_of_image[images[i]]] = cameras[i];
    rf_ring_state_resume(&stream->prefetch.state);
    rf_views_find_next(stream);
    return restart ? rf_stream_restart(stream, NULL, stream->position) : RF_OK;
}

static rf_status resize_views(rf_stream *stream, const rf_resize *resize) {
    rf_view_order resized = stream->blueprint.views;
    RF_TRY(rf_view_style_set_resize(&resized.style, resize));
    RF_TRY(rf_views_check_style(&resized, &stream->blueprint.selection));
    if (stream->position < resized.end) {
        const rf_ordered_view next = rf_view_at(&resized, stream->position);
        if (next.item_count == 0)
            return too_large(stream, &next);
    }
    stream->blueprint.views.style = resized.style;
    if (stream->position < resized.end || stream->prefetch.state.stopped)
        return rf_stream_restart(stream, NULL, stream->position);
    /* With no request waiting, nothing is prefetched, and the workers need only the new style. */
    rf_ring_state_pause(&stream->prefetch.state);
    stream->views.feed.views = rf_view_feed_at(&resized, stream->position).views;
    rf_ring_state_resume(&stream->prefetch.state);
    return RF_OK;
}

rf_status rf_stream_resize_views(rf_stream *stream, const rf_resize *resize) {
    RF_TRY(rf_stream_require_output(stream, RF_GIVES_VIEWS));
    RF_RETURN_ON_TARGET(&stream->ring.target,
                        resize_views(stream, resize ? resize : &(rf_resize){0}));
}
