#include "stream/stream.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/host.h"
#include "base/sized.h"

rf_status rf_stream_require(const rf_stream *stream) {
    RF_REQUIRE(stream);
    if (stream->generation != rf_process_generation())
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: this stream was opened before fork(); open a new one in the child",
                       stream->store->path);
    return RF_OK;
}

static rf_status open_ring(rf_stream *stream) {
    rf_blueprint *blueprint = &stream->blueprint;
    for (;;) {
        const rf_status status =
            rf_ring_open(&stream->ring, &blueprint->selection, &blueprint->world,
                         rf_ring_records(&blueprint->order));
        if (status != RF_ERROR_MEMORY || !rf_blueprint_shrink(blueprint))
            return status;
        rf_ring_close(&stream->ring);
    }
}

static rf_status open_pipeline(rf_stream *stream) {
    rf_blueprint *blueprint = &stream->blueprint;
    stream->ring = (rf_ring){.target = blueprint->target, .layout = blueprint->layout};
    RF_TRY(open_ring(stream));
    RF_TRY(rf_prefetch_open(&stream->prefetch, &blueprint->order, &stream->ring,
                            &blueprint->options, blueprint->threads));
    stream->oldest = rf_segment_at(&blueprint->order, 0);
    return rf_prefetch_start(&stream->prefetch, 0);
}

static rf_status open_stream(rf_stream *stream, const rf_stream_options *options) {
    RF_TRY(rf_blueprint_init(&stream->blueprint, stream->store, options));
    RF_RETURN_ON_TARGET(&stream->blueprint.target, open_pipeline(stream));
}

rf_status rf_stream_open(rf_store *store, const rf_stream_options *options, rf_stream **stream) {
    RF_REQUIRE(stream);
    *stream = NULL;
    RF_REQUIRE(store);
    rf_stream *opened = calloc(1, sizeof *opened);
    if (!opened)
        return RF_OUT_OF_MEMORY("a stream");
    opened->store = rf_store_retain(store);
    opened->generation = rf_process_generation();

    rf_failure failure = {0};
    rf_failure_keep(&failure, open_stream(opened, options));
    if (failure.status == RF_OK)
        *stream = opened;
    else
        rf_stream_close(opened);
    return rf_failure_report(&failure);
}

void rf_stream_close(rf_stream *stream) {
    /* A forked child has neither the threads nor the device state that closing would touch. */
    if (!stream || stream->generation != rf_process_generation())
        return;
    const rf_target *target = &stream->ring.target;
    if (target->backend) {
        int previous = target->ordinal;
        (void)rf_target_enter(target, &previous);
        rf_prefetch_close(&stream->prefetch);
        rf_ring_close(&stream->ring);
        rf_target_leave(target, previous);
    }
    rf_blueprint_free(&stream->blueprint);
    rf_store_close(stream->store);
    free(stream);
}

/* Waits for the segment of ray `position`, and sets the kernel up for it. */
static rf_status enter_segment(rf_stream *stream, uint64_t position) {
    const rf_order *order = &stream->blueprint.order;
    const rf_segment segment = rf_segment_at(order, position);
    RF_TRY(rf_ledger_await(&stream->prefetch.ledger, segment.end));
    stream->segment = segment;
    stream->draw = (rf_draw){
        .ring = stream->ring.records,
        .views = stream->ring.views,
        .layout = stream->ring.layout,
        .capacity = rf_ring_records(order),
        .start = (uint32_t)(segment.begin % rf_ring_records(order)),
        .shuffle = rf_shuffle_of((uint32_t)(segment.end - segment.begin)),
        .key = rf_segment_key(order),
        .begin = segment.begin,
    };
    return RF_OK;
}

/* Draws as many of the `wanted` rays from `position` on as one kernel can. */
static rf_status draw_run(rf_stream *stream, uint64_t position, size_t wanted,
                          const rf_batch *batch, size_t row, void *queue) {
    const rf_order *order = &stream->blueprint.order;
    if (position < stream->segment.begin || position >= stream->segment.end)
        RF_TRY(enter_segment(stream, position));
    const bool repeats = order->resident && stream->draw.shuffle.count == order->share;
    const uint64_t available = repeats ? RF_MAX_DRAW_RAYS : stream->segment.end - position;
    stream->draw.first = (uint32_t)(position - stream->segment.begin);
    stream->draw.count = (uint32_t)RF_MIN(RF_MIN(wanted, available), RF_MAX_DRAW_RAYS);
    stream->draw.batch = *batch;
    stream->draw.row = row;
    return stream->ring.target.backend->draw(&stream->draw, queue);
}

uint64_t rf_stream_horizon(const rf_stream *stream, uint64_t position) {
    const rf_order *order = &stream->blueprint.order;
    return order->resident ? UINT64_MAX
                           : rf_segment_at(order, rf_segment_at(order, position).end).end;
}

rf_status rf_stream_peek(rf_stream *stream, size_t row, size_t count, const rf_batch *batch,
                         void *queue) {
    for (const size_t end = row + count; row < end; row += stream->draw.count)
        RF_TRY(draw_run(stream, stream->position + row, end - row, batch, row, queue));
    return RF_OK;
}

