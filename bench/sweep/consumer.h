/* Stands in for a trainer: takes batches from a stream, and notes how long each was awaited. */
#ifndef RAYFEED_BENCH_CONSUMER_H
#define RAYFEED_BENCH_CONSUMER_H

#include "sweep/settings.h"
#include "sweep/waits.h"
#include "usage.h"

typedef struct consumer {
    const settings *asked;
    rf_stream *stream;
    rf_plan plan;
    rf_batch batch;
    uint32_t batch_rays;
    uint64_t position;
    waits waited;

    /* After a failure, which has been printed, or a wait that timed out, calls do nothing. */
    bool failed, gave_up;
} consumer;

/* The clocks and counters at one moment. */
typedef struct reading {
    usage used;
    uint64_t position, read_bytes, read_count;
} reading;

bool consumer_is_running(const consumer *self);

/* Prints and keeps a failure. */
void consumer_check(consumer *self, rf_status status);

/* An epoch's segments, and the first ray of each. The short pieces of a run's first segment count
 * as one, and so does a resident share. */
uint64_t consumer_segment_count(const consumer *self);
uint64_t consumer_segment_begin(const consumer *self, uint64_t segment);

void consumer_seek(consumer *self, uint64_t position);

/* Waits for `rays`, or for all that the ring can offer at once. Returns how many are ready. */
uint64_t consumer_await(consumer *self, uint64_t rays);

/* Takes one batch, without noting its wait. */
void consumer_take(consumer *self);

/* Waits for one batch, and takes it with all the others that are ready and end by ray `limit`. */
void consumer_take_ready(consumer *self, uint64_t limit);

/* Whether one more batch ends by ray `limit`. */
bool consumer_can_go_on(const consumer *self, uint64_t limit);

/* Waits for the queued kernels, and returns the time. */
double consumer_finish(consumer *self);

/* The same, with all the other clocks and counters. */
reading consumer_read(consumer *self);

#endif
