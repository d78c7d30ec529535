#include "sweep/trainer.h"

#include "compare.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 9, MAX_ROUND_BATCHES = 1024, PACED_TIME_FACTOR = 6 };

/* Workers go on briefly after the wait, as the ring holds a little more than two segments. */
static const double SETTLING_SECONDS = 0.02;

static void sleep_for(double seconds) {
    nanosleep(&(struct timespec){(time_t)seconds, (long)(1e9 * fmod(seconds, 1))}, NULL);
}

static double measure_idle_cores(consumer *self) {
    consumer_await(self, UINT64_MAX);
    sleep_for(SETTLING_SECONDS);
    usage start = usage_now();
    sleep_for(self->asked->seconds);
    usage used = usage_between(start, usage_now());
    return used.background_seconds / used.seconds;
}

/* The time for each of a run of batches that are all on the device; NaN if not even one is. */
static double time_round(consumer *self) {
    uint64_t ready = consumer_await(self, UINT64_MAX) / self->batch_rays, batches = 0;
    double start = cli_now();
    while (batches < ready && batches < MAX_ROUND_BATCHES &&
           (batches == 0 || cli_now() - start < self->asked->seconds / ROUNDS)) {
        consumer_take(self);
        batches++;
    }
    return batches ? (consumer_finish(self) - start) / (double)batches : NAN;
}

full_ring measure_full_ring(consumer *self) {
    /* The short pieces of the very first segment do not fill the ring. */
    if (self->position < consumer_segment_begin(self, 1))
        consumer_seek(self, consumer_segment_begin(self, 1));
    double idle_cores = measure_idle_cores(self);

    double per_batch[ROUNDS];
    size_t rounds = 0;
    double deadline = cli_now() + 2 * self->asked->seconds;
    do
        per_batch[rounds] = time_round(self);
    while (!isnan(per_batch[rounds]) && ++rounds < ROUNDS && cli_now() < deadline);
    if (!consumer_is_running(self))
        return FULL_RING_UNMEASURED;
    /* Without a round, the first entry is NaN. */
    qsort(per_batch, rounds, sizeof *per_batch, compare_doubles);
    return (full_ring){per_batch[rounds / 2], per_batch[0], idle_cores};
}

paced_run measure_paced(consumer *self, double begin) {
    consumer_seek(self, (uint64_t)(begin * (double)self->plan.epoch_rays));
    consumer_take_ready(self, 0);
    self->waited = (waits){0};
    double start = consumer_finish(self);
    do {
        sleep_for(self->asked->step_seconds);
        consumer_take_ready(self, 0);
    } while (consumer_is_running(self) &&
             cli_now() - start < PACED_TIME_FACTOR * self->asked->seconds);
    double speed = self->waited.total * self->batch_rays / (consumer_finish(self) - start);
    return consumer_is_running(self) ? (paced_run){speed, waits_summarize(&self->waited)}
                                     : PACED_RUN_UNMEASURED;
}
