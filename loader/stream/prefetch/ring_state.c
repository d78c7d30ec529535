#include "stream/prefetch/ring_state.h"

#include "base/host.h"

#define LONGEST_WAIT_SECONDS 1e9

/* A worker that wakes late may make up for this much. */
#define CATCH_UP_SECONDS 0.002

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

void rf_ring_state_reset(rf_ring_state *state, rf_feed *feed) {
    state->feed = feed;
    state->limit = feed->position + feed->capacity;
    state->filled = feed->position;
    state->awaited = UINT64_MAX;
    for (uint32_t worker = 0; worker < state->worker_count; worker++)
        state->owed[worker] = RF_NOTHING_OWED;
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

static size_t used_bytes(const rf_job *job) {
    const rf_read *last = &job->reads[RF_MAX(job->read_count, 1) - 1];
    return job->read_count ? (size_t)(last->buffer - job->buffer) + last->bytes : 0;
}

/* Returns where the extent will be. Neighbouring tiles of a view or a patch share one read. */
static const uint8_t *add_extent(rf_job *job, const rf_reader *reader, rf_extent extent) {
    rf_read *read = &job->reads[RF_MAX(job->read_count, 1) - 1];
    if (job->read_count && read->offset + read->needed == extent.offset) {
        *read = rf_read_of(reader, (rf_extent){read->offset, read->needed + extent.bytes},
                           read->buffer);
    } else {
        read = &job->reads[job->read_count];
        *read = rf_read_of(reader, extent, job->buffer + used_bytes(job));
        job->read_count++;
    }
    return read->buffer + read->needed - extent.bytes;
}

/* False if the job may have no room for the visit. */
static bool add_visit(rf_job *job, const rf_selection *selection, const rf_reader *reader,
                      const rf_visit *visit) {
    rf_source sources[RF_VISIT_SOURCES];
    rf_extent extents[RF_VISIT_SOURCES];
    const uint32_t count =
        selection->kind->list_sources(selection, visit->level, visit->unit, sources);
    size_t bytes = used_bytes(job);
    for (uint32_t i = 0; i < count; i++) {
        extents[i] = (rf_extent){sources[i].offset, rf_source_bytes(&sources[i])};
        bytes += rf_read_of(reader, extents[i], NULL).bytes;
    }
    if (job->items + visit->count > job->most_items || job->visit_count == RF_JOB_READS ||
        job->read_count + count > RF_JOB_READS || bytes > job->buffer_bytes)
        return false;

    rf_job_visit *added = &job->visits[job->visit_count++];
    added->visit = *visit;
    added->source_count = count;
    for (uint32_t i = 0; i < count; i++) {
        added->sources[i] = sources[i];
        added->sources[i].bytes = add_extent(job, reader, extents[i]);
    }
    added->reads_end = job->read_count;
    job->items += visit->count;
    return true;
}

/* A visit is cut short only where it must be, as each piece costs a decode. */
static void fill_job(rf_ring_state *state, const rf_reader *reader, rf_job *job) {
    rf_feed *feed = state->feed;
    const uint64_t end = RF_MIN(state->limit, rf_round_up(feed->position + 1, feed->capacity));
    job->begin = feed->position;
    job->items = job->visit_count = job->read_count = 0;
    while (feed->position < end) {
        rf_visit visit = feed->selection->kind->peek(feed);
        visit.count = (uint32_t)RF_MIN(RF_MIN(visit.count, job->most_items), end - feed->position);
        if (!add_visit(job, feed->selection, reader, &visit))
            break;
        feed->selection->kind->advance(feed, visit.count);
        feed->position += visit.count;
    }
    const size_t used = used_bytes(job);
    state->read_bytes += used;
    state->read_count += job->read_count;
    state->next_claim_at =
        fmax(state->next_claim_at, rf_seconds() - CATCH_UP_SECONDS) +
        fmax(job->read_count * state->seconds_per_read, (double)used * state->seconds_per_byte);
}

static bool await_turn(rf_ring_state *state, bool wait) {
    while (!state->stopped) {
        const bool has_room = state->feed->position < state->limit;
        if (has_room && rf_seconds() >= state->next_claim_at)
            return true;
        if (!wait)
            break;
        if (has_room)
            (void)wait_until(state, &state->room, state->next_claim_at);
        else
            (void)pthread_cond_wait(&state->room, &state->lock);
    }
    return false;
}

bool rf_ring_state_claim(rf_ring_state *state, uint32_t worker, const rf_reader *reader, bool wait,
                         rf_job *job) {
    (void)pthread_mutex_lock(&state->lock);
    const bool claimed = await_turn(state, wait);
    if (claimed) {
        fill_job(state, reader, job);
        state->owed[worker] = RF_MIN(state->owed[worker], job->begin);
    }
    (void)pthread_mutex_unlock(&state->lock);
    return claimed;
}

void rf_ring_state_deliver(rf_ring_state *state, uint32_t worker, uint64_t still_owed) {
    (void)pthread_mutex_lock(&state->lock);
    state->owed[worker] = still_owed;
    uint64_t filled = state->feed->position;
    for (uint32_t other = 0; other < state->worker_count; other++)
        filled = RF_MIN(filled, state->owed[other]);
    state->filled = state->feed->once && filled == state->limit ? UINT64_MAX : filled;
    if (state->filled >= state->awaited)
        (void)pthread_cond_signal(&state->progress);
    (void)pthread_mutex_unlock(&state->lock);
}

rf_status rf_ring_state_await_for(rf_ring_state *state, uint64_t end, double seconds) {
    (void)pthread_mutex_lock(&state->lock);
    if (state->filled < end && !state->stopped) {
        const double started = rf_seconds(), last = started + fmin(seconds, LONGEST_WAIT_SECONDS);
        state->awaited = end;
        while (state->filled < end && !state->stopped && wait_until(state, &state->progress, last))
            continue;
        state->awaited = UINT64_MAX;
        state->stall_count += state->filled >= end;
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
    (void)pthread_cond_broadcast(&state->room);
    (void)pthread_mutex_unlock(&state->lock);
}

uint64_t rf_ring_state_report(rf_ring_state *state, rf_stream_stats *stats) {
    (void)pthread_mutex_lock(&state->lock);
    stats->read_bytes = state->read_bytes;
    stats->read_count = state->read_count;
    stats->stall_count = state->stall_count;
    stats->stall_seconds = state->stall_seconds;
    const uint64_t filled = state->stopped ? 0 : state->filled;
    (void)pthread_mutex_unlock(&state->lock);
    return filled;
}
