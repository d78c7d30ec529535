#include "base/host.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/portable.h"

/* Reads the two numbers after `label` in a file of the kernel's. Missing ones are 0. */
static void read_numbers(const char *path, const char *label, uint64_t numbers[2]) {
    numbers[0] = numbers[1] = 0;
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char line[256];
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, label, strlen(label)) == 0) {
            char *rest = line + strlen(label);
            numbers[0] = strtoull(rest, &rest, 10);
            numbers[1] = strtoull(rest, &rest, 10);
            break;
        }
    }
    (void)fclose(file);
}

uint32_t rf_cpu_count(void) {
    cpu_set_t allowed;
    const long online = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                            ? CPU_COUNT(&allowed)
                            : sysconf(_SC_NPROCESSORS_ONLN);
    uint64_t count = online > 1 ? (uint64_t)online : 1;
    uint64_t quota[2]; /* time allowed, and in what period */
    read_numbers("/sys/fs/cgroup/cpu.max", "", quota);
    if (quota[0] && quota[1])
        count = RF_MIN(count, rf_divide_up(quota[0], quota[1]));
    return (uint32_t)count;
}

void rf_host_memory(uint64_t *free_bytes, uint64_t *total_bytes) {
    uint64_t available_kib[2], total_kib[2], limit[2], used[2];
    read_numbers("/proc/meminfo", "MemAvailable:", available_kib);
    read_numbers("/proc/meminfo", "MemTotal:", total_kib);
    *free_bytes = available_kib[0] * 1024;
    *total_bytes = total_kib[0] * 1024;

    read_numbers("/sys/fs/cgroup/memory.max", "", limit);
    read_numbers("/sys/fs/cgroup/memory.stat", "anon ", used);
    if (limit[0]) {
        *total_bytes = RF_MIN(*total_bytes, limit[0]);
        *free_bytes = RF_MIN(*free_bytes, limit[0] - RF_MIN(used[0], limit[0]));
    }
}

void *rf_pages_alloc(size_t bytes) {
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    (void)madvise(pages, bytes, MADV_DONTFORK);
    return pages;
}

void rf_pages_free(void *pages, size_t bytes) {
    if (pages)
        (void)munmap(pages, bytes);
}

rf_status rf_thread_start(pthread_t *thread, void *(*run)(void *), void *argument) {
    sigset_t all, before;
    (void)sigfillset(&all);
    (void)pthread_sigmask(SIG_SETMASK, &all, &before);
    const int number = pthread_create(thread, NULL, run, argument);
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (number)
        return RF_FAIL(RF_ERROR_MEMORY, "cannot start a thread: %s; ask for fewer threads",
                       rf_errno_text(number));
    return RF_OK;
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
