/* The time that this process has used so far. */
#ifndef RAYFEED_BENCH_USAGE_H
#define RAYFEED_BENCH_USAGE_H

#include <rayfeed.h>

/* A reading of the clocks, or the difference between two. */
typedef struct usage {
    double seconds;
    double cpu_seconds;
    double background_seconds; /* CPU time of all threads but the calling one */
} usage;

usage usage_now(void);
usage usage_between(usage earlier, usage later);

/* A GPU only queues its work. This waits until the batch's colours are written. */
rf_status finish_batch(rf_device device, const rf_batch *batch);

#endif
