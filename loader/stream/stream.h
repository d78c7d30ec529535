/* The consumer's side of a stream: what all kinds have in common. */
#ifndef RF_STREAM_STREAM_H
#define RF_STREAM_STREAM_H

#include "stream/plan.h"
#include "stream/prefetch/prefetch.h"
#include "stream/rays/feed.h"
#include "stream/views/feed.h"

/* Positions are in rays. */
typedef struct rf_ray_consumer {
    rf_ray_feed feed;
    rf_segment oldest;  /* the earliest that is not released */
    rf_segment segment; /* the one last drawn from; it is known to be in the ring */
    rf_draw draw;       /* set up for that segment */
} rf_ray_consumer;

/* A view, and the item at which its tiles begin. */
typedef struct rf_view_mark {
    uint64_t position, item;
} rf_view_mark;

typedef struct rf_view_consumer {
    rf_view_feed feed;
    rf_ordered_view next; /* if the position is before the order's end */
    uint64_t first_item;  /* of that view */
    /* The views before this are known to be in the ring. It is cached, as framing a view is
     * slow. */
    rf_view_mark counted;
    rf_resize_weights_args weights; /* those in the ring's scratch memory */
} rf_view_consumer;

struct rf_stream {
    rf_store *store;
    uint64_t generation; /* of the process that opened it */
    rf_blueprint blueprint;
    rf_ring ring;
    rf_prefetch prefetch;
    uint64_t position;
    union {
        rf_ray_consumer rays;
        rf_view_consumer views;
    };
};

RF_SHARED const rf_stream_kind *rf_kind_of(const rf_stream *stream) {
    return stream->blueprint.selection.kind;
}

/* Both fail for NULL, and in the child of a fork. */
rf_status rf_stream_require(const rf_stream *stream);
rf_status rf_stream_require_output(const rf_stream *stream, rf_stream_output output);

/* rf_batch_read, for a batch that the stream must be able to fill. */
rf_status rf_stream_read_batch(const rf_stream *stream, rf_batch *ours, const rf_batch *batch,
                               size_t rows);

/* Fails unless the image is one of those that the stream takes. */
rf_status rf_stream_require_image(const rf_stream *stream, uint32_t image);

/* Goes on from `position`, in another order if one is given, for which the ring may have to grow.
 * The stream's target must be current. */
rf_status rf_stream_restart(rf_stream *stream, const rf_order *order, uint64_t position);

/* These bracket every call that queues work on the ring, and need the stream's target to be
 * current. End advances the position or, after a failure, stops the stream. */
rf_status rf_stream_begin_call(rf_stream *stream, size_t most_taken, void *queue);
rf_status rf_stream_end_call(rf_stream *stream, rf_status status, size_t taken, void *queue);

/* The stream's background, with this rank's key for a random one. */
rf_backdrop rf_stream_backdrop(const rf_stream *stream);

#endif
