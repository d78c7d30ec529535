#include "stream/stream.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/host.h"
#include "base/sized.h"
#include "devices/batch.h"

rf_status rf_stream_require(const rf_stream *stream) {
    RF_REQUIRE(stream);
    if (stream->generation != rf_process_generation())
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: this stream was opened before fork(); open a new one in the child",
                       stream->store->path);
    return RF_OK;
}

rf_status rf_stream_require_output(const rf_stream *stream, rf_stream_output output) {
    RF_TRY(rf_stream_require(stream));
    if (rf_kind_of(stream)->gives != output)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%s: this stream gives %s", stream->store->path,
                       output == RF_GIVES_RAYS ? "views; take them with rf_stream_next_view"
                                               : "rays; open one with rf_stream_open_views");
    return RF_OK;
}

rf_status rf_stream_read_batch(const rf_stream *stream, rf_batch *ours, const rf_batch *batch,
                               size_t rows) {
    RF_TRY(rf_batch_read(ours, batch, rows));
    if (ours->time && !stream->blueprint.options.with_time)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: the batch asks for `time`; open the stream with with_time",
                       stream->store->path);
    return RF_OK;
}

static rf_status open_ring(rf_stream *stream) {
    rf_blueprint *blueprint = &stream->blueprint;
    for (;;) {
        const rf_status status =
            rf_ring_open(&stream->ring, blueprint->camera_count, blueprint->area_bytes);
        if (status != RF_ERROR_MEMORY || !rf_blueprint_shrink(blueprint))
            return status;
        rf_ring_close(&stream->ring);
    }
}

static rf_status open_pipeline(rf_stream *stream) {
    rf_blueprint *blueprint = &stream->blueprint;
    const rf_selection *selection = &blueprint->selection;
    stream->ring = (rf_ring){.target = blueprint->target};
    RF_TRY(open_ring(stream));
    RF_TRY(rf_prefetch_open(&stream->prefetch, blueprint, &stream->ring));
    RF_TRY(rf_kind_of(stream)->set_cameras(stream, selection->images, NULL, selection->image_count,
                                           stream->ring.fill_queue));
    return rf_prefetch_start(&stream->prefetch, rf_kind_of(stream)->seek(stream, true));
}

static rf_status build(rf_stream *stream, const rf_stream_options *options,
                       const rf_view_options *views) {
    RF_TRY(rf_blueprint_init(&stream->blueprint, stream->store, options, views));
    RF_RETURN_ON_TARGET(&stream->blueprint.target, open_pipeline(stream));
}

static rf_status open_stream(rf_store *store, const rf_stream_options *options,
                             const rf_view_options *views, rf_stream **stream) {
    RF_REQUIRE(stream);
    *stream = NULL;
    RF_REQUIRE(store);
    rf_stream *opened = calloc(1, sizeof *opened);
    if (!opened)
        return RF_OUT_OF_MEMORY("a stream");
    opened->store = rf_store_retain(store);
    opened->generation = rf_process_generation();

    rf_failure failure = {0};
    rf_failure_keep(&failure, build(opened, options, views));
    if (failure.status == RF_OK)
        *stream = opened;
    else
        rf_stream_close(opened);
    return rf_failure_report(&failure);
}

rf_status rf_stream_open(rf_store *store, const rf_stream_options *options, rf_stream **stream) {
    return open_stream(store, options, NULL, stream);
}

rf_status rf_stream_open_views(rf_store *store, const rf_stream_options *options,
                               const rf_view_options *views, rf_stream **stream) {
    return open_stream(store, options, views ? views : &RF_INIT(rf_view_options), stream);
}

void rf_stream_close(rf_stream *stream) {
    /* A forked child has neither the threads nor the device state that closing would touch. */
    if (!stream || stream->generation != rf_process_generation())
        return;
    const rf_target *target = &stream->ring.target;
    if (target->backend) {
        bool switched;
        (void)rf_target_enter(target, &switched);
        rf_prefetch_close(&stream->prefetch);
        rf_ring_close(&stream->ring);
        rf_target_leave(target, switched);
    }
    rf_blueprint_free(&stream->blueprint);
    rf_store_close(stream->store);
    free(stream);
}

