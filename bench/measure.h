/* Times a stream at one batch size. */
#ifndef RAYFEED_BENCH_MEASURE_H
#define RAYFEED_BENCH_MEASURE_H

#include <rayfeed.h>

typedef struct measurement {
    uint64_t batch_rays;

    /* From the call of rf_stream_open until the first batch is complete. */
    double first_batch_seconds;

    /* The batches that follow, taken as fast as they come: disk, decoding and kernel together. */
    uint64_t sustained_batches;
    double sustained_seconds;
    rf_stream_stats stats; /* at the end of that stretch */

    /* One batch whose data is already on the device, which is all that a slower trainer pays.
     * The median of the rounds; NaN if the ring never held a whole batch. */
    double ring_full_seconds;
    uint64_t ring_full_rounds;

    rf_plan plan;
} measurement;

/* Opens a stream of its own, so that every batch size sees the same rays. Takes about twice
 * `seconds`. Prints a failure, and returns the exit status. */
int measure_stream(rf_store *store, const rf_stream_options *options, uint32_t batch_rays,
                   double seconds, measurement *result);

#endif
