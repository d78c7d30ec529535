/* Copies to the device that are staged one after another. Those whose destinations adjoin become
 * one copy. */
#ifndef RF_STREAM_PREFETCH_UPLOADS_H
#define RF_STREAM_PREFETCH_UPLOADS_H

#include "devices/device.h"
#include "stream/prefetch/job.h"

typedef struct rf_uploads {
    uint8_t *staging;
    size_t staged_bytes;
    uint32_t count;
    struct {
        uint8_t *to;
        size_t bytes;
    } copies[RF_JOB_SOURCES];
} rf_uploads;

void rf_uploads_clear(rf_uploads *uploads);

/* Returns where to stage the bytes. The job's limits see to it that they fit. */
uint8_t *rf_uploads_add(rf_uploads *uploads, uint8_t *to, size_t bytes);

/* The staging memory is in use until the copies are done. */
rf_status rf_uploads_send(const rf_uploads *uploads, const rf_backend *backend, void *queue);

#endif
