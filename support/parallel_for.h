/* A loop whose iterations run on several threads. The library and the programs each wrap it in
 * their own way of reporting failures. */
#ifndef RAYFEED_SUPPORT_PARALLEL_FOR_H
#define RAYFEED_SUPPORT_PARALLEL_FOR_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PARALLEL_MAX_WORKERS = 256 };

typedef struct parallel_loop {
    size_t count;
    /* One iteration. After one returns false, no further ones start. */
    bool (*body)(void *context, size_t index);
    void *context;
    /* As pthread_create, but returns whether the thread started. */
    bool (*start_thread)(pthread_t *thread, void *(*run)(void *), void *argument);

    /* These start at zero. */
    atomic_size_t next;
    atomic_bool stopped;
} parallel_loop;

static inline void *parallel_work(void *argument) {
    parallel_loop *loop = argument;
    for (size_t index; !loop->stopped && (index = loop->next++) < loop->count;)
        if (!loop->body(loop->context, index))
            loop->stopped = true;
    return NULL;
}

/* Runs the loop on up to `threads` threads, the caller's among them. Threads that cannot be started
 * only make it slower. */
static inline void parallel_for(parallel_loop *loop, uint32_t threads) {
    pthread_t workers[PARALLEL_MAX_WORKERS];
    size_t started = 0;
    while (started + 1 < threads && started + 1 < loop->count && started < PARALLEL_MAX_WORKERS &&
           loop->start_thread(&workers[started], parallel_work, loop))
        started++;
    parallel_work(loop);
    while (started)
        (void)pthread_join(workers[--started], NULL);
}

#endif
