/* The temporary file in which a store is written, and its rename to the final name. */
#ifndef RF_STORE_PARTIAL_H
#define RF_STORE_PARTIAL_H

#include <stdbool.h>

#include "rayfeed.h"

typedef struct rf_partial {
    char *final_path, *path;
    int fd;
    uint64_t length;
    bool owned; /* we hold its lock, and it still has its temporary name */
    bool lost_writes;
} rf_partial;

/* Appends will write over what an earlier writer left. Needs rf_partial_close even if it fails. */
rf_status rf_partial_open(rf_partial *file, const char *final_path);
rf_status rf_partial_empty(rf_partial *file);
rf_status rf_partial_append(rf_partial *file, const void *data, size_t bytes);

/* Syncs the file and gives it its final name. */
rf_status rf_partial_commit(rf_partial *file);

/* Removes a file that was not committed, unless it is to be kept. */
void rf_partial_close(rf_partial *file, bool keep);

#endif
