#include "sweep/consumer.h"

#include <sys/param.h>

/* A resident ring never runs out, so this many rays count as ready. */
enum { RESIDENT_RAYS = 1 << 18 };

bool consumer_is_running(const consumer *self) {
    return !self->failed && !self->gave_up;
}

void consumer_check(consumer *self, rf_status status) {
    if (cli_check(status))
        self->failed = true;
}

uint64_t consumer_segment_count(const consumer *self) {
    return self->plan.resident ? 1 : (self->plan.epoch_rays - 1) / self->plan.segment_rays + 1;
}

uint64_t consumer_segment_begin(const consumer *self, uint64_t segment) {
    uint64_t rays = self->plan.epoch_rays, count = consumer_segment_count(self);
    return rays / count * segment + MIN(rays % count, segment);
}

void consumer_seek(consumer *self, uint64_t position) {
    if (!consumer_is_running(self))
        return;
    consumer_check(self, rf_stream_seek(self->stream, position));
    self->position = position;
}

uint64_t consumer_await(consumer *self, uint64_t rays) {
    uint64_t ready = 0;
    double start = cli_now(), patience = self->asked->patience;
    if (!consumer_is_running(self))
        return 0;
    consumer_check(self, rf_stream_wait(self->stream, rays, patience, &ready));
    if (!self->failed && ready < rays && cli_now() - start >= patience) {
        cli_warn("at a budget of %s, a segment took over %g s; raise --patience to wait for it",
                 cli_format_bytes(self->plan.budget_bytes).text, patience);
        self->gave_up = true;
    }
    return ready;
}

void consumer_take(consumer *self) {
    if (!consumer_is_running(self))
        return;
    consumer_check(self, rf_stream_next(self->stream, self->batch_rays, &self->batch, NULL));
    self->position += self->batch_rays;
}

bool consumer_can_go_on(const consumer *self, uint64_t limit) {
    return consumer_is_running(self) && self->position + self->batch_rays <= limit;
}

void consumer_take_ready(consumer *self, uint64_t limit) {
    double asked_at = cli_now();
    uint64_t ready = consumer_await(self, self->batch_rays);
    if (ready == UINT64_MAX)
        ready = RESIDENT_RAYS;
    limit = MIN(limit, self->position + ready);
    do {
        consumer_take(self);
        double now = cli_now();
        waits_add(&self->waited, now - asked_at);
        asked_at = now;
    } while (consumer_can_go_on(self, limit));
}

double consumer_finish(consumer *self) {
    if (consumer_is_running(self))
        consumer_check(self, finish_batch(self->plan.device, &self->batch));
    return cli_now();
}

reading consumer_read(consumer *self) {
    rf_stream_stats stats = RF_INIT(rf_stream_stats);
    consumer_finish(self);
    if (consumer_is_running(self))
        consumer_check(self, rf_stream_get_stats(self->stream, &stats));
    return (reading){usage_now(), self->position, stats.read_bytes, stats.read_count};
}
