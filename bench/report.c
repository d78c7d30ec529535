#include "report.h"

#include "cli.h"
#include "json_output.h"
#include "stream_options.h"

#include <math.h>

static uint64_t sustained_rays(const measurement *result) {
    return result->sustained_batches * result->batch_rays;
}

static double rays_per_second(const measurement *result) {
    return (double)sustained_rays(result) / result->sustained_seconds;
}

static double sustained_microseconds(const measurement *result) {
    return 1e6 * result->sustained_seconds / (double)result->sustained_batches;
}

static void print_row(const measurement *result) {
    printf("%10s %16.1f %10.1f %10.1f %8.2f", cli_format_count(result->batch_rays).text,
           1e3 * result->first_batch_seconds, 1e-6 * rays_per_second(result),
           sustained_microseconds(result),
           (double)sustained_rays(result) / (double)result->plan.epoch_rays);
    if (isnan(result->ring_full_seconds))
        printf(" %20s\n", "-");
    else
        printf(" %20.1f\n", 1e6 * result->ring_full_seconds);
}

void report_table(const rf_device_info *device, const measurement *results, size_t count) {
    const rf_plan *plan = &results->plan;
    const rf_stream_stats *stats = &results->stats;
    printf("device    %s (%s), with %s\n", cli_format_device(device->device).text, device->name,
           cli_format_quantity(plan->threads, "decoding thread").text);
    printf("held      %s on the device (budget %s), %s on the host\n",
           cli_format_bytes(stats->device_bytes).text, cli_format_bytes(plan->budget_bytes).text,
           cli_format_bytes(stats->host_bytes).text);
    printf("reads     %s\n", cli_format_reads(stats).text);
    printf("epoch     %s rays, %s\n\n", cli_format_count(plan->epoch_rays).text,
           plan->resident ? "which fit the ring and are read once" : "streamed from the store");
    puts("     batch   first batch ms   M rays/s   µs/batch   epochs   ring full µs/batch");
    for (size_t i = 0; i < count; i++)
        print_row(&results[i]);
}

static json_object *row_json(const measurement *result) {
    json_object *json = cli_json_object();
    cli_json_set_count(json, "batch_rays", result->batch_rays);
    cli_json_set_number(json, "first_batch_seconds", result->first_batch_seconds);
    cli_json_set_count(json, "rays", sustained_rays(result));
    cli_json_set_number(json, "seconds", result->sustained_seconds);
    cli_json_set_number(json, "rays_per_second", rays_per_second(result));
    cli_json_set_number(json, "us_per_batch", sustained_microseconds(result));
    cli_json_set_count(json, "read_bytes", result->stats.read_bytes);
    cli_json_set_count(json, "stall_count", result->stats.stall_count);
    cli_json_set_number(json, "stall_seconds", result->stats.stall_seconds);
    cli_json_set_number(json, "ring_full_us_per_batch", 1e6 * result->ring_full_seconds);
    cli_json_set_count(json, "ring_full_rounds", result->ring_full_rounds);
    return json;
}

void report_json(const rf_device_info *device, const measurement *results, size_t count) {
    const rf_plan *plan = &results->plan;
    const rf_stream_stats *stats = &results->stats;
    json_object *json = cli_json_object();
    cli_json_set_text(json, "device", cli_format_device(device->device).text);
    cli_json_set_text(json, "device_name", device->name);
    cli_json_set_count(json, "threads", plan->threads);
    cli_json_set_count(json, "budget_bytes", plan->budget_bytes);
    cli_json_set_count(json, "device_bytes", stats->device_bytes);
    cli_json_set_count(json, "host_bytes", stats->host_bytes);
    cli_json_set_text(json, "io", cli_io_name(stats->io));
    cli_json_set_flag(json, "direct", stats->direct);
    cli_json_set_flag(json, "pinned", stats->pinned);
    cli_json_set_count(json, "epoch_rays", plan->epoch_rays);
    cli_json_set_flag(json, "resident", plan->resident);
    json_object *rows = cli_json_array();
    for (size_t i = 0; i < count; i++)
        cli_json_append(rows, row_json(&results[i]));
    cli_json_set(json, "batches", rows);
    cli_json_print(stdout, json);
}
