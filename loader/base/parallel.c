#include "base/parallel.h"

#include <stdatomic.h>

#include "base/error.h"
#include "base/host.h"
#include "base/portable.h"

#define MAX_THREADS 64

typedef struct loop {
    rf_parallel_body *body;
    void *context;
    size_t count;
    atomic_size_t next;
    atomic_bool failed;
    rf_failure failure; /* written by the one thread that sets `failed` */
} loop;

static void *take_turns(void *argument) {
    loop *shared = argument;
    for (size_t index; !shared->failed && (index = shared->next++) < shared->count;) {
        const rf_status status = shared->body(shared->context, index);
        if (status != RF_OK && !atomic_exchange(&shared->failed, true))
            rf_failure_keep(&shared->failure, status);
    }
    return NULL;
}

rf_status rf_parallel_for(size_t count, uint32_t threads, rf_parallel_body *body, void *context) {
    loop shared = {.body = body, .context = context, .count = count};
    pthread_t others[MAX_THREADS];
    size_t started = 0;
    while (started + 1 < threads && started + 1 < count && started < MAX_THREADS &&
           rf_thread_start(&others[started], take_turns, &shared) == RF_OK)
        started++;
    take_turns(&shared);
    while (started)
        (void)pthread_join(others[--started], NULL);
    return rf_failure_report(&shared.failure);
}
