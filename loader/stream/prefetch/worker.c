#include "stream/prefetch/worker.h"

#include <stdlib.h>
#include <time.h>

#include "base/host.h"

/* Waiting for an event holds CUDA's lock much longer than finding it complete, so a worker first
 * sleeps for about as long as a long job takes on the device. */
static const struct timespec LONG_JOB_ON_DEVICE = {.tv_nsec = 600000};

size_t rf_worker_staging_bytes(const rf_selection *selection, rf_item_shape item) {
    const rf_job_limits limits = rf_job_limits_for(selection, item);
    return 2 * (limits.staged_bytes + limits.upload_bytes + limits.layer_bytes);
}

static uint32_t coder_planes(const rf_selection *selection) {
    return selection->store->planes | (selection->layers.count ? RF_SLAB_CODER_PLANES : 0);
}

static size_t layer_scratch_bytes(const rf_selection *selection, rf_item_shape item) {
    return item.layer_bytes ? selection->kind->layer_scratch_bytes(&selection->layers) : 0;
}

size_t rf_worker_bytes(const rf_selection *selection, rf_item_shape item) {
    return sizeof(rf_worker) + selection->kind->scratch_bytes +
           layer_scratch_bytes(selection, item) + rf_coder_bytes(coder_planes(selection)) +
           2 * rf_job_limits_for(selection, item).read_bytes +
           rf_worker_staging_bytes(selection, item);
}

rf_status rf_worker_open(rf_worker *worker, const rf_selection *selection, rf_item_shape item,
                         uint8_t *staging) {
    const rf_job_limits limits = rf_job_limits_for(selection, item);
    RF_TRY(rf_coder_create(coder_planes(selection), &worker->coder));
    worker->scratch = malloc(RF_MAX(selection->kind->scratch_bytes, 1));
    const size_t layer_bytes = layer_scratch_bytes(selection, item);
    worker->layer_scratch = malloc(RF_MAX(layer_bytes, 1));
    if (!worker->scratch || !worker->layer_scratch)
        return RF_OUT_OF_MEMORY("decoding");
    for (rf_worker_side *side = worker->sides; side < worker->sides + 2; side++) {
        side->items.staging = staging;
        side->parts.staging = staging + limits.staged_bytes;
        side->layers.staging = side->parts.staging + limits.upload_bytes;
        staging = side->layers.staging + limits.layer_bytes;
        side->job.limits = limits;
        side->job.buffer = rf_aligned_alloc(limits.read_bytes);
        if (!side->job.buffer)
            return RF_OUT_OF_MEMORY("read buffers");
        RF_TRY(worker->ring->target.backend->event_create(&side->finished));
    }
    return RF_OK;
}

void rf_worker_close(rf_worker *worker) {
    rf_coder_free(worker->coder);
    free(worker->scratch);
    free(worker->layer_scratch);
    for (rf_worker_side *side = worker->sides; side < worker->sides + 2; side++) {
        rf_aligned_free(side->job.buffer, side->job.limits.read_bytes);
        worker->ring->target.backend->event_destroy(side->finished);
    }
}

/* Claims a job and starts its reads. */
static rf_status take_job(rf_worker *worker, rf_job *job, bool wait, bool *taken) {
    *taken = rf_ring_state_claim(worker->state, worker->index, &worker->reader, wait, job);
    return *taken ? rf_reader_start(&worker->reader, job->reads, job->read_count) : RF_OK;
}

/* Nothing reaches the device unchecked. A device part is checked as it enters the window, even if
 * the host decodes it for now: a restore may hand it to the device. */
static rf_status fetch_source(const rf_store *store, const rf_source *source, const rf_fetch *fetch,
                              rf_uploads *parts) {
    if (fetch->kept_at)
        memcpy(fetch->kept_at, source->bytes, fetch->kept_bytes);
    const bool keeps_part = fetch->is_new && source->parts.device_bytes;
    if (!fetch->uploads && !keeps_part)
        return RF_OK;
    const uint8_t *part = source->bytes + source->parts.host_bytes;
    if (fetch->read_bytes)
        RF_TRY(rf_tile_check_device_part(store, source->id, part));
    if (fetch->uploads)
        memcpy(rf_uploads_add(parts, source->on_device, rf_padded_part_bytes(source->parts)), part,
               source->parts.device_bytes);
    return RF_OK;
}

/* Waits for the reads that a visit needs and the visits before it did not. */
static rf_status finish_reads(rf_worker *worker, rf_job *job, const rf_job_visit *next) {
    for (uint32_t i = next == job->visits ? 0 : next[-1].reads_end; i < next->reads_end; i++)
        RF_TRY(rf_reader_finish(&worker->reader, &job->reads[i]));
    return RF_OK;
}