rf_backdrop rf_stream_backdrop(const rf_stream *stream) {
    const rf_order *order = &stream->blueprint.order;
    return (rf_backdrop){stream->blueprint.options.background,
                         rf_mix(rf_key_for(order, RF_KEY_BACKGROUND, 0), order->key.rank)};
}

static rf_status check_position(const rf_stream *stream, uint64_t position, uint64_t count) {
    if (position >= RF_MAX_POSITION || count >= RF_MAX_POSITION - position)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: %" PRIu64 " rays from ray %" PRIu64 " on reach past the limit of 2^62",
                       stream->store->path, count, position);
    return RF_OK;
}

/* Each call's kernels follow the previous call's, on whatever queue those ran. So one event
 * stands for all the reads of the ring so far. */
rf_status rf_stream_begin_call(rf_stream *stream, size_t most_taken, void *queue) {
    RF_TRY(check_position(stream, stream->position, most_taken));
    if (stream->prefetch.state.stopped)
        return rf_ring_state_await(&stream->prefetch.state, 0);
    return stream->ring.target.backend->queue_wait(queue, stream->ring.drawn);
}

rf_status rf_stream_end_call(rf_stream *stream, rf_status status, size_t taken, void *queue) {
    rf_ring_state *state = &stream->prefetch.state;
    if (status != RF_OK)
        rf_ring_state_stop(state, status);
    const rf_status recorded = stream->ring.target.backend->event_record(stream->ring.drawn, queue);
    if (status == RF_OK && recorded == RF_OK) {
        stream->position += taken;
        return RF_OK;
    }
    rf_ring_state_stop(state, recorded);
    return rf_ring_state_await(state, 0);
}

/* On success the workers are stopped. On failure they still run. */
static rf_status enlarge_ring(rf_stream *stream, uint32_t items) {
    rf_blueprint *blueprint = &stream->blueprint;
    const uint64_t area_bytes = rf_blueprint_larger_area(blueprint, items);
    rf_ring larger;
    RF_TRY(rf_ring_enlarge(&stream->ring, blueprint->camera_count, area_bytes, &larger));
    rf_prefetch_stop(&stream->prefetch);
    rf_ring_replace(&stream->ring, &larger);
    rf_blueprint_set_area(blueprint, area_bytes);
    return RF_OK;
}

/* Of two orders of one rank. */
static bool is_same_key(const rf_order_key *one, const rf_order_key *other) {
    return one->seed == other->seed && one->version == other->version &&
           one->segment_items == other->segment_items;
}

rf_status rf_stream_restart(rf_stream *stream, const rf_order *order, uint64_t position) {
    RF_TRY(check_position(stream, position, 0));
    if (rf_kind_of(stream)->check_seek)
        RF_TRY(rf_kind_of(stream)->check_seek(stream, position));
    if (order && !rf_blueprint_has_room(&stream->blueprint, order->ring_items))
        RF_TRY(enlarge_ring(stream, order->ring_items));
    const rf_order *ours = &stream->blueprint.order;
    const bool same_records = ours->resident && !stream->prefetch.state.stopped &&
                              (!order || is_same_key(&order->key, &ours->key));
    if (!same_records)
        rf_prefetch_stop(&stream->prefetch);
    if (!same_records && order)
        rf_blueprint_set_order(&stream->blueprint, order);
    stream->position = position;
    rf_feed *feed = rf_kind_of(stream)->seek(stream, !same_records);
    return same_records ? RF_OK : rf_prefetch_start(&stream->prefetch, feed);
}

rf_status rf_stream_seek(rf_stream *stream, uint64_t position) {
    RF_TRY(rf_stream_require(stream));
    RF_RETURN_ON_TARGET(&stream->ring.target, rf_stream_restart(stream, NULL, position));
}

static uint64_t report(rf_stream *stream, rf_stream_stats *stats) {
    return rf_kind_of(stream)->offers(stream, rf_ring_state_report(&stream->prefetch.state, stats));
}

rf_status rf_stream_wait(rf_stream *stream, size_t count, double seconds, uint64_t *ready) {
    RF_TRY(rf_stream_require(stream));
    RF_REQUIRE(ready);
    *ready = 0;
    if (!(seconds >= 0))
        return RF_FAIL(RF_ERROR_ARGUMENT, "cannot wait for %g seconds; give 0 or more", seconds);
    const uint64_t end =
        count ? rf_kind_of(stream)->needs(stream, RF_MIN(count, RF_MAX_POSITION)) : 0;
    RF_TRY(rf_ring_state_await_for(&stream->prefetch.state, end, seconds));
    *ready = report(stream, &(rf_stream_stats){0});
    return RF_OK;
}

