#include "base/buffer.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/portable.h"

rf_status rf_buffer_reserve(rf_buffer *buffer, size_t extra) {
    if (buffer->data && extra <= buffer->capacity - buffer->length)
        return RF_OK;
    const size_t capacity = RF_MAX(buffer->length + extra, buffer->capacity * 3 / 2 + 64);
    uint8_t *data = realloc(buffer->data, capacity);
    if (!data)
        return RF_OUT_OF_MEMORY("a buffer");
    buffer->data = data;
    buffer->capacity = capacity;
    return RF_OK;
}

rf_status rf_buffer_append(rf_buffer *buffer, const void *data, size_t bytes) {
    RF_TRY(rf_buffer_reserve(buffer, bytes));
    if (bytes)
        memcpy(buffer->data + buffer->length, data, bytes);
    buffer->length += bytes;
    return RF_OK;
}

void rf_buffer_free(rf_buffer *buffer) {
    free(buffer->data);
    *buffer = (rf_buffer){0};
}
