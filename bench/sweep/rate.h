/* The rate that a stream sustains for a consumer that takes all it can. */
#ifndef RAYFEED_BENCH_RATE_H
#define RAYFEED_BENCH_RATE_H

#include "sweep/consumer.h"

typedef struct stretch {
    double begin, end; /* the fractions of the epoch that it stands for */
    uint64_t rays, read_bytes, read_count;
    usage used;
} stretch;

/* The figures are NaN unless the whole range was covered. */
typedef struct rate {
    stretch *stretches; /* to be freed */
    size_t stretch_count;
    double rays_per_second, worst_rays_per_second;
    double worst_begin; /* of the slowest stretch */
    double read_bytes_per_ray, reads_per_ray;
    double cpu_cores, background_cores;
    double slowest_seek_seconds;
    wait_summary wait;
} rate;

rate rate_unmeasured(void);

/* Goes on from the first batch. `opened` is from before the store was opened. */
rate measure_rate(consumer *self, reading opened);

#endif
