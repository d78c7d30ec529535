#include "views.h"

#include "json_output.h"
#include "store_access.h"
#include "stream_options.h"
#include "usage.h"

#include <sys/param.h>

typedef struct view_run {
    rf_stream_options options;
    double seconds;
    bool with_rays;

    rf_device_info device;
    rf_plan plan;
    uint64_t views, pixels;
    usage used;
} view_run;

static size_t largest_view_pixels(const rf_store *store) {
    const uint32_t count = store_info(store).image_count;
    size_t pixels = 0;
    for (uint32_t i = 0; i < count; i++) {
        const rf_camera camera = store_image(store, i).camera;
        pixels = MAX(pixels, (size_t)camera.width * camera.height);
    }
    return pixels;
}

/* The clocks start before the stream does, so that prefetched views are timed too. */
static int time_views(view_run *run, rf_store *store, const rf_batch *batch) {
    rf_stream *stream = NULL;
    usage start = usage_now();
    bool failed = cli_check(rf_stream_open_views(store, &run->options, NULL, &stream));
    while (!failed && (run->views == 0 || cli_now() - start.seconds < run->seconds)) {
        rf_view_info view = RF_INIT(rf_view_info);
        failed = cli_check(rf_stream_peek_view(stream, &view)) ||
                 cli_check(rf_stream_next_view(stream, batch, NULL));
        run->views++;
        run->pixels += (uint64_t)view.rect.width * view.rect.height;
    }
    failed = failed || cli_check(finish_batch(run->device.device, batch));
    run->used = usage_between(start, usage_now());
    failed = failed || cli_check(rf_stream_get_plan(stream, &run->plan));
    rf_stream_close(stream);
    return failed ? CLI_FAILED : CLI_OK;
}

static int measure(view_run *run, const char *path) {
    rf_store *store = NULL;
    if (cli_check(rf_device_query(run->options.device, &run->device)) ||
        cli_check(rf_store_open(path, &store)))
        return CLI_FAILED;
    rf_batch batch = RF_INIT(rf_batch);
    size_t capacity = largest_view_pixels(store);
    uint32_t fields = run->with_rays ? RF_FIELDS_BASIC : RF_FIELD_COLOR;
    bool failed = cli_check(rf_batch_alloc(run->device.device, capacity, fields, &batch)) ||
                  time_views(run, store, &batch);
    rf_batch_free(run->device.device, &batch);
    rf_store_close(store);
    return failed ? CLI_FAILED : CLI_OK;
}

static void print_json(const view_run *run) {
    double pixels = (double)run->pixels;
    json_object *json = cli_json_object();
    cli_json_set_text(json, "device", cli_format_device(run->device.device).text);
    cli_json_set_text(json, "device_name", run->device.name);
    cli_json_set_count(json, "threads", run->plan.threads);
    cli_json_set_flag(json, "reads_once", run->plan.reads_once);
    cli_json_set_count(json, "views", run->views);
    cli_json_set_count(json, "pixels", run->pixels);
    cli_json_set_number(json, "seconds", run->used.seconds);
    cli_json_set_number(json, "cpu_seconds", run->used.cpu_seconds);
    cli_json_set_number(json, "background_cpu_seconds", run->used.background_seconds);
    cli_json_set_number(json, "views_per_second", (double)run->views / run->used.seconds);
    cli_json_set_number(json, "pixels_per_second", pixels / run->used.seconds);
    cli_json_set_number(json, "pixels_per_cpu_second", pixels / run->used.cpu_seconds);
    cli_json_set_number(json, "pixels_per_background_cpu_second",
                        pixels / run->used.background_seconds);
    cli_json_print(stdout, json);
}

static void print_text(const view_run *run) {
    double megapixels = 1e-6 * (double)run->pixels;
    printf("device    %s (%s), with %s\n", cli_format_device(run->device.device).text,
           run->device.name, cli_format_quantity(run->plan.threads, "decoding thread").text);
    printf("rate      %.1f views/s, %.1f M pixels/s\n", (double)run->views / run->used.seconds,
           megapixels / run->used.seconds);
    printf("per core  %.1f M pixels/s, or %.1f without the calling thread\n",
           megapixels / run->used.cpu_seconds, megapixels / run->used.background_seconds);
    if (run->plan.reads_once)
        printf("reads     none after the first epoch, as the store stays in memory\n");
    printf("CPU time  %.3f ms a view, on %.1f cores\n",
           1e3 * run->used.cpu_seconds / (double)run->views,
           run->used.cpu_seconds / run->used.seconds);
}

int views_command(int argc, char **argv) {
    view_run run = {.options = RF_INIT(rf_stream_options),
                    .seconds = 2,
                    .device = RF_INIT(rf_device_info),
                    .plan = RF_INIT(rf_plan)};
    bool json = false;
    const cli_option options[] = {
        {"seconds", 0, "S", cli_parse_seconds, &run.seconds, "the length of the run (default 2)"},
        {"with-rays", 0, NULL, cli_parse_flag, &run.with_rays, "take origins and directions, too"},
        {"json", 0, NULL, cli_parse_flag, &json, "print JSON"},
        CLI_BUDGET_OPTION(&run.options),
        CLI_STREAM_OPTIONS(&run.options),
    };
    const cli_command command = {
        .name = "rayfeed-bench views",
        .usage = "STORE [options]",
        .summary = "Times a stream of the colours of whole views, in all and for each core.",
        .operand = "STORE",
        .options = options,
        .option_count = CLI_COUNT(options),
    };
    const char *path = cli_parse(&command, argc, argv);
    if (cli_check_stream_options(&run.options))
        return CLI_BAD_USAGE;
    cli_warn_of_fallback(run.options.device);
    if (measure(&run, path))
        return CLI_FAILED;
    (json ? print_json : print_text)(&run);
    return CLI_OK;
}
