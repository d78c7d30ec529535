#include "stream/prefetch/uploads.h"

#include "base/error.h"

void rf_uploads_clear(rf_uploads *uploads) {
    uploads->count = 0;
    uploads->staged_bytes = 0;
}

uint8_t *rf_uploads_add(rf_uploads *uploads, uint8_t *to, size_t bytes) {
    uint8_t *staged = uploads->staging + uploads->staged_bytes;
    const uint32_t last = uploads->count - 1;
    if (uploads->count && uploads->copies[last].to + uploads->copies[last].bytes == to) {
        uploads->copies[last].bytes += bytes;
    } else if (bytes) {
        uploads->copies[uploads->count].to = to;
        uploads->copies[uploads->count++].bytes = bytes;
    }
    uploads->staged_bytes += bytes;
    return staged;
}

rf_status rf_uploads_send(const rf_uploads *uploads, const rf_backend *backend, void *queue) {
    const uint8_t *from = uploads->staging;
    for (uint32_t i = 0; i < uploads->count; from += uploads->copies[i++].bytes)
        RF_TRY(backend->copy(uploads->copies[i].to, from, uploads->copies[i].bytes, queue));
    return RF_OK;
}
