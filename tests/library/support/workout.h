/* One run through every call of the library that involves a device, a step at a time. */
#ifndef TESTS_WORKOUT_H
#define TESTS_WORKOUT_H

#include "capture.h"

enum { WORKOUT_ROWS = 64 * 64 };

/* Set the first two, and leave the rest zero. */
typedef struct {
    rf_device device;
    void *cuda_stream;

    rf_stream *rays, *views;
    rf_grid *grid;
    rf_marcher *marcher;
    rf_rig *rig;
    rf_batch batch;
    float *scratch; /* on the device */
    rf_checkpoint checkpoint;
    file_contents saved_grid;
    uint64_t digest; /* of the colours that were copied back */
} workout;

typedef struct {
    const char *function; /* the one that it calls */
    rf_status (*run)(workout *w);
    enum { NO_STREAM, TAKES_STREAM, USES_DEFAULT_STREAM } stream;
} workout_step;

/* To be run in this order. The last ones close all that the others opened. */
extern const workout_step workout_steps[];
extern const size_t workout_step_count;

/* A cmocka group fixture. It makes a store with images of both codecs, and the CPU's digest. */
extern test_capture workout_capture;
extern uint64_t workout_digest;
int prepare_workouts(void **state);
int end_workouts(void **state);

/* Runs the steps up to the first that fails, and then closes everything. */
rf_status run_workout(workout *w);

#endif
