/* Runs jobs on many threads and hands them back in order, with a cap on the memory in flight. */
#ifndef RAYFEED_CLI_PIPELINE_H
#define RAYFEED_CLI_PIPELINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct pipeline_jobs {
    size_t count;
    void *context;
    /* What a job holds from the start of `produce` to the end of `consume`. */
    uint64_t (*cost_bytes)(void *context, size_t job);
    /* On a worker thread. */
    void (*produce)(void *context, size_t job);
    /* On the calling thread, in order. False stops the run; later jobs may have been produced. */
    bool (*consume)(void *context, size_t job);
} pipeline_jobs;

/* Returns whether every job was consumed. A job that exceeds the budget runs alone. */
bool pipeline_run(const pipeline_jobs *jobs, uint32_t threads, uint64_t budget_bytes);

#endif
