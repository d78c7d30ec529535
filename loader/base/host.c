#include "base/host.h"

#include <signal.h>
#include <sys/mman.h>
#include <time.h>

#include "base/error.h"

void *rf_aligned_alloc(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    (void)madvise(memory, bytes, MADV_DONTFORK);
    return memory;
}

void rf_aligned_free(void *memory, size_t bytes) {
    if (memory)
        (void)munmap(memory, bytes);
}

rf_status rf_thread_start(pthread_t *thread, void *(*run)(void *), void *argument) {
    sigset_t all, before;
    (void)sigfillset(&all);
    (void)pthread_sigmask(SIG_SETMASK, &all, &before);
    const int number = pthread_create(thread, NULL, run, argument);
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (number)
        return RF_FAIL(RF_ERROR_MEMORY,
                       "cannot start a thread: %s; raise the limit on processes (`ulimit -u`, or a "
                       "container's pids limit) or on memory",
                       rf_errno_text(number));
    return RF_OK;
}

typedef struct call {
    rf_status (*work)(void *);
    void *argument;
    rf_failure failure;
} call;

static void *make_call(void *argument) {
    call *asked = argument;
    rf_failure_keep(&asked->failure, asked->work(asked->argument));
    return NULL;
}

rf_status rf_call_on_new_thread(rf_status (*work)(void *), void *argument) {
    call asked = {.work = work, .argument = argument};
    pthread_t thread;
    RF_TRY(rf_thread_start(&thread, make_call, &asked));
    (void)pthread_join(thread, NULL);
    return rf_failure_report(&asked.failure);
}

static uint64_t generation;

static void count_fork(void) {
    generation++;
}

static void watch_forks(void) {
    (void)pthread_atfork(NULL, NULL, count_fork);
}

/* getpid() would do, at the price of a system call in every batch. */
uint64_t rf_process_generation(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, watch_forks);
    return generation;
}

double rf_seconds(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
