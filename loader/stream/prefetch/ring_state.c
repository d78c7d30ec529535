#include "stream/prefetch/ring_state.h"

#include "base/host.h"

#define LONGEST_WAIT_SECONDS 1e9

/* Under a limit on reading, a worker that wakes late may catch up by this much time. */
#define CATCH_UP_SECONDS 0.002

/* A long job may finish too late for a fast consumer. So long jobs begin only after the consumer
 * has gone round the ring this many times without a stall. */
#define RINGS_BEFORE_LONG_JOBS 16

/* A consumer may take several views in a burst. A refill waits this long for the burst to end. */
#define BURST_SECONDS 0.001

/* Two workers keep a device busy: while one's job runs, the other's is queued behind it. */
#define WORKERS_THAT_FEED_A_DEVICE 2

static double seconds_for_one(uint64_t per_second) {
    return per_second ? 1 / (double)per_second : 0;
}

void rf_ring_state_init(rf_ring_state *state, uint32_t worker_count,
                        const rf_stream_options *options) {
    *state =
        (rf_ring_state){.lock = PTHREAD_MUTEX_INITIALIZER,
                        .worker_count = worker_count,
                        .seconds_per_read = seconds_for_one(options->max_reads_per_second),
                        .seconds_per_byte = seconds_for_one(options->max_read_bytes_per_second)};
    pthread_condattr_t steady;
    (void)pthread_condattr_init(&steady);
    (void)pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    (void)pthread_cond_init(&state->room, &steady);
    (void)pthread_cond_init(&state->progress, &steady);
    (void)pthread_condattr_destroy(&steady);
}

/* False once the time, by rf_seconds, has come. */
static bool wait_until(rf_ring_state *state, pthread_cond_t *condition, double time) {
    const struct timespec deadline = {(time_t)time, (long)((time - floor(time)) * 1e9)};
    return pthread_cond_timedwait(condition, &state->lock, &deadline) == 0;
}

void rf_ring_state_reset(rf_ring_state *state, rf_feed *feed, const rf_window_plan *spare,
                         uint8_t *area) {
    /* The window may hold the tile that failed, as a level is checked only when it is decoded. */
    if (state->failure.status != RF_OK)
        rf_window_forget(&state->window);
    rf_window_restart(&state->window, spare, area, state->done, feed->position);
    rf_layer_window_restart(&state->layer_window, feed->position);
    state->feed = feed;
    state->limit = state->limit_at_stall = feed->position + feed->capacity;
    state->done = (rf_progress){.items = feed->position};
    state->blocked = state->refilling = false;
    state->awaited = UINT64_MAX;
    for (uint32_t worker = 0; worker < state->worker_count; worker++) {
        state->owed[worker] = RF_NOTHING_OWED;
        state->layers_owed[worker] = UINT64_MAX;
    }
    state->failure.status = RF_OK;
    state->stopped = false;
}

void rf_ring_state_stop(rf_ring_state *state, rf_status status) {
    (void)pthread_mutex_lock(&state->lock);
    rf_failure_keep(&state->failure, status);
    state->stopped = true;
    (void)pthread_cond_broadcast(&state->room);
    (void)pthread_cond_broadcast(&state->progress);
    (void)pthread_mutex_unlock(&state->lock);
}

static void count_reads(rf_ring_state *state, const rf_job *job) {
    const size_t bytes = rf_job_read_bytes(job);
    state->read_bytes += bytes;
    state->read_count += job->read_count;
    state->next_claim_at =
        fmax(state->next_claim_at, rf_seconds() - CATCH_UP_SECONDS) +
        fmax(job->read_count * state->seconds_per_read, (double)bytes * state->seconds_per_byte);
}

/* Whether to use long jobs. They may leave half of the ring empty, so the other half must hold a
 * view. */
static bool is_well_ahead(const rf_ring_state *state) {
    const rf_feed *feed = state->feed;
    return rf_takes_long_jobs(feed->selection) &&
           feed->selection->most_image_tiles <= feed->capacity / 2 &&
           state->limit - state->limit_at_stall >=
               (uint64_t)RINGS_BEFORE_LONG_JOBS * feed->capacity;
}

static bool ring_has_work(const rf_ring_state *state) {
    return state->feed->position < state->limit && !state->blocked &&
           (state->refilling || !is_well_ahead(state));
}

/* A job for the layer window would hold up the delivery of one for the ring, so only a worker that
 * `is_idle` takes one. */
static bool layers_have_work(const rf_ring_state *state, bool is_idle) {
    return is_idle && rf_layer_window_has_work(&state->layer_window, state->done.items);
}

static bool has_work(const rf_ring_state *state, bool is_idle) {
    return ring_has_work(state) || layers_have_work(state, is_idle);
}

/* The ring comes first, unless a further job for it would only wait for the device. */
static bool layers_come_first(const rf_ring_state *state, bool is_idle) {
    return layers_have_work(state, is_idle) &&
           (!ring_has_work(state) || state->awaiting_device >= WORKERS_THAT_FEED_A_DEVICE);
}

static void consider_refilling(rf_ring_state *state) {
    const rf_feed *feed = state->feed;
    const uint32_t room_for_long_job = RF_MIN((feed->capacity + 1) / 2, RF_JOB_SOURCES);
    if (state->refilling || !is_well_ahead(state) ||
        state->limit - feed->position < room_for_long_job)
        return;
    state->refilling = true;
    state->next_claim_at = fmax(state->next_claim_at, rf_seconds() + BURST_SECONDS);
}

