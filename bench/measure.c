#include "measure.h"

#include "cli.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

enum { MAX_ROUNDS = 9, MAX_ROUND_BATCHES = 1024 };

/* A ring whose statistics have not moved for this long is taken to be full. */
static const double SETTLED_SECONDS = 0.05;
/* However short the run, a round may wait this long for the ring to fill. */
static const double MIN_PATIENCE_SECONDS = 1;

typedef struct consumer {
    rf_device device;
    rf_stream *stream;
    rf_batch batch;
    uint32_t batch_rays;
} consumer;

static rf_status take_batch(const consumer *self) {
    return rf_stream_next(self->stream, self->batch_rays, &self->batch, NULL);
}

/* A GPU only queues the work. Copying from the batch waits until all of it is done. */
static rf_status finish_batches(const consumer *self) {
    float value = 0;
    return rf_device_copy(self->device, &value, self->batch.color, sizeof value, NULL);
}

static rf_status take_and_finish(const consumer *self, uint64_t batches) {
    rf_status status = RF_OK;
    for (uint64_t i = 0; status == RF_OK && i < batches; i++)
        status = take_batch(self);
    return status ? status : finish_batches(self);
}

static rf_status measure_first_batch(consumer *self, rf_store *store,
                                     const rf_stream_options *options, measurement *result) {
    double start = cli_now();
    rf_status status = rf_stream_open(store, options, &self->stream);
    if (status == RF_OK)
        status = take_and_finish(self, 1);
    result->first_batch_seconds = cli_now() - start;
    return status;
}

static rf_status measure_sustained(const consumer *self, double seconds, measurement *result) {
    double start = cli_now();
    rf_status status = RF_OK;
    do {
        status = take_batch(self);
        result->sustained_batches++;
    } while (status == RF_OK && cli_now() - start < seconds);
    if (status == RF_OK)
        status = finish_batches(self);
    result->sustained_seconds = cli_now() - start;
    return status ? status : rf_stream_get_stats(self->stream, &result->stats);
}

/* Waits until prefetching has come to rest, or until the deadline. */
static rf_status wait_for_full_ring(const consumer *self, double deadline, uint64_t *ready_rays) {
    rf_stream_stats previous = {0};
    for (double moved_at = cli_now();;) {
        rf_stream_stats stats = RF_INIT(rf_stream_stats);
        rf_status status = rf_stream_get_stats(self->stream, &stats);
        double now = cli_now();
        if (stats.ready_rays == 0 || stats.ready_rays != previous.ready_rays ||
            stats.read_bytes != previous.read_bytes)
            moved_at = now;
        *ready_rays = stats.ready_rays;
        if (status || *ready_rays == UINT64_MAX || now - moved_at > SETTLED_SECONDS ||
            now > deadline)
            return status;
        previous = stats;
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
}

/* A full ring is no slower than the sustained rate, so rounds of this length fit in `seconds`. */
static uint64_t longest_round(const measurement *result, double seconds) {
    double affordable = (double)result->sustained_batches * seconds / result->sustained_seconds;
    return (uint64_t)fmin(ceil(affordable / MAX_ROUNDS), MAX_ROUND_BATCHES);
}

static int compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_doubles);
    return count ? (values[(count - 1) / 2] + values[count / 2]) / 2 : NAN;
}

static rf_status measure_ring_full(const consumer *self, double seconds, measurement *result) {
    double per_batch[MAX_ROUNDS];
    uint32_t rounds = 0;
    uint64_t most_batches = longest_round(result, seconds);
    double end = cli_now() + seconds;
    do {
        uint64_t ready_rays = 0;
        double deadline = cli_now() + fmax(seconds, MIN_PATIENCE_SECONDS);
        rf_status status = wait_for_full_ring(self, deadline, &ready_rays);
        if (status)
            return status;
        /* With less than a batch ready, take one untimed: the next segments may be longer. */
        uint64_t batches = ready_rays / self->batch_rays;
        if (batches > most_batches)
            batches = most_batches;
        double start = cli_now();
        status = take_and_finish(self, batches ? batches : 1);
        if (status)
            return status;
        if (batches)
            per_batch[rounds++] = (cli_now() - start) / (double)batches;
    } while (rounds < MAX_ROUNDS && cli_now() < end);
    result->ring_full_rounds = rounds;
    result->ring_full_seconds = median(per_batch, rounds);
    return RF_OK;
}

int measure_stream(rf_store *store, const rf_stream_options *options, uint32_t batch_rays,
                   double seconds, measurement *result) {
    *result = (measurement){
        .batch_rays = batch_rays, .stats = RF_INIT(rf_stream_stats), .plan = RF_INIT(rf_plan)};
    consumer self = {
        .device = options->device, .batch = RF_INIT(rf_batch), .batch_rays = batch_rays};
    /* The batch comes first, so that starting CUDA is not counted against the stream. */
    bool failed =
        cli_check(rf_batch_alloc(self.device, batch_rays, RF_FIELDS_BASIC, &self.batch)) ||
        cli_check(measure_first_batch(&self, store, options, result)) ||
        cli_check(measure_sustained(&self, seconds, result)) ||
        cli_check(measure_ring_full(&self, seconds, result)) ||
        cli_check(rf_stream_get_plan(self.stream, &result->plan));
    rf_stream_close(self.stream);
    rf_batch_free(self.device, &self.batch);
    return failed ? CLI_FAILED : CLI_OK;
}
