/* Times whole views with layers, and compares that with what each stage could give by itself. */
#include "layers/layers.h"

#include "ceilings/ceilings.h"
#include "cli.h"
#include "layer_samples.h"
#include "store_access.h"
#include "usage.h"

#include <math.h>
#include <sys/param.h>

typedef struct view_timing {
    rf_plan plan;
    rf_stream_stats stats;
    double views, stored_bytes, decoded_bytes; /* stored: images and layers; decoded: layers */
    usage used;
} view_timing;

static void count_view(const layer_run *run, uint32_t image, view_timing *timing) {
    timing->views++;
    timing->stored_bytes += (double)store_image(run->store, image).stored_bytes;
    for (uint32_t i = 0; i < run->options.layer_count; i++) {
        const rf_layer layer = chosen_layer(run, image, i);
        timing->stored_bytes += (double)layer.stored_bytes;
        timing->decoded_bytes += (double)cli_layer_bytes(&layer);
    }
}

/* The clocks start with the stream's threads, so that what is prefetched is timed too. */
static int time_stream(const layer_run *run, const rf_batch *batch, view_timing *timing) {
    const rf_view_options views = {.size = sizeof views, .layout = run->layout};
    rf_stream *stream = NULL;
    bool failed = cli_check(rf_stream_open_views(run->store, &run->options, &views, &stream));
    const usage start = usage_now();
    while (!failed && (timing->views == 0 || cli_now() - start.seconds < run->seconds)) {
        rf_view_info view = RF_INIT(rf_view_info);
        failed = cli_check(rf_stream_peek_view(stream, &view)) ||
                 cli_check(rf_stream_next_view(stream, batch, NULL));
        count_view(run, view.image, timing);
    }
    failed = failed || cli_check(finish_batch(run->options.device, batch));
    timing->used = usage_between(start, usage_now());
    failed = failed || cli_check(rf_stream_get_plan(stream, &timing->plan)) ||
             cli_check(rf_stream_get_stats(stream, &timing->stats));
    rf_stream_close(stream);
    return failed ? CLI_FAILED : CLI_OK;
}

static int time_views(const layer_run *run, view_timing *timing) {
    size_t pixels = 0;
    for (uint32_t i = 0, count = store_info(run->store).image_count; i < count; i++) {
        const rf_camera camera = store_image(run->store, i).camera;
        pixels = MAX(pixels, (size_t)camera.width * camera.height);
    }
    rf_batch batch = RF_INIT(rf_batch);
    if (cli_check(rf_batch_alloc(run->options.device, pixels, RF_FIELD_COLOR, &batch)))
        return CLI_FAILED;
    batch.layers = run->arrays;
    batch.layer_count = run->options.layer_count;
    const int status = time_stream(run, &batch, timing);
    rf_batch_free(run->options.device, &batch);
    return status;
}

enum { DISK, DECOMPRESSION, UPLOAD, STAGES };
static const char *const STAGE_NAMES[STAGES] = {"disk", "decompression", "upload"};

/* In views a second; NaN for a stage that there is not. */
static int measure_ceilings(const layer_run *run, const view_timing *timing,
                            double ceilings[STAGES]) {
    const store_file file = {run->path, store_info(run->store).file_bytes};
    const uint64_t read_bytes = timing->stats.read_bytes / MAX(timing->stats.read_count, 1);
    const uint32_t blocks = (uint32_t)MAX(read_bytes / DISK_BLOCK_BYTES, 1);
    const double seconds = run->seconds / 2;
    if (measure_disk(file, &timing->stats, timing->plan.threads, blocks * DISK_BLOCK_BYTES, seconds,
                     &ceilings[DISK]) ||
        measure_zstd(file, timing->plan.threads, seconds, &ceilings[DECOMPRESSION]) ||
        measure_upload(run->options.device, seconds / 4, &ceilings[UPLOAD]))
        return CLI_FAILED;
    for (int stage = 0; stage < STAGES; stage++)
        ceilings[stage] *=
            timing->views / (stage == UPLOAD ? timing->decoded_bytes : timing->stored_bytes);
    return CLI_OK;
}

int time_layer_views(const layer_run *run, json_object *json) {
    view_timing timing = {.plan = RF_INIT(rf_plan), .stats = RF_INIT(rf_stream_stats)};
    double ceilings[STAGES];
    if (time_views(run, &timing) || measure_ceilings(run, &timing, ceilings))
        return CLI_FAILED;
    int binds = DISK;
    for (int stage = 0; stage < STAGES; stage++)
        binds = ceilings[stage] < ceilings[binds] ? stage : binds;
    const double rate = timing.views / timing.used.seconds;
    const double cores = timing.used.cpu_seconds / timing.used.seconds;
    if (!json) {
        printf("rate           %.1f views/s of %.1f MB (%.1f MB stored), on %.1f cores\n", rate,
               1e-6 * timing.decoded_bytes / timing.views,
               1e-6 * timing.stored_bytes / timing.views, cores);
        for (int stage = 0; stage < STAGES; stage++)
            if (!isnan(ceilings[stage]))
                printf("%-14s %.1f views/s\n", STAGE_NAMES[stage], ceilings[stage]);
        printf("ratio          %.2f of the lowest\n", rate / ceilings[binds]);
        return CLI_OK;
    }
    json_object *all = cli_json_object();
    for (int stage = 0; stage < STAGES; stage++)
        cli_json_set_number(all, STAGE_NAMES[stage], ceilings[stage]);
    cli_json_set_number(json, "views_per_second", rate);
    cli_json_set_number(json, "cores", cores);
    cli_json_set_number(json, "layer_bytes_per_view", timing.decoded_bytes / timing.views);
    cli_json_set_number(json, "stored_bytes_per_view", timing.stored_bytes / timing.views);
    cli_json_set_count(json, "device_bytes", timing.plan.device_bytes);
    cli_json_set(json, "ceilings", all);
    cli_json_set_text(json, "binds", STAGE_NAMES[binds]);
    cli_json_set_number(json, "ratio", rate / ceilings[binds]);
    return CLI_OK;
}
