#include "stream/prefetch/prefetch.h"

#include <stdlib.h>

#include "base/host.h"

rf_status rf_prefetch_open(rf_prefetch *prefetch, const rf_blueprint *blueprint,
                           const rf_ring *ring) {
    const rf_selection *selection = &blueprint->selection;
    const rf_stream_options *options = &blueprint->options;
    const rf_item_shape item = blueprint->item;
    const uint32_t threads = blueprint->threads;
    prefetch->blueprint = blueprint;
    prefetch->ring = ring;
    prefetch->uring_required = options->io == RF_IO_URING;
    rf_ring_state_init(&prefetch->state, threads, options);
    RF_TRY(rf_window_open(&prefetch->state.window, selection->store, rf_keeps_tiles(blueprint),
                          blueprint->spare.host_bytes));
    RF_TRY(rf_layer_window_open(&prefetch->state.layer_window, &blueprint->order,
                                blueprint->layer_window_bytes));
    RF_TRY(rf_io_method_choose(selection->store, options, &prefetch->method));

    const size_t each = rf_worker_staging_bytes(selection, item);
    prefetch->staging_bytes = threads * each;
    prefetch->staging = rf_aligned_alloc(prefetch->staging_bytes);
    prefetch->workers = calloc(threads, sizeof *prefetch->workers);
    if (!prefetch->staging || !prefetch->workers)
        return RF_OUT_OF_MEMORY("the stream's buffers");
    prefetch->pinned = ring->target.backend->pin(prefetch->staging, prefetch->staging_bytes);

    while (prefetch->worker_count < threads) {
        rf_worker *worker = &prefetch->workers[prefetch->worker_count];
        worker->index = prefetch->worker_count++;
        worker->state = &prefetch->state;
        worker->ring = ring;
        RF_TRY(rf_worker_open(worker, selection, item, prefetch->staging + worker->index * each));
    }
    return RF_OK;
}

void rf_prefetch_stop(rf_prefetch *prefetch) {
    rf_ring_state_stop(&prefetch->state, RF_OK);
    for (uint32_t i = 0; i < prefetch->worker_count; i++)
        rf_worker_join(&prefetch->workers[i]);
    (void)prefetch->ring->target.backend->queue_finish(prefetch->ring->fill_queue);
}

void rf_prefetch_close(rf_prefetch *prefetch) {
    if (!prefetch->ring)
        return;
    rf_prefetch_stop(prefetch);
    for (uint32_t i = 0; i < prefetch->worker_count; i++)
        rf_worker_close(&prefetch->workers[i]);
    if (prefetch->pinned)
        prefetch->ring->target.backend->unpin(prefetch->staging);
    rf_aligned_free(prefetch->staging, prefetch->staging_bytes);
    free(prefetch->workers);
    rf_window_close(&prefetch->state.window);
    rf_layer_window_close(&prefetch->state.layer_window);
}

/* On old kernels each io_uring counts as locked memory, so a later one may fail where the first
 * did not. */
static rf_status open_reader(rf_prefetch *prefetch, rf_reader *reader) {
    const rf_store *store = prefetch->blueprint->selection.store;
    const rf_status status = rf_reader_open(reader, store, prefetch->method);
    if (status == RF_OK || prefetch->uring_required)
        return status;
    prefetch->method.uring = false;
    return rf_reader_open(reader, store, prefetch->method);
}

static rf_status start_workers(void *argument) {
    rf_prefetch *prefetch = argument;
    for (uint32_t i = 0; i < prefetch->worker_count; i++) {
        RF_TRY(open_reader(prefetch, &prefetch->workers[i].reader));
        RF_TRY(rf_worker_start(&prefetch->workers[i]));
    }
    return RF_OK;
}

rf_status rf_prefetch_start(rf_prefetch *prefetch, rf_feed *feed) {
    rf_ring_state_reset(&prefetch->state, feed, &prefetch->blueprint->spare, prefetch->ring->area);
    rf_status status = prefetch->ring->target.backend->event_finish(prefetch->ring->drawn);
    if (status == RF_OK)
        status = rf_call_on_new_thread(start_workers, prefetch);
    if (status != RF_OK)
        rf_ring_state_stop(&prefetch->state, status);
    return status;
}
