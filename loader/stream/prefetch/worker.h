/* A thread that claims jobs, reads and decodes them, and uploads their items. It overlaps three:
 * while it decodes one, the next one's reads and the previous one's upload are in flight. */
#ifndef RF_STREAM_PREFETCH_WORKER_H
#define RF_STREAM_PREFETCH_WORKER_H

#include "stream/prefetch/ring.h"
#include "stream/prefetch/ring_state.h"

typedef struct rf_worker {
    uint32_t index;
    rf_ring_state *state;
    const rf_ring *ring;
    pthread_t thread;
    bool running;
    rf_reader reader;
    rf_job jobs[2];
    size_t item_bytes;
    uint8_t *staging[2]; /* a job's items on their way to the ring */
    void *uploaded[2];   /* an event for each */
    rf_coder *coder;
    void *scratch;
} rf_worker;

/* What one worker takes of the pages for staging, and of host memory in all. */
size_t rf_worker_staging_bytes(rf_item_shape item);
size_t rf_worker_bytes(const rf_selection *selection, rf_item_shape item);

/* The worker must be zeroed but for index, state and ring, and the ring's target current.
 * Close is needed even if open fails. */
rf_status rf_worker_open(rf_worker *worker, const rf_selection *selection, rf_item_shape item,
                         uint8_t *staging);
void rf_worker_close(rf_worker *worker);

/* The worker's reader must be open. The worker closes it. */
rf_status rf_worker_start(rf_worker *worker);

/* Returns once the ring state is stopped and no read of this worker is in flight. */
void rf_worker_join(rf_worker *worker);

#endif
