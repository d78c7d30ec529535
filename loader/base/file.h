/* Whole reads and writes at an offset. `path` is for messages. */
#ifndef RF_BASE_FILE_H
#define RF_BASE_FILE_H

#include <stdbool.h>

#include "rayfeed.h"

typedef struct rf_file_extent {
    uint64_t offset;
    uint32_t bytes;
} rf_file_extent;

rf_status rf_file_read(int fd, const char *path, void *data, size_t bytes, uint64_t offset);
rf_status rf_file_write(int fd, const char *path, const void *data, size_t bytes, uint64_t offset);

/* The failure for a read that gave the errno value `number`, or for 0 met the end of the file. */
rf_status rf_file_read_failed(const char *path, uint64_t offset, int number);

/* Whether `path` names the file that is open as `fd`. */
bool rf_file_is_at(int fd, const char *path);

#endif
