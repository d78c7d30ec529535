/* A stream's one allocation on the device, and the events that order work on it. */
#ifndef RF_STREAM_RING_H
#define RF_STREAM_RING_H

#include "devices/device.h"
#include "geometry/camera.h"
#include "stream/selection.h"

typedef struct rf_ring {
    rf_target target;
    rf_record_layout layout;
    rf_view *views;    /* the start of the allocation */
    uint32_t *records; /* after the views */
    uint32_t room;     /* in records; a restored order may use fewer */
    void *upload_queue;
    void *drawn;    /* an event after the latest kernel */
    void *released; /* an event after the last kernel on records that may now be overwritten */
} rf_ring;

uint64_t rf_ring_bytes(const rf_selection *selection, const rf_record_layout *layout,
                       uint64_t records);

/* Both need the target to be current. Close is needed even if open fails. */
rf_status rf_ring_open(rf_ring *ring, const rf_selection *selection, const rf_world *world,
                       uint32_t records);
void rf_ring_close(rf_ring *ring);

#endif
