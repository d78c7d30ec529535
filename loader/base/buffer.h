/* A growing run of bytes. All zeros is an empty one. */
#ifndef RF_BASE_BUFFER_H
#define RF_BASE_BUFFER_H

#include "rayfeed.h"

typedef struct rf_buffer {
    uint8_t *data;
    size_t length, capacity;
} rf_buffer;

/* Makes room for `extra` bytes past the length. */
rf_status rf_buffer_reserve(rf_buffer *buffer, size_t extra);
rf_status rf_buffer_append(rf_buffer *buffer, const void *data, size_t bytes);
void rf_buffer_free(rf_buffer *buffer);

#endif
