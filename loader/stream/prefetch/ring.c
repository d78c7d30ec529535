#include "stream/prefetch/ring.h"

#include "base/error.h"

static rf_status allocate(rf_ring *ring, uint32_t camera_count, size_t area_bytes) {
    const size_t bytes = camera_count * sizeof(rf_device_camera) + area_bytes;
    RF_TRY(ring->target.backend->alloc(bytes, (void **)&ring->cameras));
    ring->area = (uint8_t *)(ring->cameras + camera_count);
    return RF_OK;
}

static void deallocate(const rf_ring *ring) {
    (void)ring->target.backend->event_finish(ring->drawn);
    if (ring->cameras)
        ring->target.backend->free(ring->cameras);
}

rf_status rf_ring_open(rf_ring *ring, uint32_t camera_count, size_t area_bytes) {
    const rf_backend *backend = ring->target.backend;
    RF_TRY(backend->load_kernels());
    RF_TRY(backend->queue_create(&ring->fill_queue));
    RF_TRY(backend->event_create(&ring->drawn));
    RF_TRY(backend->event_create(&ring->released));
    return allocate(ring, camera_count, area_bytes);
}

void rf_ring_close(rf_ring *ring) {
    const rf_backend *backend = ring->target.backend;
    deallocate(ring);
    backend->event_destroy(ring->released);
    backend->event_destroy(ring->drawn);
    backend->queue_destroy(ring->fill_queue);
    *ring = (rf_ring){.target = ring->target};
}

rf_status rf_ring_enlarge(const rf_ring *ring, uint32_t camera_count, size_t area_bytes,
                          rf_ring *larger) {
    const rf_backend *backend = ring->target.backend;
    *larger = *ring;
    RF_TRY(allocate(larger, camera_count, area_bytes));
    rf_status status = backend->copy(larger->cameras, ring->cameras,
                                     camera_count * sizeof(rf_device_camera), ring->fill_queue);
    if (status == RF_OK)
        status = backend->queue_finish(ring->fill_queue);
    if (status != RF_OK)
        backend->free(larger->cameras);
    return status;
}

void rf_ring_replace(rf_ring *ring, const rf_ring *larger) {
    deallocate(ring);
    *ring = *larger;
}
