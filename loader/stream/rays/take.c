#include "stream/rays/take.h"

#include <stdlib.h>

#include "format/planes.h"

/* The order counts patches where the consumer counts their rays. */
static rf_segment segment_of_ray(const rf_order *order, uint64_t position) {
    const rf_segment segment = rf_segment_at(order, position / order->group);
    return (rf_segment){segment.begin * order->group, segment.end * order->group};
}

static float *times_of(const rf_stream *stream) {
    return (float *)(stream->ring.cameras + stream->blueprint.selection.image_count);
}

static void aim_layers(const rf_stream *stream, const rf_batch *batch, rf_drawn_layers *drawn) {
    const rf_blueprint *blueprint = &stream->blueprint;
    drawn->ring = stream->ring.area + blueprint->order.ring_items * rf_item_pitch(blueprint->item);
    drawn->count = (uint32_t)batch->layer_count;
    for (uint32_t i = 0; i < drawn->count; i++) {
        drawn->starts[i + 1] = (uint8_t)blueprint->selection.layers.starts[i + 1];
        drawn->arrays[i] = rf_batch_layer(batch, i);
    }
}

rf_status rf_rays_read_batch(const rf_stream *stream, rf_batch *ours, const rf_batch *batch,
                             size_t rows) {
    RF_TRY(rf_stream_read_batch(stream, ours, batch, rows));
    uint64_t pixels[RF_MAX_STREAM_LAYERS];
    for (uint32_t i = 0; i < RF_MAX_STREAM_LAYERS; i++)
        pixels[i] = rows;
    return rf_layer_choice_check_batch(&stream->blueprint.selection.layers, ours, pixels);
}

/* Waits for the segment of ray `position`, and sets the kernel up for it. */
static rf_status enter_segment(rf_stream *stream, uint64_t position) {
    const rf_order *order = &stream->blueprint.order;
    const rf_segment items = rf_segment_at(order, position / order->group);
    RF_TRY(rf_ring_state_await(&stream->prefetch.state, items.end));
    stream->rays.segment = segment_of_ray(order, position);
    stream->rays.draw = (rf_draw){
        .ring = (const uint32_t *)stream->ring.area,
        .cameras = stream->ring.cameras,
        .times = times_of(stream),
        .layout = stream->blueprint.layout,
        .group = order->group,
        .capacity = order->ring_items,
        .start = (uint32_t)(items.begin % order->ring_items),
        .shuffle = rf_shuffle_of((uint32_t)(items.end - items.begin)),
        .key = rf_mix(rf_key_for(order, RF_KEY_SEGMENT, 0), order->key.rank),
        .begin = stream->rays.segment.begin,
        .backdrop = rf_stream_backdrop(stream),
    };
    return RF_OK;
}

/* Draws as many of the `wanted` rays from `position` on as one kernel can. */
static rf_status draw_run(rf_stream *stream, uint64_t position, size_t wanted,
                          const rf_batch *batch, size_t row, void *queue) {
    const rf_order *order = &stream->blueprint.order;
    const rf_segment *segment = &stream->rays.segment;
    rf_draw *draw = &stream->rays.draw;
    if (position < segment->begin || position >= segment->end)
        RF_TRY(enter_segment(stream, position));
    const bool repeats = order->resident && draw->shuffle.count == order->share;
    const uint64_t available = repeats ? RF_MAX_DRAW_RAYS : segment->end - position;
    draw->first = (uint32_t)(position - segment->begin);
    draw->count = (uint32_t)RF_MIN(RF_MIN(wanted, available), RF_MAX_DRAW_RAYS);
    draw->batch = *batch;
    aim_layers(stream, batch, &draw->layers);
    draw->row = row;
    return stream->ring.target.backend->draw(draw, queue);
}

uint64_t rf_rays_horizon(const rf_stream *stream, uint64_t position) {
    const rf_order *order = &stream->blueprint.order;
    return order->resident ? UINT64_MAX
                           : segment_of_ray(order, segment_of_ray(order, position).end).end;
}

rf_status rf_rays_draw_ahead(rf_stream *stream, size_t row, size_t count, const rf_batch *batch,
                             void *queue) {
    for (const size_t end = row + count; row < end; row += stream->rays.draw.count)
        RF_TRY(draw_run(stream, stream->position + row, end - row, batch, row, queue));
    return RF_OK;
}

rf_status rf_rays_release(rf_stream *stream, uint64_t position, void *queue) {
    const rf_order *order = &stream->blueprint.order;
    if (order->resident || position < stream->rays.oldest.end)
        return RF_OK;
    stream->rays.oldest = segment_of_ray(order, position);
    RF_TRY(stream->ring.target.backend->event_record(stream->ring.released, queue));
    rf_ring_state_release(&stream->prefetch.state, stream->rays.oldest.begin / order->group);
    return RF_OK;
}

