/* Runs a scenario once for each call that can go wrong in it. */
#ifndef TESTS_SWEEP_H
#define TESTS_SWEEP_H

#include "support/rays.h"

/* What a scenario has open. The sweep closes it, while a lasting fault still lasts. */
extern struct handles {
    rf_writer *writer;
    rf_encoded_image *encoded;
    rf_store *store;
    rf_stream *stream;
    rf_rig *rig;
    rf_grid *grid;
    rf_marcher *marcher;
    rf_batch batch;
} held;

/* Makes a call of a scenario. A failure must be clear and fit the fault. After a passing fault the
 * call is made again and must succeed; after a lasting one the scenario ends. */
#define STEP(call)                                                                                 \
    for (rf_status step_status; (step_status = (call)) != RF_OK;)                                  \
        if (!recover(step_status, #call))                                                          \
    return

bool recover(rf_status status, const char *call);

/* The bytes must be those of the run without faults. They are wiped, lest a later call pass for
 * having written them. */
void observe(void *data, size_t bytes);
void observe_rays(size_t count);

typedef struct {
    void (*prepare)(void); /* optional; no fault strikes in it */
    void (*run)(void);
    void (*inspect)(bool completed); /* likewise */
} scenario;

/* With every kind of fault, at every call, once and for good. */
void sweep(scenario played);

/* False if some kind of fault never struck. */
bool print_sweep_totals(void);

#endif
