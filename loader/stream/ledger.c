#include "stream/ledger.h"

#include "base/host.h"

#define LONGEST_WAIT_SECONDS 1e9

/* A worker that wakes late may make up for this much. */
#define CATCH_UP_SECONDS 0.002

static double seconds_for_one(uint64_t per_second) {
    return per_second ? 1 / (double)per_second : 0;
}

void rf_ledger_init(rf_ledger *ledger, uint32_t worker_count, const rf_stream_options *options) {
    *ledger = (rf_ledger){.lock = PTHREAD_MUTEX_INITIALIZER,
                          .worker_count = worker_count,
                          .seconds_per_read = seconds_for_one(options->max_reads_per_second),
                          .seconds_per_byte = seconds_for_one(options->max_read_bytes_per_second)};
    pthread_condattr_t steady;
    (void)pthread_condattr_init(&steady);
    (void)pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    (void)pthread_cond_init(&ledger->room, &steady);
    (void)pthread_cond_init(&ledger->progress, &steady);
    (void)pthread_condattr_destroy(&steady);
}

/* False once the time, by rf_seconds, has come. */
static bool wait_until(rf_ledger *ledger, pthread_cond_t *condition, double time) {
    const struct timespec deadline = {(time_t)time, (long)((time - floor(time)) * 1e9)};
    return pthread_cond_timedwait(condition, &ledger->lock, &deadline) == 0;
}

void rf_ledger_reset(rf_ledger *ledger, rf_feed *feed) {
    ledger->feed = feed;
    ledger->limit = feed->position + feed->capacity;
    ledger->filled = feed->position;
    ledger->awaited = UINT64_MAX;
    for (uint32_t worker = 0; worker < ledger->worker_count; worker++)
        ledger->owed[worker] = RF_NOTHING_OWED;
    ledger->failure.status = RF_OK;
    ledger->stopped = false;
}

void rf_ledger_stop(rf_ledger *ledger, rf_status status) {
    (void)pthread_mutex_lock(&ledger->lock);
    rf_failure_keep(&ledger->failure, status);
    ledger->stopped = true;
    (void)pthread_cond_broadcast(&ledger->room);
    (void)pthread_cond_broadcast(&ledger->progress);
    (void)pthread_mutex_unlock(&ledger->lock);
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
    rf_extent extents[RF_UNIT_EXTENTS];
    const uint32_t count = rf_unit_extents(selection, visit->level, visit->unit, extents);
    size_t bytes = used_bytes(job);
    for (uint32_t i = 0; i < count; i++)
        bytes += rf_read_of(reader, extents[i], NULL).bytes;
    if (job->items + visit->count > job->most_items || job->visit_count == RF_JOB_READS ||
        job->read_count + count > RF_JOB_READS || bytes > job->buffer_bytes)
        return false;

    rf_job_visit *added = &job->visits[job->visit_count++];
    added->visit = *visit;
    for (uint32_t i = 0; i < count; i++)
        added->bytes[i] = add_extent(job, reader, extents[i]);
    added->reads_end = job->read_count;
    job->items += visit->count;
    return true;
}

/* A visit is cut short only where it must be, as each piece costs a decode. */
static void fill_job(rf_ledger *ledger, const rf_reader *reader, rf_job *job) {
    rf_feed *feed = ledger->feed;
    const uint64_t end = RF_MIN(ledger->limit, rf_round_up(feed->position + 1, feed->capacity));
    job->begin = feed->position;
    job->items = job->visit_count = job->read_count = 0;
    while (feed->position < end) {
        rf_visit visit = feed->peek(feed);
        visit.count = (uint32_t)RF_MIN(RF_MIN(visit.count, job->most_items), end - feed->position);
        if (!add_visit(job, feed->selection, reader, &visit))
            break;
        feed->advance(feed, visit.count);
        feed->position += visit.count;
    }
    const size_t used = used_bytes(job);
    ledger->read_bytes += used;
    ledger->read_count += job->read_count;
    ledger->next_claim_at =
        fmax(ledger->next_claim_at, rf_seconds() - CATCH_UP_SECONDS) +
        fmax(job->read_count * ledger->seconds_per_read, (double)used * ledger->seconds_per_byte);
}

static bool await_turn(rf_ledger *ledger, bool wait) {
    while (!ledger->stopped) {
        const bool has_room = ledger->feed->position < ledger->limit;
        if (has_room && rf_seconds() >= ledger->next_claim_at)
            return true;
        if (!wait)
            break;
        if (has_room)
            (void)wait_until(ledger, &ledger->room, ledger->next_claim_at);
        else
            (void)pthread_cond_wait(&ledger->room, &ledger->lock);
    }
    return false;
}

bool rf_ledger_claim(rf_ledger *ledger, uint32_t worker, const rf_reader *reader, bool wait,
                     rf_job *job) {
    (void)pthread_mutex_lock(&ledger->lock);
    const bool claimed = await_turn(ledger, wait);
    if (claimed) {
        fill_job(ledger, reader, job);
        ledger->owed[worker] = RF_MIN(ledger->owed[worker], job->begin);
    }
    (void)pthread_mutex_unlock(&ledger->lock);
    return claimed;
}

void rf_ledger_deliver(rf_ledger *ledger, uint32_t worker, uint64_t still_owed) {
    (void)pthread_mutex_lock(&ledger->lock);
    ledger->owed[worker] = still_owed;
    uint64_t filled = ledger->feed->position;
    for (uint32_t other = 0; other < ledger->worker_count; other++)
        filled = RF_MIN(filled, ledger->owed[other]);
    ledger->filled = ledger->feed->once && filled == ledger->limit ? UINT64_MAX : filled;
    if (ledger->filled >= ledger->awaited)
        (void)pthread_cond_signal(&ledger->progress);
    (void)pthread_mutex_unlock(&ledger->lock);
}

rf_status rf_ledger_await_for(rf_ledger *ledger, uint64_t end, double seconds) {
    (void)pthread_mutex_lock(&ledger->lock);
    if (ledger->filled < end && !ledger->stopped) {
        const double started = rf_seconds(), last = started + fmin(seconds, LONGEST_WAIT_SECONDS);
        ledger->awaited = end;
        while (ledger->filled < end && !ledger->stopped &&
               wait_until(ledger, &ledger->progress, last))
            continue;
        ledger->awaited = UINT64_MAX;
        ledger->stall_count += ledger->filled >= end;
        ledger->stall_seconds += rf_seconds() - started;
    }
    const rf_status status = rf_failure_report(&ledger->failure);
    (void)pthread_mutex_unlock(&ledger->lock);
    return status;
}

rf_status rf_ledger_await(rf_ledger *ledger, uint64_t end) {
    return rf_ledger_await_for(ledger, end, INFINITY);
}

void rf_ledger_release(rf_ledger *ledger, uint64_t end) {
    (void)pthread_mutex_lock(&ledger->lock);
    ledger->limit = end + ledger->feed->capacity;
    (void)pthread_cond_broadcast(&ledger->room);
    (void)pthread_mutex_unlock(&ledger->lock);
}

uint64_t rf_ledger_report(rf_ledger *ledger, rf_stream_stats *stats) {
    (void)pthread_mutex_lock(&ledger->lock);
    stats->read_bytes = ledger->read_bytes;
    stats->read_count = ledger->read_count;
    stats->stall_count = ledger->stall_count;
    stats->stall_seconds = ledger->stall_seconds;
    const uint64_t filled = ledger->stopped ? 0 : ledger->filled;
    (void)pthread_mutex_unlock(&ledger->lock);
    return filled;
}
