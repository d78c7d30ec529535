#include "sweep/waits.h"

#include <math.h>

static const double SHORTEST_SECONDS = 1e-8;

void waits_add(waits *histogram, double seconds) {
    double bin = WAIT_BINS_PER_OCTAVE * log2(fmax(seconds / SHORTEST_SECONDS, 1));
    histogram->counts[(int)fmin(bin, WAIT_BINS - 1)]++;
    histogram->total++;
    histogram->longest = fmax(histogram->longest, seconds);
}

void waits_merge(waits *histogram, const waits *part, double weight) {
    for (int bin = 0; bin < WAIT_BINS; bin++)
        histogram->counts[bin] += weight * part->counts[bin];
    histogram->total += weight * part->total;
    histogram->longest = fmax(histogram->longest, part->longest);
}

static double quantile(const waits *histogram, double fraction) {
    int bin = 0;
    double left = fraction * histogram->total;
    while (bin < WAIT_BINS - 1 && left > histogram->counts[bin])
        left -= histogram->counts[bin++];
    return fmin(SHORTEST_SECONDS * exp2((bin + 0.5) / WAIT_BINS_PER_OCTAVE), histogram->longest);
}

wait_summary waits_summarize(const waits *histogram) {
    if (histogram->total == 0)
        return (wait_summary){NAN, NAN, NAN};
    return (wait_summary){quantile(histogram, 0.5), quantile(histogram, 0.99), histogram->longest};
}
