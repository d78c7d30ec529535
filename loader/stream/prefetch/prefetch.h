/* The workers that keep a ring filled, with their staging memory and the state that they share.
 * Every call needs the ring's target to be current. */
#ifndef RF_STREAM_PREFETCH_PREFETCH_H
#define RF_STREAM_PREFETCH_PREFETCH_H

#include "stream/plan.h"
#include "stream/prefetch/worker.h"

typedef struct rf_prefetch {
    const rf_blueprint *blueprint;
    const rf_ring *ring;
    rf_ring_state state;
    rf_worker *workers;
    uint32_t worker_count;
    uint8_t *staging;
    size_t staging_bytes;
    bool pinned;
    rf_io_method method;
    bool uring_required;
} rf_prefetch;

/* `prefetch` must be zeroed. Close is needed even if open fails. */
rf_status rf_prefetch_open(rf_prefetch *prefetch, const rf_blueprint *blueprint,
                           const rf_ring *ring);
void rf_prefetch_close(rf_prefetch *prefetch);

/* Ends the workers and their work on the device. The feed may then be changed. */
void rf_prefetch_stop(rf_prefetch *prefetch);

/* Starts to fill the ring from a feed, once the kernels that read it are done. */
rf_status rf_prefetch_start(rf_prefetch *prefetch, rf_feed *feed);

#endif
