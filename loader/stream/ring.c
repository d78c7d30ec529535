#include "stream/ring.h"

#include "base/error.h"

static rf_status allocate(rf_ring *ring, uint32_t view_count, uint32_t items, size_t item_bytes) {
    const size_t bytes = view_count * sizeof(rf_view) + items * item_bytes;
    RF_TRY(ring->target.backend->alloc(bytes, (void **)&ring->views));
    ring->items = (uint8_t *)(ring->views + view_count);
    ring->room = items;
    return RF_OK;
}

static void deallocate(const rf_ring *ring) {
    (void)ring->target.backend->event_finish(ring->drawn);
    if (ring->views)
        ring->target.backend->free(ring->views);
}

rf_status rf_ring_open(rf_ring *ring, uint32_t view_count, uint32_t items, size_t item_bytes) {
    const rf_backend *backend = ring->target.backend;
    RF_TRY(backend->load_kernels());
    RF_TRY(backend->queue_create(&ring->upload_queue));
    RF_TRY(backend->event_create(&ring->drawn));
    RF_TRY(backend->event_create(&ring->released));
    return allocate(ring, view_count, items, item_bytes);
}

void rf_ring_close(rf_ring *ring) {
    const rf_backend *backend = ring->target.backend;
    deallocate(ring);
    backend->event_destroy(ring->released);
    backend->event_destroy(ring->drawn);
    backend->queue_destroy(ring->upload_queue);
    *ring = (rf_ring){.target = ring->target};
}

rf_status rf_ring_enlarge(const rf_ring *ring, uint32_t view_count, uint32_t items,
                          size_t item_bytes, rf_ring *larger) {
    const rf_backend *backend = ring->target.backend;
    *larger = *ring;
    RF_TRY(allocate(larger, view_count, items, item_bytes));
    rf_status status =
        backend->copy(larger->views, ring->views, view_count * sizeof(rf_view), ring->upload_queue);
    if (status == RF_OK)
        status = backend->queue_finish(ring->upload_queue);
    if (status != RF_OK)
        backend->free(larger->views);
    return status;
}

void rf_ring_replace(rf_ring *ring, const rf_ring *larger) {
    deallocate(ring);
    *ring = *larger;
}
