/* A loop whose iterations are spread over threads. */
#ifndef RF_BASE_PARALLEL_H
#define RF_BASE_PARALLEL_H

#include "rayfeed.h"

typedef rf_status rf_parallel_body(void *context, size_t index);

/* Runs body(context, 0 .. count - 1) on up to `threads` threads, the caller's among them, and
 * stops at the first failure. Threads that cannot be started only make it slower. */
rf_status rf_parallel_for(size_t count, uint32_t threads, rf_parallel_body *body, void *context);

#endif
