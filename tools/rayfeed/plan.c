/* rayfeed plan: what a stream would hold and read, without opening one. */
#include "cli.h"
#include "commands.h"
#include "json_output.h"
#include "store_access.h"
#include "stream_options.h"

static void print_json(const rf_plan *plan) {
    json_object *json = cli_json_object();
    cli_json_set_text(json, "device", cli_format_device(plan->device).text);
    cli_json_set_count(json, "budget_bytes", plan->budget_bytes);
    cli_json_set_count(json, "min_budget_bytes", plan->min_budget_bytes);
    cli_json_set_count(json, "device_bytes", plan->device_bytes);
    cli_json_set_count(json, "host_bytes", plan->host_bytes);
    cli_json_set_count(json, "index_bytes", plan->index_bytes);
    cli_json_set_count(json, "image_count", plan->image_count);
    cli_json_set_count(json, "epoch_rays", plan->epoch_rays);
    cli_json_set_count(json, "segment_rays", plan->segment_rays);
    cli_json_set_count(json, "record_bytes", plan->record_bytes);
    cli_json_set_flag(json, "resident", plan->resident);
    cli_json_set_count(json, "passes", plan->passes);
    cli_json_set_count(json, "epoch_read_bytes", plan->epoch_read_bytes);
    cli_json_set_count(json, "threads", plan->threads);
    cli_json_set_count(json, "order_version", plan->order_version);
    cli_json_set_count(json, "device_window_bytes", plan->device_window_bytes);
    cli_json_set_count(json, "host_window_bytes", plan->host_window_bytes);
    cli_json_set_flag(json, "reads_once", plan->reads_once);
    cli_json_set_count(json, "epoch_decoded_pixels", plan->epoch_decoded_pixels);
    cli_json_print(stdout, json);
}

static void print_window(const rf_plan *plan) {
    if (plan->device_window_bytes || plan->host_window_bytes)
        printf("window    keeps %s compressed, in %s on the device and %s on the host\n",
               plan->reads_once ? "every tile" : "the tiles in use",
               cli_format_bytes(plan->device_window_bytes).text,
               cli_format_bytes(plan->host_window_bytes).text);
}

static void print_summary(const rf_plan *plan, uint64_t file_bytes) {
    printf("device    %s, with %s\n", cli_format_device(plan->device).text,
           cli_format_quantity(plan->threads, "decoding thread").text);
    printf("budget    %s; the smallest that works is %s\n",
           cli_format_bytes(plan->budget_bytes).text,
           cli_format_bytes(plan->min_budget_bytes).text);
    printf("memory    %s on the device; on the host %s of buffers and %s of index\n",
           cli_format_bytes(plan->device_bytes).text, cli_format_bytes(plan->host_bytes).text,
           cli_format_bytes(plan->index_bytes).text);
    printf("epoch     %s rays from %s, in order %u\n", cli_format_count(plan->epoch_rays).text,
           cli_format_quantity(plan->image_count, "image").text, plan->order_version);
    print_window(plan);
    if (plan->resident) {
        printf("ring      holds them all, at %u bytes a ray\n", plan->record_bytes);
        printf("reads     about %s, once\n", cli_format_bytes(plan->epoch_read_bytes).text);
    } else {
        printf("ring      shuffles up to %s at a time, at %u bytes a ray\n",
               cli_format_count(plan->segment_rays).text, plan->record_bytes);
        printf("reads     about %s %s in %s passes, %.1f times the store\n",
               cli_format_bytes(plan->epoch_read_bytes).text,
               plan->reads_once ? "in the first epoch," : "an epoch",
               cli_format_count(plan->passes).text,
               (double)plan->epoch_read_bytes / (double)file_bytes);
    }
}

int plan_command(int argc, char **argv) {
    rf_stream_options stream = RF_INIT(rf_stream_options);
    cli_layer_names layers = {0};
    bool json = false;
    const cli_option options[] = {
        CLI_BUDGET_OPTION(&stream),
        CLI_PLAN_OPTIONS(&stream),
        CLI_LAYER_OPTION(&layers),
        {"json", 0, NULL, cli_parse_flag, &json, "print JSON"},
    };
    const cli_command command = {
        .name = "rayfeed plan",
        .usage = "STORE [--budget SIZE] [options]",
        .summary = "Shows what a stream would hold in memory and read from disk.",
        .operand = "STORE",
        .options = options,
        .option_count = CLI_COUNT(options),
    };
    const char *path = cli_parse(&command, argc, argv);
    if (cli_check_stream_options(&stream))
        return CLI_BAD_USAGE;

    stream.layers = layers.names;
    stream.layer_count = layers.count;
    rf_store *store = NULL;
    if (cli_check(rf_store_open(path, &store)))
        return CLI_FAILED;
    cli_warn_of_fallback(stream.device);
    rf_plan plan = RF_INIT(rf_plan);
    int status = cli_check(rf_stream_plan(store, &stream, &plan));
    if (status == CLI_OK && json)
        print_json(&plan);
    else if (status == CLI_OK)
        print_summary(&plan, store_info(store).file_bytes);
    rf_store_close(store);
    return status;
}
