/* What follows from the measurements: the stage that is the bottleneck, and the budget to
 * choose. */
#ifndef RAYFEED_BENCH_VERDICT_H
#define RAYFEED_BENCH_VERDICT_H

#include "sweep/sweep.h"

enum {
    CEILING_DISK,
    CEILING_THROTTLE,
    CEILING_ZSTD,
    CEILING_UPLOAD,
    CEILING_DECODE,
    CEILING_KERNEL,
    CEILINGS
};

extern const char *const CEILING_NAMES[CEILINGS];

typedef struct verdict {
    double ceilings[CEILINGS]; /* in rays a second; NaN where there is none */
    const char *binding;       /* the name of the lowest, or NULL */
    double ceiling_share;
    double pace; /* the trainer's, in rays a second */
    double background_cores_at_pace;
    bool keeps_up;
} verdict;

verdict judge(const sweep *run, const row *result);

typedef struct recommendation {
    const row *choice; /* NULL if none is known to keep up */
    char text[320];
} recommendation;

/* For the first of the batch sizes. */
recommendation recommend(const sweep *run);

#endif
