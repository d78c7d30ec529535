/* A thread that claims jobs, reads them, decodes what is the host's to decode, and queues the
 * uploads and the kernel. It overlaps three jobs: while it works on one, the next one's reads and
 * the previous one's work on the device are in flight. With none in flight, it may fill the
 * layer window instead. */
#ifndef RF_STREAM_PREFETCH_WORKER_H
#define RF_STREAM_PREFETCH_WORKER_H

#include "stream/prefetch/ring.h"
#include "stream/prefetch/ring_state.h"
#include "stream/prefetch/uploads.h"

/* One of a worker's two jobs, and what goes with it to the device. */
typedef struct rf_worker_side {
    rf_job job;
    rf_uploads items, layers, parts;
    void *finished; /* an event after its work on the device */
} rf_worker_side;

typedef struct rf_worker {
    uint32_t index;
    rf_ring_state *state;
    const rf_ring *ring;
    pthread_t thread;
    bool running;
    rf_reader reader;
    rf_worker_side sides[2];
    rf_tile_tasks launches[RF_JOB_LAUNCHES];
    rf_coder *coder;
    void *scratch, *layer_scratch;
} rf_worker;

/* What one worker takes of the staging memory, and of host memory in all. */
size_t rf_worker_staging_bytes(const rf_selection *selection, rf_item_shape item);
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
