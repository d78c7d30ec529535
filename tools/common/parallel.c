#include "parallel.h"

#include "cli.h"
#include "parallel_for.h"
#include "status_line.h"

static const double SECONDS_BETWEEN_UPDATES = 0.1;

typedef struct task_run {
    cli_task *task;
    void *context;
    uint32_t count;
    atomic_int status;

    /* Only the calling thread shows progress. */
    const char *verb;
    pthread_t caller;
    double shown_at;
} task_run;

static bool run_task(void *context, size_t index) {
    task_run *run = context;
    if (run->verb && pthread_equal(pthread_self(), run->caller) &&
        cli_now() - run->shown_at > SECONDS_BETWEEN_UPDATES) {
        status_show("%s %zu of %u", run->verb, index, run->count);
        run->shown_at = cli_now();
    }
    const int status = run->task(run->context, (uint32_t)index);
    if (status != CLI_OK)
        run->status = status;
    return status == CLI_OK;
}

static bool start_thread(pthread_t *thread, void *(*run)(void *), void *argument) {
    return pthread_create(thread, NULL, run, argument) == 0;
}

int cli_parallel_for(uint32_t count, uint32_t threads, const char *verb, cli_task *task,
                     void *context) {
    task_run run = {.task = task,
                    .context = context,
                    .count = count,
                    .verb = verb,
                    .caller = pthread_self(),
                    .shown_at = cli_now()};
    parallel_loop loop = {
        .count = count, .body = run_task, .context = &run, .start_thread = start_thread};
    threads = threads ? threads : rf_cpu_count();
    cli_set_working_threads(count < threads ? count : threads);
    parallel_for(&loop, threads);
    cli_set_working_threads(0);
    if (verb)
        status_clear();
    return run.status;
}
