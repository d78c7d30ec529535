/* An image's colour, mask, depth and layers as files. */
#ifndef RAYFEED_EXPORT_PLANES_H
#define RAYFEED_EXPORT_PLANES_H

#include "layout.h"

/* The memory that planes_write takes. */
size_t planes_bytes(const rf_store *store, uint32_t index);

/* Prints a failure, and returns the exit status. Any thread may call it. */
int planes_write(const export_layout *layout, uint32_t index);

#endif
