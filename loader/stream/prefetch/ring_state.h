/* Who may write which items of the ring, and how far it is filled. This is the only state that
 * workers and the consumer share.
 *
 *     released ......... filled ......... feed ........... released + capacity
 *          being drawn from    being written       free to claim
 */
#ifndef RF_STREAM_PREFETCH_RING_STATE_H
#define RF_STREAM_PREFETCH_RING_STATE_H

#include "base/error.h"
#include "stream/kind.h"
#include "stream/prefetch/reader.h"

#define RF_MAX_WORKERS 256
#define RF_JOB_READS (RF_READS_IN_FLIGHT / 2)
#define RF_NOTHING_OWED UINT64_MAX

typedef struct rf_job_visit {
    rf_visit visit;
    rf_source sources[RF_VISIT_SOURCES];
    uint32_t source_count;
    uint32_t reads_end; /* it needs the job's reads before this one */
} rf_job_visit;

/* Visits whose items lie end to end in the ring, and so go there in one copy. */
typedef struct rf_job {
    uint64_t begin;
    uint32_t items, visit_count, read_count;
    rf_job_visit visits[RF_JOB_READS];
    rf_read reads[RF_JOB_READS];
    uint32_t most_items;
    uint8_t *buffer; /* for the reads */
    size_t buffer_bytes;
} rf_job;

typedef struct rf_ring_state {
    pthread_mutex_t lock;
    pthread_cond_t room, progress;
    rf_feed *feed;
    uint64_t limit;                /* the feed stops here */
    uint64_t filled;               /* every item before this is in the ring */
    uint64_t awaited;              /* what the consumer waits for `filled` to reach */
    uint64_t owed[RF_MAX_WORKERS]; /* the first item that each has claimed and not delivered */
    uint32_t worker_count;
    double seconds_per_read, seconds_per_byte;
    double next_claim_at; /* when the limits on reading allow another job */
    atomic_bool stopped;  /* by a failure, or to end the workers */
    rf_failure failure;
    uint64_t read_bytes, read_count, stall_count;
    double stall_seconds;
} rf_ring_state;

void rf_ring_state_init(rf_ring_state *state, uint32_t worker_count,
                        const rf_stream_options *options);

/* Starts afresh at the feed's position. No worker may be running. */
void rf_ring_state_reset(rf_ring_state *state, rf_feed *feed);

/* Wakes everyone for good. Unless `status` is RF_OK, the consumer gets it with this thread's
 * message. */
void rf_ring_state_stop(rf_ring_state *state, rf_status status);

/* For workers. Fills in the job's visits and reads. False if stopped, or if there is no room or it
 * is too soon and `wait` is not set. */
bool rf_ring_state_claim(rf_ring_state *state, uint32_t worker, const rf_reader *reader, bool wait,
                         rf_job *job);

/* For workers. Says that all the worker's items before `still_owed` are in the ring. */
void rf_ring_state_deliver(rf_ring_state *state, uint32_t worker, uint64_t still_owed);

/* For the consumer. Waits until the items before `end` are in the ring. */
rf_status rf_ring_state_await(rf_ring_state *state, uint64_t end);

/* The same, but it gives up, with RF_OK, after so many seconds. */
rf_status rf_ring_state_await_for(rf_ring_state *state, uint64_t end, double seconds);

/* For the consumer. Says that the items before `end` may be overwritten. */
void rf_ring_state_release(rf_ring_state *state, uint64_t end);

/* Fills in the counts, and returns `filled`; 0 once stopped. */
uint64_t rf_ring_state_report(rf_ring_state *state, rf_stream_stats *stats);

#endif
