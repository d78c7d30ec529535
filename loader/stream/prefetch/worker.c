#include "stream/prefetch/worker.h"

#include <stdlib.h>

#include "base/host.h"
#include "store/page.h"

/* Enough for a job full of small reads, which is when a deep queue matters. */
#define MIN_BUFFER_BYTES ((size_t)384 << 10)

/* Any one unit fits, with a block to spare at each end of each extent. */
static size_t buffer_bytes(const rf_selection *selection) {
    const uint32_t planes = selection->store->planes;
    const size_t largest = RF_MAX(rf_tile_bound(planes), rf_page_bound(planes));
    const size_t extents = selection->patch_size > 1 ? RF_VISIT_SOURCES : 1;
    return RF_MAX(extents * (rf_round_up(largest, RF_PAGE_BYTES) + 2 * RF_PAGE_BYTES),
                  MIN_BUFFER_BYTES);
}

size_t rf_worker_staging_bytes(rf_item_shape item) {
    return 2 * item.bytes * item.most_in_job;
}

size_t rf_worker_bytes(const rf_selection *selection, rf_item_shape item) {
    return sizeof(rf_worker) + selection->kind->scratch_bytes +
           rf_coder_bytes(selection->store->planes) + 2 * buffer_bytes(selection) +
           rf_worker_staging_bytes(item);
}

rf_status rf_worker_open(rf_worker *worker, const rf_selection *selection, rf_item_shape item,
                         uint8_t *staging) {
    const rf_ring *ring = worker->ring;
    worker->item_bytes = item.bytes;
    RF_TRY(rf_coder_create(selection->store->planes, &worker->coder));
    worker->scratch = malloc(RF_MAX(selection->kind->scratch_bytes, 1));
    if (!worker->scratch)
        return RF_OUT_OF_MEMORY("decoding");
    for (size_t i = 0; i < 2; i++) {
        worker->staging[i] = staging + i * rf_worker_staging_bytes(item) / 2;
        worker->jobs[i].most_items = item.most_in_job;
        worker->jobs[i].buffer_bytes = buffer_bytes(selection);
        worker->jobs[i].buffer = rf_pages_alloc(buffer_bytes(selection));
        if (!worker->jobs[i].buffer)
            return RF_OUT_OF_MEMORY("read buffers");
        RF_TRY(ring->target.backend->event_create(&worker->uploaded[i]));
    }
    return RF_OK;
}

void rf_worker_close(rf_worker *worker) {
    rf_coder_free(worker->coder);
    free(worker->scratch);
    for (size_t i = 0; i < 2; i++) {
        rf_pages_free(worker->jobs[i].buffer, worker->jobs[i].buffer_bytes);
        worker->ring->target.backend->event_destroy(worker->uploaded[i]);
    }
}

/* Claims a job into `side` and starts its reads. */
static rf_status take_job(rf_worker *worker, int side, bool wait, bool *taken) {
    rf_job *job = &worker->jobs[side];
    *taken = rf_ring_state_claim(worker->state, worker->index, &worker->reader, wait, job);
    return *taken ? rf_reader_start(&worker->reader, job->reads, job->read_count) : RF_OK;
}

static rf_status decode_job(rf_worker *worker, int side) {
    rf_job *job = &worker->jobs[side];
    const rf_feed *feed = worker->state->feed;
    uint8_t *items = worker->staging[side];
    rf_read *read = job->reads;
    for (const rf_job_visit *next = job->visits; next < job->visits + job->visit_count; next++) {
        for (; read < job->reads + next->reads_end; read++)
            RF_TRY(rf_reader_finish(&worker->reader, read));
        const rf_decoding work = {&next->visit,  next->sources,   next->source_count,
                                  worker->coder, worker->scratch, items};
        RF_TRY(feed->selection->kind->decode(feed, &work));
        items += next->visit.count * worker->item_bytes;
    }
    return RF_OK;
}

static rf_status start_upload(rf_worker *worker, int side) {
    const rf_job *job = &worker->jobs[side];
    const rf_ring *ring = worker->ring;
    const rf_backend *backend = ring->target.backend;
    const size_t slot = job->begin % worker->state->feed->capacity;
    RF_TRY(backend->queue_wait(ring->upload_queue, ring->released));
    RF_TRY(backend->copy(ring->items + slot * worker->item_bytes, worker->staging[side],
                         job->items * worker->item_bytes, ring->upload_queue));
    return backend->event_record(worker->uploaded[side], ring->upload_queue);
}

static rf_status finish_upload(rf_worker *worker, int side, uint64_t still_owed) {
    RF_TRY(worker->ring->target.backend->event_finish(worker->uploaded[side]));
    rf_ring_state_deliver(worker->state, worker->index, still_owed);
    return RF_OK;
}

/* Works from the job in side 0 until there is no further one to claim. */
static rf_status work_while_there_is_room(rf_worker *worker) {
    for (int side = 0;; side = !side) {
        bool more;
        RF_TRY(take_job(worker, !side, false, &more));
        RF_TRY(decode_job(worker, side));
        RF_TRY(start_upload(worker, side));
        RF_TRY(finish_upload(worker, !side, worker->jobs[side].begin));
        if (!more)
            return finish_upload(worker, side, RF_NOTHING_OWED);
    }
}

static rf_status work(rf_worker *worker) {
    const rf_target *target = &worker->ring->target;
    RF_TRY(target->backend->adopt_thread(target->ordinal));
    for (;;) {
        bool taken;
        RF_TRY(take_job(worker, 0, true, &taken));
        if (!taken)
            return RF_OK;
        RF_TRY(work_while_there_is_room(worker));
    }
}

static void *run(void *argument) {
    rf_worker *worker = argument;
    (void)pthread_setname_np(pthread_self(), "rayfeed");
    const rf_status status = work(worker);
    if (status != RF_OK)
        rf_ring_state_stop(worker->state, status);
    rf_reader_close(&worker->reader);
    return NULL;
}

rf_status rf_worker_start(rf_worker *worker) {
    const rf_status status = rf_thread_start(&worker->thread, run, worker);
    worker->running = status == RF_OK;
    if (!worker->running)
        rf_reader_close(&worker->reader);
    return status;
}

void rf_worker_join(rf_worker *worker) {
    if (worker->running)
        (void)pthread_join(worker->thread, NULL);
    worker->running = false;
}
