/* A thread that claims jobs, reads and decodes them, and uploads their records. It overlaps three:
 * while it decodes one, the next one's reads and the previous one's upload are in flight. */
#ifndef RF_STREAM_WORKER_H
#define RF_STREAM_WORKER_H

#include "stream/emit.h"
#include "stream/ledger.h"
#include "stream/ring.h"

typedef struct rf_worker {
    uint32_t index;
    rf_ledger *ledger;
    const rf_ring *ring;
    pthread_t thread;
    bool running;
    rf_reader reader;
    rf_job jobs[2];
    uint32_t *staging[2]; /* a job's records on their way to the ring */
    void *uploaded[2];    /* an event for each */
    rf_emitter emitter;
} rf_worker;

/* What one worker takes of the pages for staging, and of host memory in all. */
size_t rf_worker_staging_bytes(const rf_record_layout *layout);
size_t rf_worker_bytes(const rf_store *store, const rf_record_layout *layout);

/* The worker must be zeroed but for index, ledger and ring, and the ring's target current.
 * Close is needed even if open fails. */
rf_status rf_worker_open(rf_worker *worker, const rf_order *order, uint8_t *staging);
void rf_worker_close(rf_worker *worker);

/* The worker's reader must be open. The worker closes it. */
rf_status rf_worker_start(rf_worker *worker);

/* Returns once the ledger is stopped and no read of this worker is in flight. */
void rf_worker_join(rf_worker *worker);

#endif
