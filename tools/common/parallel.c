#include "parallel.h"

#include "cli.h"
#include "status_line.h"

#include <pthread.h>
#include <stdatomic.h>

enum { MAX_THREADS = 256 };

typedef struct loop {
    cli_task *task;
    void *context;
    uint32_t count;
    atomic_uint_fast64_t next;
    atomic_int status;
} loop;

/* Returns false once there is no turn left to take. */
static bool take_turn(loop *shared) {
    uint64_t index = shared->next++;
    if (index >= shared->count || shared->status != CLI_OK)
        return false;
    int status = shared->task(shared->context, (uint32_t)index);
    if (status != CLI_OK)
        shared->status = status;
    return true;
}

static void *work(void *shared) {
    while (take_turn(shared)) {
    }
    return NULL;
}

static void work_and_show_progress(loop *shared, const char *verb) {
    double shown_at = cli_now();
    while (take_turn(shared)) {
        uint64_t started = shared->next;
        if (started < shared->count && cli_now() - shown_at > 0.1) {
            status_show("%s %u of %u", verb, (uint32_t)started, shared->count);
            shown_at = cli_now();
        }
    }
    status_clear();
}

int cli_parallel_for(uint32_t count, uint32_t threads, const char *verb, cli_task *task,
                     void *context) {
    loop shared = {.task = task, .context = context, .count = count};
    if (threads == 0)
        threads = rf_cpu_count();

    /* If the system refuses a thread, those that did start take its turns. */
    pthread_t workers[MAX_THREADS];
    uint32_t started = 0;
    while (started + 1 < threads && started + 1 < count && started < MAX_THREADS &&
           pthread_create(&workers[started], NULL, work, &shared) == 0)
        started++;

    if (verb)
        work_and_show_progress(&shared, verb);
    else
        work(&shared);
    for (uint32_t i = 0; i < started; i++)
        pthread_join(workers[i], NULL);
    return shared.status;
}
