/* A stretch runs from the last ray of one segment to the last ray of a later one. The pipeline is
 * then in the same state at both ends, so whatever was prefetched at the start is made up for. */
#include "sweep/rate.h"

#include "alloc.h"

#include <math.h>

/* Where each level ends, in 1,024ths of an epoch. */
static const double LEVEL_ENDS[] = {1, 4, 16, 64, 256, 1024};

typedef struct timing {
    consumer *taker;
    rate result;
    waits waited; /* of all stretches, each weighted by what it stands for */
} timing;

rate rate_unmeasured(void) {
    return (rate){NULL, 0, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, {NAN, NAN, NAN}};
}

/* Ends the stretch that began at `start`, and returns the reading with which the next may begin. */
static reading add_stretch(timing *run, reading start, double begin, double end) {
    consumer *taker = run->taker;
    reading now = consumer_read(taker);
    if (!consumer_is_running(taker))
        return now;
    stretch part = {.begin = begin,
                    .end = end,
                    .rays = now.position - start.position,
                    .read_bytes = now.read_bytes - start.read_bytes,
                    .read_count = now.read_count - start.read_count,
                    .used = usage_between(start.used, now.used)};
    rate *result = &run->result;
    result->stretches = grow(result->stretches, result->stretch_count, sizeof part);
    result->stretches[result->stretch_count++] = part;
    waits_merge(&run->waited, &taker->waited, (end - begin) / (double)part.rays);
    taker->waited = (waits){0};
    return now;
}

static bool has_lasted(const consumer *taker, reading start) {
    return cli_now() - start.used.seconds >= taker->asked->seconds;
}

static void run_whole(timing *run, reading start) {
    consumer *taker = run->taker;
    double epoch = (double)taker->plan.epoch_rays, begin = taker->asked->begin;
    uint64_t limit = (uint64_t)(taker->asked->end * epoch);
    /* The range may end early in a segment, whose whole wait would fall on those few rays. */
    uint64_t shortest_last = taker->plan.segment_rays + taker->batch_rays;
    while (consumer_can_go_on(taker, limit)) {
        consumer_take_ready(taker, limit);
        if (has_lasted(taker, start) && taker->position + shortest_last <= limit) {
            double end = (double)taker->position / epoch;
            start = add_stretch(run, start, begin, end);
            begin = end;
        }
    }
    add_stretch(run, start, begin, taker->asked->end);
}

static void sample_resident(timing *run) {
    consumer *taker = run->taker;
    consumer_await(taker, UINT64_MAX);
    taker->waited = (waits){0};
    reading start = consumer_read(taker);
    do
        consumer_take_ready(taker, UINT64_MAX);
    while (consumer_is_running(taker) && !has_lasted(taker, start));
    add_stretch(run, start, taker->asked->begin, taker->asked->end);
}

/* Warms the pipeline up on the segment before `segment`. Segment 0 has none, and starts cold. */
static reading run_up_to(timing *run, uint64_t segment) {
    consumer *taker = run->taker;
    reading cold = consumer_read(taker);
    cold.position = consumer_segment_begin(taker, segment ? segment - 1 : 0);
    consumer_seek(taker, cold.position);
    if (segment == 0)
        return cold;

    consumer_take_ready(taker, 0);
    run->result.slowest_seek_seconds =
        fmax(run->result.slowest_seek_seconds, consumer_finish(taker) - cold.used.seconds);
    uint64_t limit = consumer_segment_begin(taker, segment);
    while (consumer_can_go_on(taker, limit))
        consumer_take_ready(taker, limit);
    return consumer_read(taker);
}

/* Times a stretch from the middle of segments `first` to `end` - 1. */
static void sample_segments(timing *run, uint64_t first, uint64_t end) {
    consumer *taker = run->taker;
    uint64_t middle = first + (end - first - 1) / 2;
    uint64_t least = consumer_segment_begin(taker, middle + 1);
    uint64_t limit = consumer_segment_begin(taker, end);
    reading start = run_up_to(run, middle);
    taker->waited = (waits){0};
    do
        consumer_take_ready(taker, limit);
    while (consumer_can_go_on(taker, has_lasted(taker, start) ? least : limit));

    double count = (double)consumer_segment_count(taker);
    add_stretch(run, start, fmax((double)first / count, taker->asked->begin),
                fmin((double)end / count, taker->asked->end));
}

/* Levels are rounded to whole segments, so those that share one segment share a stretch. */
static void sample_levels(timing *run) {
    const settings *asked = run->taker->asked;
    double count = (double)consumer_segment_count(run->taker);
    uint64_t first = (uint64_t)(asked->begin * count);
    for (size_t level = 0; level < CLI_COUNT(LEVEL_ENDS); level++) {
        uint64_t end =
            (uint64_t)fmin(round(LEVEL_ENDS[level] / 1024 * count), ceil(asked->end * count));
        if (end > first) {
            sample_segments(run, first, end);
            first = end;
        }
    }
}

/* Averages the cost of a ray, which makes the rate a weighted harmonic mean. */
static void combine_stretches(rate *result, double range) {
    double seconds = 0, cpu_seconds = 0, background_seconds = 0;
    result->read_bytes_per_ray = result->reads_per_ray = 0;
    result->worst_rays_per_second = INFINITY;
    for (size_t i = 0; i < result->stretch_count; i++) {
        const stretch *part = &result->stretches[i];
        double weight = (part->end - part->begin) / range / (double)part->rays;
        seconds += weight * part->used.seconds;
        cpu_seconds += weight * part->used.cpu_seconds;
        background_seconds += weight * part->used.background_seconds;
        result->read_bytes_per_ray += weight * (double)part->read_bytes;
        result->reads_per_ray += weight * (double)part->read_count;
        double speed = (double)part->rays / part->used.seconds;
        if (speed < result->worst_rays_per_second) {
            result->worst_rays_per_second = speed;
            result->worst_begin = part->begin;
        }
    }
    result->rays_per_second = 1 / seconds;
    result->cpu_cores = cpu_seconds / seconds;
    result->background_cores = background_seconds / seconds;
}

rate measure_rate(consumer *self, reading opened) {
    timing run = {.taker = self, .result = rate_unmeasured()};
    if (self->asked->whole)
        run_whole(&run, opened);
    else if (self->plan.resident)
        sample_resident(&run);
    else
        sample_levels(&run);
    if (consumer_is_running(self)) {
        combine_stretches(&run.result, self->asked->end - self->asked->begin);
        run.result.wait = waits_summarize(&run.waited);
    }
    return run.result;
}