static bool await_turn(rf_ring_state *state, bool wait) {
    while (!state->stopped) {
        if (has_work(state, wait) && rf_seconds() >= state->next_claim_at)
            return true;
        if (!wait)
            break;
        if (has_work(state, true))
            (void)wait_until(state, &state->room, state->next_claim_at);
        else
            (void)pthread_cond_wait(&state->room, &state->lock);
    }
    return false;
}

/* Workers are woken one at a time, each by the one before, so that a little room wakes only a few.
 */
static void wake_a_worker(rf_ring_state *state) {
    if (has_work(state, true))
        (void)pthread_cond_signal(&state->room);
}

static bool claim_items(rf_ring_state *state, uint32_t worker, const rf_reader *reader,
                        rf_job *job) {
    job->may_be_long = is_well_ahead(state);
    rf_job_fill(job, state->feed, state->limit, (rf_windows){&state->window, &state->layer_window},
                state->done, reader);
    state->blocked = job->visit_count == 0;
    if (state->blocked)
        return false;
    state->refilling &= state->feed->position < state->limit;
    if (job->begin.items < state->owed[worker].items)
        state->owed[worker] = job->begin;
    return true;
}

static void owe_layers(rf_ring_state *state, uint32_t worker, uint64_t first_offset) {
    state->layers_owed[worker] = first_offset;
    for (uint32_t other = 0; other < state->worker_count; other++)
        first_offset = RF_MIN(first_offset, state->layers_owed[other]);
    state->layer_window.first_owed = first_offset;
}

static void claim_layers(rf_ring_state *state, uint32_t worker, const rf_reader *reader,
                         rf_job *job) {
    owe_layers(state, worker, rf_layer_window_next_offset(&state->layer_window));
    rf_job_fill_with_layers(job, state->feed->selection, &state->layer_window, state->done, reader);
}

bool rf_ring_state_claim(rf_ring_state *state, uint32_t worker, const rf_reader *reader, bool wait,
                         rf_job *job) {
    bool claimed = false;
    (void)pthread_mutex_lock(&state->lock);
    while (!claimed && await_turn(state, wait)) {
        claimed = layers_come_first(state, wait);
        if (claimed)
            claim_layers(state, worker, reader, job);
        else
            claimed = claim_items(state, worker, reader, job);
    }
    if (claimed) {
        count_reads(state, job);
        wake_a_worker(state);
    }
    (void)pthread_mutex_unlock(&state->lock);
    return claimed;
}

void rf_ring_state_deliver(rf_ring_state *state, uint32_t worker, rf_progress still_owed) {
    (void)pthread_mutex_lock(&state->lock);
    state->owed[worker] = still_owed;
    rf_progress done = {state->feed->position, state->window.use.inbox_bytes};
    for (uint32_t other = 0; other < state->worker_count; other++)
        if (state->owed[other].items < done.items)
            done = state->owed[other];
    if (state->feed->once && done.items == state->limit)
        done.items = UINT64_MAX;
    if (state->blocked && done.items > state->done.items) {
        state->blocked = false;
        wake_a_worker(state);
    }
    state->done = done;
    if (done.items >= state->awaited)
        (void)pthread_cond_signal(&state->progress);
    (void)pthread_mutex_unlock(&state->lock);
}

/* It wakes no one, since the worker goes on to claim a job. */
void rf_ring_state_deliver_layers(rf_ring_state *state, uint32_t worker) {
    (void)pthread_mutex_lock(&state->lock);
    owe_layers(state, worker, UINT64_MAX);
    state->blocked = false;
    (void)pthread_mutex_unlock(&state->lock);
}

rf_status rf_ring_state_await_for(rf_ring_state *state, uint64_t end, double seconds) {
    (void)pthread_mutex_lock(&state->lock);
    if (state->done.items < end && !state->stopped) {
        const double started = rf_seconds(), last = started + fmin(seconds, LONGEST_WAIT_SECONDS);
        state->awaited = end;
        state->limit_at_stall = state->limit;
        wake_a_worker(state);
        while (state->done.items < end && !state->stopped &&
               wait_until(state, &state->progress, last))
            continue;
        state->awaited = UINT64_MAX;
        state->stall_count += state->done.items >= end;
        state->stall_seconds += rf_seconds() - started;
    }
    const rf_status status = rf_failure_report(&state->failure);
    (void)pthread_mutex_unlock(&state->lock);
    return status;
}

rf_status rf_ring_state_await(rf_ring_state *state, uint64_t end) {
    return rf_ring_state_await_for(state, end, INFINITY);
}

void rf_ring_state_release(rf_ring_state *state, uint64_t end) {
    (void)pthread_mutex_lock(&state->lock);
    state->limit = end + state->feed->capacity;
    consider_refilling(state);
    wake_a_worker(state);
    (void)pthread_mutex_unlock(&state->lock);
}

void rf_ring_state_pause(rf_ring_state *state) {
    (void)pthread_mutex_lock(&state->lock);
}

void rf_ring_state_resume(rf_ring_state *state) {
    state->blocked = false;
    wake_a_worker(state);
    (void)pthread_mutex_unlock(&state->lock);
}

uint64_t rf_ring_state_report(rf_ring_state *state, rf_stream_stats *stats) {
    (void)pthread_mutex_lock(&state->lock);
    stats->read_bytes = state->read_bytes;
    stats->read_count = state->read_count;
    stats->stall_count = state->stall_count;
    stats->stall_seconds = state->stall_seconds;
    const uint64_t filled = state->stopped ? 0 : state->done.items;
    (void)pthread_mutex_unlock(&state->lock);
    return filled;
}
