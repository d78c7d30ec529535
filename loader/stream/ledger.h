/* Who may write which records of the ring, and how far it is filled. This is the only state that
 * workers and the consumer share.
 *
 *     released ......... filled ......... cursor ......... released + capacity
 *          being drawn from    being written       free to claim
 */
#ifndef RF_STREAM_LEDGER_H
#define RF_STREAM_LEDGER_H

#include "base/error.h"
#include "stream/order.h"
#include "stream/reader.h"

#define RF_MAX_WORKERS 256
#define RF_JOB_VISITS (RF_READS_IN_FLIGHT / 2)
#define RF_JOB_RECORDS RF_TILE_PIXELS
#define RF_NOTHING_OWED UINT64_MAX

/* Visits whose records lie end to end in the ring, and so go there in one copy. */
typedef struct rf_job {
    uint64_t begin;
    uint32_t records, visit_count;
    rf_visit visits[RF_JOB_VISITS];
    rf_read reads[RF_JOB_VISITS];
    uint8_t *buffer; /* for the reads */
    size_t buffer_bytes;
} rf_job;

typedef struct rf_ledger {
    pthread_mutex_t lock;
    pthread_cond_t room, progress;
    const rf_order *order;
    rf_cursor cursor;
    uint64_t limit;                /* the cursor stops here */
    uint64_t filled;               /* every record before this is in the ring */
    uint64_t awaited;              /* what the consumer waits for `filled` to reach */
    uint64_t owed[RF_MAX_WORKERS]; /* the first record that each has claimed and not delivered */
    uint32_t worker_count;
    atomic_bool stopped; /* by a failure, or to end the workers */
    rf_failure failure;
    uint64_t read_bytes, read_count, stall_count;
    double stall_seconds;
} rf_ledger;

void rf_ledger_init(rf_ledger *ledger, uint32_t worker_count);

/* Starts afresh, so that the segment of ray `position` is filled first. No worker may be running.
 */
void rf_ledger_reset(rf_ledger *ledger, const rf_order *order, uint64_t position);

/* Wakes everyone for good. Unless `status` is RF_OK, the consumer gets it with this thread's
 * message. */
void rf_ledger_stop(rf_ledger *ledger, rf_status status);

/* For workers. Fills in the job's visits and reads. False if stopped, or if there is no room and
 * `wait` is not set. */
bool rf_ledger_claim(rf_ledger *ledger, uint32_t worker, const rf_reader *reader, bool wait,
                     rf_job *job);

/* For workers. Says that all the worker's records before `still_owed` are in the ring. */
void rf_ledger_deliver(rf_ledger *ledger, uint32_t worker, uint64_t still_owed);

/* For the consumer. Waits until the records before `end` are in the ring. */
rf_status rf_ledger_await(rf_ledger *ledger, uint64_t end);

/* For the consumer. Says that the records before `end` may be overwritten. */
void rf_ledger_release(rf_ledger *ledger, uint64_t end);

/* Fills in the counts, and `ready_rays` as seen from stats->position. */
void rf_ledger_report(rf_ledger *ledger, rf_stream_stats *stats);

#endif
