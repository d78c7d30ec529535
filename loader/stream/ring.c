#include "stream/ring.h"

#include "base/error.h"

rf_status rf_ring_open(rf_ring *ring, uint32_t view_count, uint32_t items, size_t item_bytes) {
    const rf_backend *backend = ring->target.backend;
    RF_TRY(backend->load_kernels());
    RF_TRY(backend->queue_create(&ring->upload_queue));
    RF_TRY(backend->event_create(&ring->drawn));
    RF_TRY(backend->event_create(&ring->released));
    RF_TRY(
        backend->alloc(view_count * sizeof(rf_view) + items * item_bytes, (void **)&ring->views));
    ring->items = (uint8_t *)(ring->views + view_count);
    ring->room = items;
    return RF_OK;
}

void rf_ring_close(rf_ring *ring) {
    const rf_backend *backend = ring->target.backend;
    (void)backend->event_finish(ring->drawn);
    if (ring->views)
        backend->free(ring->views);
    backend->event_destroy(ring->released);
    backend->event_destroy(ring->drawn);
    backend->queue_destroy(ring->upload_queue);
    *ring = (rf_ring){.target = ring->target};
}