rf_status rf_stream_require_image(const rf_stream *stream, uint32_t image) {
    RF_TRY(rf_store_require_image(stream->store, image, false));
    if (stream->blueprint.selection.number_of_image[image] == RF_NOT_CHOSEN)
        return RF_FAIL(
            RF_ERROR_ARGUMENT,
            "%s: image %u is not in this stream; leave it out, or open the stream with it%s",
            stream->store->path, image,
            stream->blueprint.selection.tile_use ? " and with a region that it sees" : "");
    return RF_OK;
}

static rf_status check_new_camera(const rf_stream *stream, uint32_t image,
                                  const rf_camera *camera) {
    const rf_store *store = stream->store;
    RF_TRY(rf_stream_require_image(stream, image));
    const rf_camera *stored = &store->images[image].camera;
    if (rf_camera_check(camera) != RF_OK)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%s: image %u: %s", store->path, image, rf_last_error());
    if (camera->width != stored->width || camera->height != stored->height)
        return RF_FAIL(
            RF_ERROR_ARGUMENT, "%s: image %u is %ux%u, and its new camera %ux%u; keep the size",
            store->path, image, stored->width, stored->height, camera->width, camera->height);
    return RF_OK;
}

rf_status rf_stream_set_cameras(rf_stream *stream, const uint32_t *images, const rf_camera *cameras,
                                uint32_t count, void *cuda_stream) {
    RF_TRY(rf_stream_require(stream));
    const rf_selection *selection = &stream->blueprint.selection;
    if (!images && count != selection->image_count)
        return RF_FAIL(
            RF_ERROR_ARGUMENT,
            "%s: %u cameras are not one for each of the stream's %u images; list whose they are",
            stream->store->path, count, selection->image_count);
    RF_REFUSE_GRAPH_CAPTURE(&stream->ring.target, cuda_stream);
    if (count == 0)
        return RF_OK;
    RF_REQUIRE(cameras);
    images = images ? images : selection->images;
    for (uint32_t i = 0; i < count; i++)
        RF_TRY(check_new_camera(stream, images[i], &cameras[i]));
    RF_RETURN_ON_TARGET(&stream->ring.target, rf_kind_of(stream)->set_cameras(
                                                  stream, images, cameras, count, cuda_stream));
}

rf_device rf_stream_device(const rf_stream *stream) {
    return stream ? stream->ring.target.id : RF_DEVICE_CPU;
}

rf_status rf_stream_get_images(const rf_stream *stream, const uint32_t **images, uint32_t *count) {
    RF_TRY(rf_stream_require(stream));
    RF_REQUIRE(images);
    RF_REQUIRE(count);
    *images = stream->blueprint.selection.images;
    *count = stream->blueprint.selection.image_count;
    return RF_OK;
}

rf_status rf_stream_get_plan(const rf_stream *stream, rf_plan *plan) {
    RF_TRY(rf_stream_require(stream));
    RF_REQUIRE(plan);
    const rf_plan ours = rf_blueprint_plan(&stream->blueprint);
    return RF_WRITE_STRUCT(rf_plan, plan, &ours);
}

rf_status rf_stream_get_stats(rf_stream *stream, rf_stream_stats *stats) {
    RF_TRY(rf_stream_require(stream));
    RF_REQUIRE(stats);
    const rf_plan plan = rf_blueprint_sizes(&stream->blueprint);
    rf_stream_stats ours = {
        .position = stream->position,
        .epoch = rf_epoch_at(&stream->blueprint.order, stream->position),
        .device_bytes = plan.device_bytes,
        .host_bytes = plan.host_bytes,
        .io = stream->prefetch.method.uring ? RF_IO_URING : RF_IO_PREAD,
        .direct = stream->prefetch.method.direct,
        .block_bytes = stream->prefetch.method.direct ? stream->store->block_bytes : 1,
        .pinned = stream->prefetch.pinned,
    };
    ours.ready_rays = report(stream, &ours);
    return RF_WRITE_STRUCT(rf_stream_stats, stats, &ours);
}
