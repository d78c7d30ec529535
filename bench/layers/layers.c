#include "layers/layers.h"

#include "layer_samples.h"
#include "store_access.h"
#include "stream_options.h"

#include <string.h>
#include <sys/param.h>

rf_layer chosen_layer(const layer_run *run, uint32_t image, uint32_t index) {
    rf_layer layer = store_layer(run->store, image, 0);
    for (uint32_t number = 1; strcmp(layer.name, run->options.layers[index]) != 0; number++)
        layer = store_layer(run->store, image, number);
    return layer;
}

static size_t array_bytes(const layer_run *run, uint32_t index, bool views) {
    size_t bytes = 0;
    for (uint32_t image = 0, count = store_info(run->store).image_count; image < count; image++) {
        const rf_layer layer = chosen_layer(run, image, index);
        const size_t pixels = views ? (size_t)layer.width * layer.height : run->batch_rays;
        bytes = MAX(bytes, pixels * cli_layer_pixel_bytes(&layer));
    }
    return bytes;
}

static int measure(layer_run *run, bool views, json_object *json) {
    rf_plan plan = RF_INIT(rf_plan);
    if (cli_check(rf_store_open(run->path, &run->store)) ||
        cli_check(views ? rf_stream_plan_views(run->store, &run->options, NULL, &plan)
                        : rf_stream_plan(run->store, &run->options, &plan)))
        return CLI_FAILED;
    run->options.device = plan.device;
    for (uint32_t i = 0; i < run->options.layer_count; i++) {
        rf_layer_array *array = &run->arrays[i];
        array->bytes = array_bytes(run, i, views);
        if (cli_check(rf_device_alloc(plan.device, array->bytes, &array->samples)))
            return CLI_FAILED;
    }
    return (views ? time_layer_views : time_layer_rays)(run, json);
}

int layers_command(int argc, char **argv) {
    layer_run run = {.options = RF_INIT(rf_stream_options), .seconds = 2, .batch_rays = 65536};
    cli_layer_names layers = {0};
    bool views = false, channels_first = false, as_json = false;
    const cli_option options[] = {
        CLI_LAYER_OPTION(&layers),
        {"views", 0, NULL, cli_parse_flag, &views, "time whole views, not rays"},
        {"channels-first", 0, NULL, cli_parse_flag, &channels_first, "the layout of views"},
        {"batch", 0, "N", cli_parse_positive, &run.batch_rays, "rays in a batch (default 65536)"},
        {"seconds", 0, "S", cli_parse_seconds, &run.seconds,
         "about how long each stream runs (default 2)"},
        {"json", 0, NULL, cli_parse_flag, &as_json, "print JSON"},
        CLI_BUDGET_OPTION(&run.options),
        CLI_STREAM_OPTIONS(&run.options),
    };
    const cli_command command = {
        .name = "rayfeed-bench layers",
        .usage = "STORE --layer NAME... [options]",
        .summary = "Times rays with these layers against rays without them, or whole views with\n"
                   "them against the disk, decompression and the upload, each by itself.",
        .operand = "STORE",
        .options = options,
        .option_count = CLI_COUNT(options),
    };
    run.path = cli_parse(&command, argc, argv);
    if (layers.count == 0)
        return cli_usage_error("--layer NAME is missing");
    if (cli_check_stream_options(&run.options))
        return CLI_BAD_USAGE;
    cli_warn_of_fallback(run.options.device);
    run.options.layers = layers.names;
    run.options.layer_count = layers.count;
    run.layout = channels_first ? RF_CHANNELS_FIRST : RF_CHANNELS_LAST;

    json_object *json = as_json ? cli_json_object() : NULL;
    const int status = measure(&run, views, json);
    if (json && status == CLI_OK)
        cli_json_print(stdout, json);
    else
        json_object_put(json);
    for (uint32_t i = 0; i < layers.count; i++)
        rf_device_free(run.options.device, run.arrays[i].samples);
    rf_store_close(run.store);
    return status;
}
