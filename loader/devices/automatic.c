#include "devices/automatic.h"

#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"

typedef struct attempt {
    bool is_made;
    rf_status status;
    char message[sizeof((rf_device_info *)NULL)->fallback_reason];
} attempt;

typedef struct note {
    const void *memory;
    rf_target target;
} note;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static attempt attempts[RF_MAX_GPUS];
static bool has_chosen_gpu;
static void *notes; /* a tree of tsearch() */

static void lock_for_fork(void) {
    (void)pthread_mutex_lock(&mutex);
}

static void unlock(void) {
    (void)pthread_mutex_unlock(&mutex);
}

static void unlock_in_child(void) {
    unlock();
    rf_automatic_forget_gpus();
}

static void watch_forks(void) {
    (void)pthread_atfork(lock_for_fork, unlock, unlock_in_child);
}

static void lock(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, watch_forks);
    (void)pthread_mutex_lock(&mutex);
}

static rf_status load_kernels(const rf_target *gpu) {
    RF_RETURN_ON_TARGET(gpu, gpu->backend->load_kernels());
}

rf_status rf_automatic_try_gpu(const rf_target *gpu) {
    attempt *first = &attempts[gpu->ordinal];
    lock();
    if (!first->is_made) {
        /* Starting a GPU can take seconds, and must not keep other threads from starting theirs. */
        unlock();
        attempt made = {.is_made = true, .status = load_kernels(gpu)};
        (void)snprintf(made.message, sizeof made.message, "%.*s", (int)sizeof made.message - 1,
                       rf_last_error());
        lock();
        if (!first->is_made)
            *first = made;
    }
    const rf_status status = first->status;
    if (status == RF_OK)
        has_chosen_gpu = true;
    else
        rf_set_error("%s", first->message);
    unlock();
    return status;
}

bool rf_automatic_has_chosen_gpu(void) {
    lock();
    const bool result = has_chosen_gpu;
    unlock();
    return result;
}

void rf_automatic_forget_gpus(void) {
    lock();
    /* Reading first avoids dirtying the memory pages of entries that were never used. */
    for (size_t i = 0; i < RF_MAX_GPUS; i++)
        if (attempts[i].is_made)
            attempts[i].is_made = false;
    has_chosen_gpu = false;
    unlock();
}

static int by_address(const void *a, const void *b) {
    const uintptr_t first = (uintptr_t)((const note *)a)->memory;
    const uintptr_t second = (uintptr_t)((const note *)b)->memory;
    return (first > second) - (first < second);
}

rf_status rf_automatic_note_memory(const void *memory, const rf_target *target) {
    note *made = malloc(sizeof *made), *kept = NULL;
    if (made) {
        *made = (note){memory, *target};
        lock();
        note **node = tsearch(made, &notes, by_address);
        if (node) {
            /* An older note is there if the caller freed that memory by other means. */
            kept = *node;
            kept->target = *target;
        }
        unlock();
    }
    if (kept != made)
        free(made);
    return kept ? RF_OK : RF_OUT_OF_MEMORY("a note of an allocation");
}

bool rf_automatic_take_note(const void *memory, rf_target *target) {
    const note wanted = {.memory = memory};
    lock();
    note **node = tfind(&wanted, &notes, by_address), *found = node ? *node : NULL;
    if (found)
        (void)tdelete(&wanted, &notes, by_address);
    unlock();
    if (!found)
        return false;
    *target = found->target;
    free(found);
    return true;
}
