/* What the host offers: cores, memory, threads and time. */
#ifndef RF_BASE_HOST_H
#define RF_BASE_HOST_H

#include <pthread.h>

#include "rayfeed.h"

#define RF_HOST_ALIGNMENT 4096

/* What rf_cpu_count would give if no launcher had narrowed this process's CPU affinity. */
uint32_t rf_unbound_cpu_count(void);

void rf_host_memory(uint64_t *free_bytes, uint64_t *total_bytes);

/* Zeroed, page-aligned memory that a child of fork() does not inherit, as direct reads and
 * pinning need. NULL if there is none. */
void *rf_aligned_alloc(size_t bytes);
void rf_aligned_free(void *memory, size_t bytes);

/* Starts a thread that takes none of the program's signals. */
rf_status rf_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* Calls `work` on a thread that ends with it, and returns its status and message. */
rf_status rf_call_on_new_thread(rf_status (*work)(void *), void *argument);

/* A number that differs between a process and any child that it forks later. */
uint64_t rf_process_generation(void);

double rf_seconds(void);

#endif
