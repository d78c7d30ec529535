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
    rf_segment segment; /* the one last drawn from; it is known to be in the ring */
    rf_draw draw;       /* set up for that segment */
};

/* Fails for NULL, and in the child of a fork. */
rf_status rf_stream_require(const rf_stream *stream);

/* Goes on from `position`, in another order if one is given. Its records must fit the ring. */
rf_status rf_stream_restart(rf_stream *stream, const rf_order *order, uint64_t position);

#endif
