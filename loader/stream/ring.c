#include "stream/ring.h"

#include <stdlib.h>

#include "base/error.h"

uint64_t rf_ring_bytes(const rf_selection *selection, const rf_record_layout *layout,
                       uint64_t records) {
    return selection->image_count * sizeof(rf_view) + records * layout->words * sizeof(uint32_t);
}

static rf_status upload_views(const rf_ring *ring, const rf_selection *selection,
                              const rf_world *world) {
    const rf_store *store = selection->store;
    const size_t bytes = selection->image_count * sizeof(rf_view);
    rf_view *views = malloc(bytes);
    if (!views)
        return RF_OUT_OF_MEMORY("the cameras");
    for (uint32_t image = 0; image < store->image_count; image++)
        if (selection->view_of_image[image] != RF_NOT_CHOSEN)
            views[selection->view_of_image[image]] = rf_store_view(store, image, world);
    const rf_status status =
        rf_device_copy(ring->target.id, ring->views, views, bytes, ring->upload_queue);
    free(views);
    return status;
}

rf_status rf_ring_open(rf_ring *ring, const rf_selection *selection, const rf_world *world,
                       uint32_t records) {
    const rf_backend *backend = ring->target.backend;
    RF_TRY(backend->load_kernels());
    RF_TRY(backend->queue_create(&ring->upload_queue));
    RF_TRY(backend->event_create(&ring->drawn));
    RF_TRY(backend->event_create(&ring->released));
    RF_TRY(backend->alloc(rf_ring_bytes(selection, &ring->layout, records), (void **)&ring->views));
    ring->records = (uint32_t *)(ring->views + selection->image_count);
    ring->room = records;
    return upload_views(ring, selection, world);
}

void rf_ring_close(rf_ring *ring) {
    const rf_backend *backend = ring->target.backend;
    (void)backend->event_finish(ring->drawn);
    if (ring->views)
        backend->free(ring->views);
    backend->event_destroy(ring->released);
    backend->event_destroy(ring->drawn);
    backend->queue_destroy(ring->upload_queue);
    *ring = (rf_ring){.target = ring->target, .layout = ring->layout};
}
