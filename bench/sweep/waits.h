/* A histogram of waits, which places each to within about 1%. */
#ifndef RAYFEED_BENCH_WAITS_H
#define RAYFEED_BENCH_WAITS_H

enum { WAIT_BINS_PER_OCTAVE = 32, WAIT_BINS = 40 * WAIT_BINS_PER_OCTAVE };

typedef struct waits {
    double counts[WAIT_BINS];
    double total, longest;
} waits;

/* In seconds; NaN without any wait. */
typedef struct wait_summary {
    double median, p99, max;
} wait_summary;

void waits_add(waits *histogram, double seconds);

/* Counts each wait of `part` `weight` times. */
void waits_merge(waits *histogram, const waits *part, double weight);

wait_summary waits_summarize(const waits *histogram);

#endif
