/* A stream's one allocation on the device, and the events that order work on it. */
#ifndef RF_STREAM_PREFETCH_RING_H
#define RF_STREAM_PREFETCH_RING_H

#include "devices/device.h"

typedef struct rf_ring {
    rf_target target;
    rf_device_camera *cameras; /* the start of the allocation */
    uint8_t *items;            /* after the cameras */
    uint32_t room;             /* in items; a restored order may use fewer */
    void *upload_queue;
    void *drawn;    /* an event after the latest kernel */
    void *released; /* an event after the last kernel on items that may now be overwritten */
} rf_ring;

/* Both need the target to be set and current. Close is needed even if open fails. */
rf_status rf_ring_open(rf_ring *ring, uint32_t camera_count, uint32_t items, size_t item_bytes);
void rf_ring_close(rf_ring *ring);

/* Allocates a larger ring with the same views, queue and events. `ring` stays usable. */
rf_status rf_ring_enlarge(const rf_ring *ring, uint32_t camera_count, uint32_t items,
                          size_t item_bytes, rf_ring *larger);

/* Goes over to that one, once the kernels are done. No upload may be under way. */
void rf_ring_replace(rf_ring *ring, const rf_ring *larger);

#endif
