#include "stream/ledger.h"

#include "base/host.h"

void rf_ledger_init(rf_ledger *ledger, uint32_t worker_count) {
    *ledger = (rf_ledger){.lock = PTHREAD_MUTEX_INITIALIZER,
                          .room = PTHREAD_COND_INITIALIZER,
                          .progress = PTHREAD_COND_INITIALIZER,
                          .worker_count = worker_count};
}

void rf_ledger_reset(rf_ledger *ledger, const rf_order *order, uint64_t position) {
    /* A resident share is the records of epoch 0, whichever epoch is drawn from them. */
    const uint64_t begin = order->resident ? 0 : rf_segment_at(order, position).begin;
    ledger->order = order;
    ledger->cursor = rf_cursor_at(order, begin);
    ledger->limit = begin + rf_ring_records(order);
    ledger->filled = begin;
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

/* A visit is cut short only by the limit or the end of the ring, as each piece costs a decode. */
static void fill_job(rf_ledger *ledger, const rf_reader *reader, rf_job *job) {
    rf_cursor *cursor = &ledger->cursor;
    const uint32_t capacity = rf_ring_records(ledger->order);
    const uint64_t end = RF_MIN(ledger->limit, rf_round_up(cursor->position + 1, capacity));
    size_t used = 0;
    job->begin = cursor->position;
    job->records = job->visit_count = 0;
    while (cursor->position < end && job->visit_count < RF_JOB_VISITS) {
        rf_visit visit = cursor->visit;
        visit.count = (uint32_t)RF_MIN(visit.count, end - cursor->position);
        const rf_extent extent = rf_unit_extent(ledger->order->selection, visit.level, visit.unit);
        const rf_read read = rf_read_of(reader, extent, job->buffer + used);
        if (job->records + visit.count > RF_JOB_RECORDS || used + read.bytes > job->buffer_bytes)
            break;
        job->visits[job->visit_count] = visit;
        job->reads[job->visit_count++] = read;
        job->records += visit.count;
        used += read.bytes;
        rf_cursor_advance(ledger->order, cursor, visit.count);
    }
    ledger->read_bytes += used;
    ledger->read_count += job->visit_count;
}

bool rf_ledger_claim(rf_ledger *ledger, uint32_t worker, const rf_reader *reader, bool wait,
                     rf_job *job) {
    (void)pthread_mutex_lock(&ledger->lock);
    while (wait && !ledger->stopped && ledger->cursor.position >= ledger->limit)
        (void)pthread_cond_wait(&ledger->room, &ledger->lock);
    const bool claimed = !ledger->stopped && ledger->cursor.position < ledger->limit;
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
    uint64_t filled = ledger->cursor.position;
    for (uint32_t other = 0; other < ledger->worker_count; other++)
        filled = RF_MIN(filled, ledger->owed[other]);
    ledger->filled = ledger->order->resident && filled == ledger->limit ? UINT64_MAX : filled;
    if (ledger->filled >= ledger->awaited)
        (void)pthread_cond_signal(&ledger->progress);
    (void)pthread_mutex_unlock(&ledger->lock);
}

rf_status rf_ledger_await(rf_ledger *ledger, uint64_t end) {
    (void)pthread_mutex_lock(&ledger->lock);
    if (ledger->filled < end && !ledger->stopped) {
        const double started = rf_seconds();
        ledger->awaited = end;
        while (ledger->filled < end && !ledger->stopped)
            (void)pthread_cond_wait(&ledger->progress, &ledger->lock);
        ledger->awaited = UINT64_MAX;
        ledger->stall_count++;
        ledger->stall_seconds += rf_seconds() - started;
    }
    const rf_status status = rf_failure_report(&ledger->failure);
    (void)pthread_mutex_unlock(&ledger->lock);
    return status;
}

void rf_ledger_release(rf_ledger *ledger, uint64_t end) {
    (void)pthread_mutex_lock(&ledger->lock);
    ledger->limit = end + rf_ring_records(ledger->order);
    (void)pthread_cond_broadcast(&ledger->room);
    (void)pthread_mutex_unlock(&ledger->lock);
}

void rf_ledger_report(rf_ledger *ledger, rf_stream_stats *stats) {
    (void)pthread_mutex_lock(&ledger->lock);
    stats->read_bytes = ledger->read_bytes;
    stats->read_count = ledger->read_count;
    stats->stall_count = ledger->stall_count;
    stats->stall_seconds = ledger->stall_seconds;
    stats->ready_rays = ledger->stopped ? 0 : UINT64_MAX;
    if (!ledger->stopped && ledger->filled != UINT64_MAX) {
        const uint64_t ready = rf_segment_at(ledger->order, ledger->filled).begin;
        stats->ready_rays = ready - RF_MIN(ready, stats->position);
    }
    (void)pthread_mutex_unlock(&ledger->lock);
}