rf_status rf_stream_release(rf_stream *stream, uint64_t position, void *queue) {
    const rf_order *order = &stream->blueprint.order;
    if (order->resident || position < stream->oldest.end)
        return RF_OK;
    stream->oldest = rf_segment_at(order, position);
    RF_TRY(stream->ring.target.backend->event_record(stream->ring.released, queue));
    rf_ledger_release(&stream->prefetch.ledger, stream->oldest.begin);
    return RF_OK;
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
rf_status rf_stream_begin_call(rf_stream *stream, size_t most_rays, void *queue) {
    RF_TRY(check_position(stream, stream->position, most_rays));
    if (stream->prefetch.ledger.stopped)
        return rf_ledger_await(&stream->prefetch.ledger, 0);
    return stream->ring.target.backend->queue_wait(queue, stream->ring.drawn);
}

rf_status rf_stream_end_call(rf_stream *stream, rf_status status, size_t taken, void *queue) {
    rf_ledger *ledger = &stream->prefetch.ledger;
    if (status != RF_OK)
        rf_ledger_stop(ledger, status);
    const rf_status recorded = stream->ring.target.backend->event_record(stream->ring.drawn, queue);
    if (status == RF_OK && recorded == RF_OK) {
        stream->position += taken;
        return RF_OK;
    }
    rf_ledger_stop(ledger, recorded);
    return rf_ledger_await(ledger, 0);
}

/* Releases each segment as soon as it is drawn, so that a batch may be larger than the ring. */
static rf_status draw_batch(rf_stream *stream, size_t count, const rf_batch *batch, void *queue) {
    for (size_t row = 0; row < count;) {
        RF_TRY(draw_run(stream, stream->position + row, count - row, batch, row, queue));
        row += stream->draw.count;
        RF_TRY(rf_stream_release(stream, stream->position + row, queue));
    }
    return RF_OK;
}

static rf_status next(rf_stream *stream, size_t count, const rf_batch *batch, void *queue) {
    RF_TRY(rf_stream_begin_call(stream, count, queue));
    return rf_stream_end_call(stream, draw_batch(stream, count, batch, queue), count, queue);
}

rf_status rf_stream_next(rf_stream *stream, size_t count, const rf_batch *batch,
                         void *cuda_stream) {
    RF_TRY(rf_stream_require(stream));
    RF_REQUIRE(batch);
    rf_batch arrays;
    RF_TRY(RF_READ_STRUCT(rf_batch, &arrays, batch));
    RF_RETURN_ON_TARGET(&stream->ring.target, next(stream, count, &arrays, cuda_stream));
}

static rf_status restart(rf_stream *stream, const rf_order *order, uint64_t position) {
    rf_order *ours = &stream->blueprint.order;
    const bool same_records = ours->resident && !stream->prefetch.ledger.stopped &&
                              (!order || (order->resident && order->key.seed == ours->key.seed));
    if (!same_records)
        rf_prefetch_stop(&stream->prefetch);
    if (!same_records && order)
        *ours = *order;
    stream->position = position;
    stream->oldest = rf_segment_at(ours, position);
    stream->segment = (rf_segment){0};
    return same_records ? RF_OK : rf_prefetch_start(&stream->prefetch, position);
}

rf_status rf_stream_restart(rf_stream *stream, const rf_order *order, uint64_t position) {
    RF_TRY(check_position(stream, position, 0));
    RF_RETURN_ON_TARGET(&stream->ring.target, restart(stream, order, position));
}

rf_status rf_stream_seek(rf_stream *stream, uint64_t position) {
    RF_TRY(rf_stream_require(stream));
    return rf_stream_restart(stream, NULL, position);
}

rf_device rf_stream_device(const rf_stream *stream) {
    return stream ? stream->ring.target.id : RF_DEVICE_CPU;
}

/* After a restore the order may use less of the ring than the stream holds. */
static rf_plan plan_of(const rf_stream *stream) {
    rf_plan plan = rf_blueprint_plan(&stream->blueprint);
    plan.device_bytes =
        rf_ring_bytes(&stream->blueprint.selection, &stream->ring.layout, stream->ring.room);
    return plan;
}

rf_status rf_stream_get_plan(const rf_stream *stream, rf_plan *plan) {
    RF_TRY(rf_stream_require(stream));
    RF_REQUIRE(plan);
    const rf_plan ours = plan_of(stream);
    return RF_WRITE_STRUCT(rf_plan, plan, &ours);
}

rf_status rf_stream_get_stats(rf_stream *stream, rf_stream_stats *stats) {
    RF_TRY(rf_stream_require(stream));
    RF_REQUIRE(stats);
    const rf_plan plan = plan_of(stream);
    rf_stream_stats ours = {
        .position = stream->position,
        .epoch = stream->position / plan.epoch_rays,
        .device_bytes = plan.device_bytes,
        .host_bytes = plan.host_bytes,
        .io = stream->prefetch.method.uring ? RF_IO_URING : RF_IO_PREAD,
        .direct = stream->prefetch.method.direct,
        .pinned = stream->prefetch.pinned,
    };
    rf_ledger_report(&stream->prefetch.ledger, &ours);
    return RF_WRITE_STRUCT(rf_stream_stats, stats, &ours);
}
