#include "base/parallel.h"

#include "base/error.h"
#include "base/host.h"
#include "parallel_for.h"

typedef struct fallible_loop {
    rf_parallel_body *body;
    void *context;
    atomic_bool failed;
    rf_failure failure; /* written by the one thread that sets `failed` */
} fallible_loop;

static bool run_and_keep_failure(void *context, size_t index) {
    fallible_loop *work = context;
    const rf_status status = work->body(work->context, index);
    if (status != RF_OK && !atomic_exchange(&work->failed, true))
        rf_failure_keep(&work->failure, status);
    return status == RF_OK;
}

static bool start_thread(pthread_t *thread, void *(*run)(void *), void *argument) {
    return rf_thread_start(thread, run, argument) == RF_OK;
}

rf_status rf_parallel_for(size_t count, uint32_t threads, rf_parallel_body *body, void *context) {
    fallible_loop work = {.body = body, .context = context};
    parallel_loop loop = {.count = count,
                          .body = run_and_keep_failure,
                          .context = &work,
                          .start_thread = start_thread};
    parallel_for(&loop, threads);
    return rf_failure_report(&work.failure);
}
