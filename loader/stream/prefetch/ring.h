/* A stream's one allocation on the device, and the queue and events that order work on it. */
#ifndef RF_STREAM_PREFETCH_RING_H
#define RF_STREAM_PREFETCH_RING_H

#include "devices/device.h"

typedef struct rf_ring {
    rf_target target;
    rf_device_camera *cameras; /* the start of the allocation */
    uint8_t *area;             /* after the cameras: the items, and then compressed tiles */
    /* The workers share it. A second queue would decode a fifth faster, but CUDA takes 2 MiB for it
     * that no budget covers. */
    void *fill_queue;
    void *drawn;    /* an event after the consumer's latest kernel */
    void *released; /* an event after the last kernel on items that may now be overwritten */
} rf_ring;

/* Both need the target to be set and current. Close is needed even if open fails. */
rf_status rf_ring_open(rf_ring *ring, uint32_t camera_count, size_t area_bytes);
void rf_ring_close(rf_ring *ring);

/* Allocates a larger ring with the same cameras, queue and events. `ring` stays usable. */
rf_status rf_ring_enlarge(const rf_ring *ring, uint32_t camera_count, size_t area_bytes,
                          rf_ring *larger);

/* Switches to the larger ring, once the kernels are done. No worker may be filling it. */
void rf_ring_replace(rf_ring *ring, const rf_ring *larger);

#endif
