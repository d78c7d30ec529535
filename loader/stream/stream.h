/* The consumer's side of a stream. */
#ifndef RF_STREAM_STREAM_H
#define RF_STREAM_STREAM_H

#include "stream/plan.h"
#include "stream/prefetch.h"

#define RF_MAX_POSITION ((uint64_t)1 << 62)

struct rf_stream {
    rf_store *store;
    uint64_t generation; /* of the process that opened it */
    rf_blueprint blueprint;
    rf_ring ring;
    rf_prefetch prefetch;
    uint64_t position;
    rf_segment oldest;  /* the earliest that is not released */
    rf_segment segment; /* the one last drawn from; it is known to be in the ring */
    rf_draw draw;       /* set up for that segment */
};

/* Fails for NULL, and in the child of a fork. */
rf_status rf_stream_require(const rf_stream *stream);

/* Goes on from `position`, in another order if one is given. Its records must fit the ring. */
rf_status rf_stream_restart(rf_stream *stream, const rf_order *order, uint64_t position);

/* The steps of a call that takes rays. They need the stream's target to be current. Between begin
 * and end, the call may peek and release. End moves the position, or makes a failure last. */
rf_status rf_stream_begin_call(rf_stream *stream, size_t most_rays, void *queue);
rf_status rf_stream_end_call(rf_stream *stream, rf_status status, size_t taken, void *queue);

/* Fills `count` rows from `row` on. Row 0 is the ray at the stream's position. */
rf_status rf_stream_peek(rf_stream *stream, size_t row, size_t count, const rf_batch *batch,
                         void *queue);

/* Lets the workers overwrite the segments before that of ray `position`. */
rf_status rf_stream_release(rf_stream *stream, uint64_t position, void *queue);

/* How far one can peek once everything before ray `position` is released. */
uint64_t rf_stream_horizon(const rf_stream *stream, uint64_t position);

#endif
