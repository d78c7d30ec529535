#include "sweep.h"

#include "injection.h"
#include "support/arrays.h"

static const struct {
    const char *name;
    rf_status status; /* RF_OK for those that the library must ride out */
} kinds[FAULT_KINDS + 1] = {
    [FAULT_ALLOCATION] = {"allocation", RF_ERROR_MEMORY},
    [FAULT_READ] = {"read", RF_ERROR_IO},
    [FAULT_WRITE] = {"write", RF_ERROR_IO},
    [FAULT_THREAD] = {"thread start", RF_ERROR_MEMORY},
    [FAULT_DEVICE] = {"device call", RF_ERROR_DEVICE},
    [FAULT_SHORT_TRANSFER] = {"short transfer", RF_OK},
    [FAULT_INTERRUPTION] = {"interruption", RF_OK},
    [FAULT_KINDS] = {"no fault", RF_OK},
};

static const fault_plan no_fault = {.kind = FAULT_KINDS};

struct handles held;

static struct trial {
    fault_plan plan;
    int failures;
    bool abandoned;
    size_t observed;
} trial;

static uint8_t expected[4 * MIB];
static struct { long runs, faults, failures; } totals[FAULT_KINDS + 1];

#define check_trial(condition, format, ...)                                                        \
    check(condition, "%s %ld%s: " format, kinds[trial.plan.kind].name, trial.plan.first,           \
          trial.plan.lasting ? " and on" : "", __VA_ARGS__)

/* Until it is mended, a stream gives an error or data. It never just falls silent. */
static void check_stream_answers(const char *call) {
    uint64_t ready;
    check_trial(rf_stream_wait(held.stream, 1, 600, &ready) != RF_OK || ready,
                "after %s failed, the stream has neither data nor an error", call);
}

bool recover(rf_status status, const char *call) {
    check_trial(status == kinds[trial.plan.kind].status && faults_struck && !trial.failures++,
                "%s gave status %d: %s", call, status, rf_last_error());
    check_trial(strstr(rf_last_error(), "; ") && !strchr(rf_last_error(), '\n'),
                "%s left no line with a remedy: \"%s\"", call, rf_last_error());
    /* The system may have dropped what it could not sync, so that is final too. */
    trial.abandoned = trial.plan.lasting || sync_failed;
    if (held.stream)
        check_stream_answers(call);
    if (!trial.abandoned && held.stream)
        assert_ok(rf_stream_seek(held.stream, stats_of(held.stream).position));
    return !trial.abandoned;
}

void observe(void *data, size_t bytes) {
    check(trial.observed + bytes <= sizeof expected, "the scenario gives too much to keep");
    if (trial.plan.kind == FAULT_KINDS)
        memcpy(expected + trial.observed, data, bytes);
    check_trial(memcmp(expected + trial.observed, data, bytes) == 0,
                "the %zu bytes of results from byte %zu on are wrong", bytes, trial.observed);
    trial.observed += bytes;
    memset(data, CANARY, bytes);
}

void observe_rays(size_t count) {
    for (const batch_field *field = batch_fields; field < batch_fields + BATCH_FIELD_COUNT; field++)
        if (field_array(&held.batch, field))
            observe(field_array(&held.batch, field), count * field->row_bytes);
}

static void close_handles(void) {
    rf_encoded_image_free(held.encoded);
    rf_writer_close(held.writer);
    rf_store_close(held.store);
    rf_stream_close(held.stream);
    rf_rig_close(held.rig);
    rf_marcher_close(held.marcher);
    rf_grid_close(held.grid);
    rf_batch_free(RF_DEVICE_CPU, &held.batch);
}

/* False if the scenario ended before the fault's turn. */
static bool play(scenario played, fault_plan plan) {
    if (played.prepare)
        played.prepare();
    const long before = resources_held;
    held = (struct handles){.batch = RF_INIT(rf_batch)};
    trial = (struct trial){.plan = plan};
    inject(plan);
    played.run();
    close_handles();
    const long struck = faults_struck;
    inject(no_fault);

    check_trial(resources_held == before, "%ld resources leaked", resources_held - before);
    if (played.inspect)
        played.inspect(!trial.abandoned);
    totals[plan.kind].runs += struck > 0;
    totals[plan.kind].faults += struck;
    totals[plan.kind].failures += trial.failures;
    return struck > 0;
}

void sweep(scenario played) {
    inject(no_fault);
    play(played, no_fault);
    long runs = 0;
    for (fault_kind kind = 0; kind < FAULT_KINDS; kind++) {
        for (long first = 0; play(played, (fault_plan){kind, first, false}); first++) {
            runs++;
            /* What is ridden out for good from the first call on is so from any later one. */
            if (first == 0 || kinds[kind].status != RF_OK)
                runs += play(played, (fault_plan){kind, first, true});
        }
    }
    check(runs > 0, "no fault struck, so the stand-ins are not linked in");
    print_message("%ld runs with faults\n", runs);
}

bool print_sweep_totals(void) {
    bool every_kind_struck = true;
    for (fault_kind kind = 0; kind < FAULT_KINDS; kind++) {
        every_kind_struck &= totals[kind].faults > 0;
        print_message("%-14s %6ld faults injected in %5ld runs, of which %5ld met an error\n",
                      kinds[kind].name, totals[kind].faults, totals[kind].runs,
                      totals[kind].failures);
    }
    return every_kind_struck;
}