/* Releases each segment as soon as it is drawn, so that a batch may be larger than the ring. */
static rf_status draw_batch(rf_stream *stream, size_t count, const rf_batch *batch, void *queue) {
    for (size_t row = 0; row < count;) {
        RF_TRY(draw_run(stream, stream->position + row, count - row, batch, row, queue));
        row += stream->rays.draw.count;
        RF_TRY(rf_rays_release(stream, stream->position + row, queue));
    }
    return RF_OK;
}

static rf_status next(rf_stream *stream, size_t count, const rf_batch *batch, void *queue) {
    RF_TRY(rf_stream_begin_call(stream, count, queue));
    return rf_stream_end_call(stream, draw_batch(stream, count, batch, queue), count, queue);
}

rf_status rf_stream_next(rf_stream *stream, size_t count, const rf_batch *batch,
                         void *cuda_stream) {
    RF_TRY(rf_stream_require_output(stream, RF_GIVES_RAYS));
    rf_batch arrays;
    RF_TRY(rf_rays_read_batch(stream, &arrays, batch, count));
    RF_REFUSE_GRAPH_CAPTURE(&stream->ring.target, cuda_stream);
    RF_RETURN_ON_TARGET(&stream->ring.target, next(stream, count, &arrays, cuda_stream));
}

rf_feed *rf_rays_seek(rf_stream *stream, bool refill) {
    const rf_order *order = &stream->blueprint.order;
    stream->rays.oldest = segment_of_ray(order, stream->position);
    stream->rays.segment = (rf_segment){0};
    if (refill)
        stream->rays.feed =
            rf_ray_feed_at(order, &stream->blueprint.layout, stream->position / order->group);
    return &stream->rays.feed.feed;
}

uint64_t rf_rays_needs(const rf_stream *stream, uint64_t count) {
    const rf_order *order = &stream->blueprint.order;
    const uint64_t end =
        RF_MIN(stream->position + count, rf_rays_horizon(stream, stream->position));
    return rf_segment_at(order, (end - 1) / order->group).end;
}

uint64_t rf_rays_offers(rf_stream *stream, uint64_t filled) {
    if (filled == UINT64_MAX)
        return UINT64_MAX;
    const rf_order *order = &stream->blueprint.order;
    const uint64_t end = rf_segment_at(order, filled).begin * order->group;
    return end - RF_MIN(end, stream->position);
}

/* Cameras that are adjacent on the device share one copy. */
static rf_status upload_cameras(const rf_stream *stream, const rf_device_camera *converted,
                                uint32_t count, void *queue) {
    const rf_backend *backend = stream->ring.target.backend;
    const uint32_t *numbers = stream->blueprint.selection.number_of_image;
    for (uint32_t first = 0, end = 1; end <= count; end++) {
        if (end < count && numbers[converted[end].image] == numbers[converted[end - 1].image] + 1)
            continue;
        RF_TRY(backend->copy(stream->ring.cameras + numbers[converted[first].image],
                             converted + first, (end - first) * sizeof *converted, queue));
        first = end;
    }
    return backend->queue_finish(queue);
}

static rf_status upload_times(const rf_stream *stream, void *queue) {
    const rf_selection *selection = &stream->blueprint.selection;
    float *times = malloc(selection->image_count * sizeof *times);
    if (!times)
        return RF_OUT_OF_MEMORY("the images' times");
    for (uint32_t i = 0; i < selection->image_count; i++)
        times[i] = (float)stream->store->images[selection->images[i]].time;
    const rf_status status = rf_device_copy(rf_stream_device(stream), times_of(stream), times,
                                            selection->image_count * sizeof *times, queue);
    free(times);
    return status;
}

rf_status rf_rays_set_cameras(rf_stream *stream, const uint32_t *images, const rf_camera *cameras,
                              uint32_t count, void *queue) {
    if (!cameras && stream->blueprint.options.with_time)
        RF_TRY(upload_times(stream, queue));
    rf_device_camera *converted = malloc(count * sizeof *converted);
    if (!converted)
        return RF_OUT_OF_MEMORY("the cameras");
    const rf_world *world = &stream->blueprint.world;
    for (uint32_t i = 0; i < count; i++) {
        const rf_disk_image *image = &stream->store->images[images[i]];
        converted[i] = rf_device_camera_of(cameras ? &cameras[i] : &image->camera, world);
        converted[i].image = images[i];
        converted[i].is_premultiplied = rf_is_premultiplied(image);
        converted[i].depth_scale = (float)(world->scale * image->depth_scale);
    }
    rf_status status = rf_stream_begin_call(stream, 0, queue);
    if (status == RF_OK)
        status =
            rf_stream_end_call(stream, upload_cameras(stream, converted, count, queue), 0, queue);
    free(converted);
    return status;
}
