#include "sweep/row.h"

#include "resident.h"

#include <math.h>

typedef struct session {
    consumer taker;
    row *result;
    rf_store *store;
    double free_device_bytes; /* before the store was opened */
} session;

rf_stream_options options_with_budget(const settings *asked, const budget *size) {
    rf_stream_options options = asked->stream;
    options.budget_bytes = size->size.bytes;
    options.budget_fraction = size->size.fraction;
    return options;
}

static double host_bytes(void) {
    const uint64_t bytes = resident_bytes();
    return bytes ? (double)bytes : NAN;
}

static double free_device_bytes(consumer *taker) {
    rf_device_info info = RF_INIT(rf_device_info);
    if (taker->failed || taker->asked->stream.device == RF_DEVICE_CPU)
        return NAN;
    consumer_check(taker, rf_device_query(taker->asked->stream.device, &info));
    return (double)info.free_bytes;
}

/* A stream frees nothing until it closes, so its peak shows after any part of the run. */
static void end_part(session *run) {
    row *result = run->result;
    result->peak_host_bytes = fmax(result->peak_host_bytes, host_bytes());
    result->peak_vram_bytes =
        fmax(result->peak_vram_bytes, run->free_device_bytes - free_device_bytes(&run->taker));
    run->taker.gave_up = false;
}

/* Returns the reading from before the store was opened. */
static reading take_first_batch(session *run) {
    consumer *taker = &run->taker;
    const settings *asked = taker->asked;
    rf_stream_options options = options_with_budget(asked, run->result->budget);
    reading opened = {.used = usage_now()};
    taker->failed = taker->failed || cli_check(rf_store_open(asked->store_path, &run->store)) ||
                    cli_check(rf_stream_open(run->store, &options, &taker->stream)) ||
                    cli_check(rf_stream_get_plan(taker->stream, &taker->plan));
    opened.position = (uint64_t)(asked->begin * (double)taker->plan.epoch_rays);
    if (opened.position)
        consumer_seek(taker, opened.position);
    consumer_take_ready(taker, 0);
    double seconds = consumer_finish(taker) - opened.used.seconds;
    run->result->first_batch_seconds = consumer_is_running(taker) ? seconds : NAN;
    return opened;
}

static void run_parts(session *run) {
    consumer *taker = &run->taker;
    const settings *asked = taker->asked;
    row *result = run->result;
    reading opened = take_first_batch(run);
    if (!taker->failed && asked->parts & PART_RATE)
        result->rate = measure_rate(taker, opened);
    end_part(run);
    if (!taker->failed && asked->parts & PART_FULL) {
        result->full = measure_full_ring(taker);
        end_part(run);
    }
    if (!taker->failed && asked->step_seconds) {
        result->paced = measure_paced(taker, fmax(asked->begin, result->rate.worst_begin));
        end_part(run);
    }
    if (!taker->failed)
        consumer_check(taker, rf_stream_get_stats(taker->stream, &result->stats));
    result->plan = taker->plan;
}

int measure_row(const settings *asked, const budget *size, uint32_t batch_rays, row *result) {
    *result = (row){.budget = size,
                    .batch_rays = batch_rays,
                    .stats = RF_INIT(rf_stream_stats),
                    .peak_host_bytes = NAN,
                    .peak_vram_bytes = NAN,
                    .rate = rate_unmeasured(),
                    .full = FULL_RING_UNMEASURED,
                    .paced = PACED_RUN_UNMEASURED,
                    .disk_bytes_per_read = NAN,
                    .disk_bytes_per_second = NAN};
    session run = {.taker = {.asked = asked,
                             .plan = RF_INIT(rf_plan),
                             .batch = RF_INIT(rf_batch),
                             .batch_rays = batch_rays},
                   .result = result};
    consumer *taker = &run.taker;

    /* The batch is the trainer's, so its memory and the start of CUDA do not count. */
    consumer_check(
        taker, rf_batch_alloc(asked->stream.device, batch_rays, RF_FIELDS_BASIC, &taker->batch));
    run.free_device_bytes = free_device_bytes(taker);
    result->baseline_host_bytes = host_bytes();
    run_parts(&run);

    rf_stream_close(taker->stream);
    rf_store_close(run.store);
    rf_batch_free(asked->stream.device, &taker->batch);
    return taker->failed ? CLI_FAILED : CLI_OK;
}
