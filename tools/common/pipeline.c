#include "pipeline.h"

#include "alloc.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Jobs start in order, so the one that the consumer awaits never waits for memory itself. */
typedef struct pipeline {
    const pipeline_jobs *jobs;
    uint64_t budget_bytes;
    size_t window; /* the most jobs in flight, so that a slow disk does not fill the budget */

    pthread_mutex_t lock;
    pthread_cond_t job_produced, room_made;
    bool *produced;
    size_t started, consumed;
    uint64_t held_bytes;
    bool stopped;
} pipeline;

static uint64_t cost_of(const pipeline *line, size_t job) {
    return line->jobs->cost_bytes(line->jobs->context, job);
}

static bool has_room(const pipeline *line) {
    size_t in_flight = line->started - line->consumed;
    return in_flight == 0 ||
           (in_flight < line->window &&
            line->held_bytes + cost_of(line, line->started) <= line->budget_bytes);
}

static void *produce_jobs(void *argument) {
    pipeline *line = argument;
    pthread_mutex_lock(&line->lock);
    while (!line->stopped && line->started < line->jobs->count) {
        if (!has_room(line)) {
            pthread_cond_wait(&line->room_made, &line->lock);
            continue;
        }
        size_t job = line->started++;
        line->held_bytes += cost_of(line, job);
        pthread_mutex_unlock(&line->lock);
        line->jobs->produce(line->jobs->context, job);
        pthread_mutex_lock(&line->lock);
        line->produced[job] = true;
        pthread_cond_signal(&line->job_produced);
    }
    pthread_mutex_unlock(&line->lock);
    return NULL;
}

static void consume_jobs(pipeline *line) {
    pthread_mutex_lock(&line->lock);
    while (!line->stopped && line->consumed < line->jobs->count) {
        size_t job = line->consumed;
        if (!line->produced[job]) {
            pthread_cond_wait(&line->job_produced, &line->lock);
            continue;
        }
        pthread_mutex_unlock(&line->lock);
        bool consumed = line->jobs->consume(line->jobs->context, job);
        pthread_mutex_lock(&line->lock);
        line->stopped = !consumed;
        line->consumed++;
        line->held_bytes -= cost_of(line, job);
        pthread_cond_broadcast(&line->room_made);
    }
    pthread_mutex_unlock(&line->lock);
}

bool pipeline_run(const pipeline_jobs *jobs, uint32_t threads, uint64_t budget_bytes) {
    size_t wanted = threads < jobs->count ? threads : jobs->count;
    pipeline line = {
        .jobs = jobs,
        .budget_bytes = budget_bytes,
        .window = 2 * wanted,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .job_produced = PTHREAD_COND_INITIALIZER,
        .room_made = PTHREAD_COND_INITIALIZER,
        .produced = allocate(jobs->count, sizeof(bool)),
    };
    pthread_t *workers = allocate(wanted, sizeof *workers);

    /* Fewer workers than wanted give the same result, later. */
    size_t running = 0;
    int error = 0;
    cli_set_working_threads(wanted);
    while (running < wanted && !error) {
        error = pthread_create(&workers[running], NULL, produce_jobs, &line);
        running += !error;
    }
    if (error && running == 0) {
        cli_fail("cannot start a thread: %s; raise the limit on processes", strerror(error));
        line.stopped = true;
    }
    consume_jobs(&line);

    for (size_t i = 0; i < running; i++)
        pthread_join(workers[i], NULL);
    cli_set_working_threads(0);
    free(workers);
    free(line.produced);
    return !line.stopped;
}
