/* The stream as a slower trainer sees it. Figures are NaN if the consumer stopped. */
#ifndef RAYFEED_BENCH_TRAINER_H
#define RAYFEED_BENCH_TRAINER_H

#include "sweep/consumer.h"

typedef struct full_ring {
    /* Of the median round and of the fastest; NaN also if the ring never holds a whole batch. */
    double batch_seconds, best_batch_seconds;
    double idle_cores;
} full_ring;

typedef struct paced_run {
    double rays_per_second;
    wait_summary wait;
} paced_run;

#define FULL_RING_UNMEASURED ((full_ring){NAN, NAN, NAN})
#define PACED_RUN_UNMEASURED ((paced_run){NAN, {NAN, NAN, NAN}})

full_ring measure_full_ring(consumer *self);

/* Sleeps for a step before each batch, from this fraction of the epoch on. */
paced_run measure_paced(consumer *self, double begin);

#endif
