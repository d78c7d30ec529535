/* Who may write which items of the ring, and how far it is filled. This is the only state that
 * workers and the consumer share.
 *
 *     released .......... done .......... feed ........... released + capacity
 *          being drawn from    being written       free to claim
 */
#ifndef RF_STREAM_PREFETCH_RING_STATE_H
#define RF_STREAM_PREFETCH_RING_STATE_H

#include "base/error.h"
#include "stream/prefetch/job.h"

#define RF_MAX_WORKERS 256
#define RF_NOTHING_OWED ((rf_progress){UINT64_MAX, UINT64_MAX})

typedef struct rf_ring_state {
    pthread_mutex_t lock;
    pthread_cond_t room, progress;
    rf_feed *feed;
    rf_window window;
    rf_layer_window layer_window;
    uint64_t limit;          /* the feed stops here */
    uint64_t limit_at_stall; /* the limit when the consumer last had to wait */
    rf_progress done;        /* every item before this is in the ring */
    uint64_t awaited;        /* the item that the consumer waits for */
    /* For each worker, the start of its first job that is not yet in the ring. */
    rf_progress owed[RF_MAX_WORKERS];
    /* And the first offset in the layer window that it is writing, or UINT64_MAX. */
    uint64_t layers_owed[RF_MAX_WORKERS];
    bool blocked;   /* the next visit waits for a delivery, or for the consumer to name it */
    bool refilling; /* long jobs are filling the ring, which had become half empty */
    uint32_t worker_count;
    atomic_uint awaiting_device; /* how many workers wait for the device to finish a job */
    double seconds_per_read, seconds_per_byte;
    double next_claim_at; /* no job begins before this time, as under a limit on reading */
    atomic_bool stopped;  /* by a failure, or to end the workers */
    rf_failure failure;
    uint64_t read_bytes, read_count, stall_count;
    double stall_seconds;
} rf_ring_state;

void rf_ring_state_init(rf_ring_state *state, uint32_t worker_count,
                        const rf_stream_options *options);

/* Starts afresh at the feed's position. No worker may be running. */
void rf_ring_state_reset(rf_ring_state *state, rf_feed *feed, const rf_window_plan *spare,
                         uint8_t *area);

/* Wakes everyone for good. Unless `status` is RF_OK, the consumer gets it with this thread's
 * message. */
void rf_ring_state_stop(rf_ring_state *state, rf_status status);

/* For workers. Fills in the job. False if stopped, or if none can be had yet and `wait` is not
 * set. A worker that would have to wait may get a job for the layer window instead. */
bool rf_ring_state_claim(rf_ring_state *state, uint32_t worker, const rf_reader *reader, bool wait,
                         rf_job *job);

/* For workers. Says that all the worker's jobs before `still_owed` are in the ring. */
void rf_ring_state_deliver(rf_ring_state *state, uint32_t worker, rf_progress still_owed);

/* For workers. Says that the worker's job for the layer window is done. */
void rf_ring_state_deliver_layers(rf_ring_state *state, uint32_t worker);

/* For the consumer. Waits until the items before `end` are in the ring. */
rf_status rf_ring_state_await(rf_ring_state *state, uint64_t end);

/* The same, but it gives up, with RF_OK, after so many seconds. */
rf_status rf_ring_state_await_for(rf_ring_state *state, uint64_t end, double seconds);

/* For the consumer. Says that the items before `end` may be overwritten. */
void rf_ring_state_release(rf_ring_state *state, uint64_t end);

/* For the consumer. Between these two, it may change what the feed reads. */
void rf_ring_state_pause(rf_ring_state *state);
void rf_ring_state_resume(rf_ring_state *state);

/* Fills in the counts, and returns how far the ring is filled; 0 once stopped. */
uint64_t rf_ring_state_report(rf_ring_state *state, rf_stream_stats *stats);

#endif