/* The caller fills in where the visit's items go. */
static rf_decoding decoding_of(const rf_worker *worker, const rf_job *job,
                               const rf_job_visit *next) {
    return (rf_decoding){.visit = &next->visit,
                         .sources = &job->sources[next->first_source],
                         .source_count = next->source_count,
                         .coder = worker->coder,
                         .scratch = worker->scratch,
                         .layers = next->layers,
                         .layer_scratch = worker->layer_scratch};
}

static rf_status decode_job(rf_worker *worker, rf_worker_side *side) {
    rf_job *job = &side->job;
    const rf_feed *feed = worker->state->feed;
    const size_t pitch = rf_item_pitch(job->limits.item),
                 layer_pitch = job->limits.item.layer_bytes;
    uint8_t *layers = worker->ring->area + feed->capacity * pitch;
    uint64_t item = job->begin.items;
    rf_uploads_clear(&side->items);
    rf_uploads_clear(&side->parts);
    rf_uploads_clear(&side->layers);
    for (uint32_t i = 0; i < RF_JOB_LAUNCHES; i++)
        worker->launches[i].count = 0;
    for (const rf_job_visit *next = job->visits; next < job->visits + job->visit_count; next++) {
        RF_TRY(finish_reads(worker, job, next));
        for (uint32_t i = next->first_source; i < next->first_source + next->source_count; i++)
            RF_TRY(fetch_source(feed->selection->store, &job->sources[i], &job->fetches[i],
                                &side->parts));
        const size_t bytes = next->visit.count * pitch, skipped = next->first_staged_byte;
        rf_decoding work = decoding_of(worker, job, next);
        work.items = worker->ring->area + item % feed->capacity * pitch;
        work.staged = rf_uploads_add(&side->items, work.items + skipped, bytes - skipped);
        work.tasks = &worker->launches[next->first_source / RF_MOST_TILE_TASKS];
        work.staged_layers =
            rf_uploads_add(&side->layers, layers + item % feed->capacity * layer_pitch,
                           next->visit.count * layer_pitch);
        RF_TRY(feed->selection->kind->decode(feed, &work));
        item += next->visit.count;
    }
    return RF_OK;
}

static rf_status queue_job(rf_worker *worker, const rf_worker_side *side) {
    const rf_ring *ring = worker->ring;
    const rf_backend *backend = ring->target.backend;
    void *queue = ring->fill_queue;
    RF_TRY(rf_uploads_send(&side->parts, backend, queue));
    RF_TRY(backend->queue_wait(queue, ring->released));
    RF_TRY(rf_uploads_send(&side->items, backend, queue));
    RF_TRY(rf_uploads_send(&side->layers, backend, queue));
    for (uint32_t i = 0; i < RF_JOB_LAUNCHES; i++)
        if (worker->launches[i].count)
            RF_TRY(backend->decode(&worker->launches[i], queue));
    return backend->event_record(side->finished, queue);
}

static rf_status finish_job(rf_worker *worker, const rf_worker_side *side, rf_progress still_owed) {
    worker->state->awaiting_device++;
    const rf_status status = worker->ring->target.backend->event_finish(side->finished);
    worker->state->awaiting_device--;
    if (status == RF_OK)
        rf_ring_state_deliver(worker->state, worker->index, still_owed);
    return status;
}

/* Works from the job in the first side until there is no further one to claim. */
static rf_status work_while_there_is_room(rf_worker *worker) {
    for (uint64_t iteration = 0;; iteration++) {
        rf_worker_side *side = &worker->sides[iteration % 2],
                       *other = &worker->sides[!(iteration % 2)];
        bool more;
        RF_TRY(take_job(worker, &other->job, false, &more));
        RF_TRY(decode_job(worker, side));
        RF_TRY(queue_job(worker, side));
        if (iteration > 0)
            RF_TRY(finish_job(worker, other, side->job.begin));
        if (more)
            continue;
        if (side->job.source_count > RF_MOST_TILE_TASKS)
            (void)nanosleep(&LONG_JOB_ON_DEVICE, NULL);
        return finish_job(worker, side, RF_NOTHING_OWED);
    }
}

static rf_status keep_layers(rf_worker *worker, rf_job *job) {
    const rf_feed *feed = worker->state->feed;
    for (const rf_job_visit *next = job->visits; next < job->visits + job->visit_count; next++) {
        RF_TRY(finish_reads(worker, job, next));
        const rf_decoding work = decoding_of(worker, job, next);
        RF_TRY(feed->selection->kind->keep_layers(feed, &work));
    }
    rf_ring_state_deliver_layers(worker->state, worker->index);
    return RF_OK;
}

static rf_status work(rf_worker *worker) {
    const rf_target *target = &worker->ring->target;
    RF_TRY(target->backend->adopt_thread(target->ordinal));
    for (rf_job *job = &worker->sides[0].job;;) {
        bool taken;
        RF_TRY(take_job(worker, job, true, &taken));
        if (!taken)
            return RF_OK;
        RF_TRY(job->keeps_layers ? keep_layers(worker, job) : work_while_there_is_room(worker));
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
