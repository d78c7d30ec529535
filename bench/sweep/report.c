#include "sweep/report.h"

#include "alloc.h"
#include "files.h"
#include "json_output.h"
#include "sweep/verdict.h"

#include <math.h>
#include <stdlib.h>

static void set_size(json_object *json, const char *key, double bytes) {
    if (bytes >= 0)
        cli_json_set_count(json, key, (uint64_t)bytes);
    else
        cli_json_set(json, key, NULL);
}

static void set_joined(json_object *json, const char *head, const char *tail, double number) {
    char *key = format_text("%s_%s", head, tail);
    cli_json_set_number(json, key, number);
    free(key);
}

static void set_waits(json_object *json, const char *name, wait_summary wait) {
    set_joined(json, name, "median_seconds", wait.median);
    set_joined(json, name, "p99_seconds", wait.p99);
    set_joined(json, name, "max_seconds", wait.max);
}

/* One line of the CSV file. */
static json_object *row_json(const sweep *run, const row *result) {
    const verdict found = judge(run, result);
    json_object *json = cli_json_object();
    cli_json_set_text(json, "budget", result->budget->name.text);
    cli_json_set_count(json, "budget_bytes", result->plan.budget_bytes);
    cli_json_set_count(json, "batch_rays", result->batch_rays);
    cli_json_set_flag(json, "resident", result->plan.resident);
    cli_json_set_count(json, "segment_rays", result->plan.segment_rays);

    cli_json_set_count(json, "device_bytes", result->stats.device_bytes);
    cli_json_set_count(json, "host_bytes", result->stats.host_bytes);
    cli_json_set_count(json, "index_bytes", result->plan.index_bytes);
    set_size(json, "peak_vram_bytes", result->peak_vram_bytes);
    set_size(json, "peak_host_bytes", result->peak_host_bytes);
    set_size(json, "baseline_host_bytes", result->baseline_host_bytes);

    cli_json_set_number(json, "first_batch_seconds", result->first_batch_seconds);
    cli_json_set_number(json, "slowest_seek_seconds", result->rate.slowest_seek_seconds);
    cli_json_set_number(json, "rays_per_second", result->rate.rays_per_second);
    cli_json_set_number(json, "worst_rays_per_second", result->rate.worst_rays_per_second);
    set_waits(json, "wait", result->rate.wait);
    cli_json_set_number(json, "read_bytes_per_ray", result->rate.read_bytes_per_ray);
    cli_json_set_number(json, "reads_per_ray", result->rate.reads_per_ray);
    cli_json_set_number(json, "decoded_pixels_per_ray",
                        demand_of(&run->asked, &run->jpeg, result).decoded_pixels);
    cli_json_set_number(json, "cpu_cores", result->rate.cpu_cores);
    cli_json_set_number(json, "background_cores", result->rate.background_cores);
    cli_json_set_number(json, "ring_full_seconds", result->full.batch_seconds);
    cli_json_set_number(json, "idle_cores", result->full.idle_cores);

    cli_json_set_number(json, "pace_rays_per_second", found.pace);
    cli_json_set_number(json, "background_cores_at_pace", found.background_cores_at_pace);
    if (isnan(result->rate.rays_per_second))
        cli_json_set(json, "keeps_up", NULL);
    else
        cli_json_set_flag(json, "keeps_up", found.keeps_up);
    cli_json_set_number(json, "paced_rays_per_second", result->paced.rays_per_second);
    set_waits(json, "paced_wait", result->paced.wait);

    set_size(json, "disk_bytes_per_read", result->disk_bytes_per_read);
    cli_json_set_number(json, "disk_bytes_per_second", result->disk_bytes_per_second);
    for (int i = 0; i < CEILINGS; i++)
        set_joined(json, CEILING_NAMES[i], "ceiling", found.ceilings[i]);
    cli_json_set(json, "binding_ceiling", found.binding ? cli_json_text(found.binding) : NULL);
    cli_json_set_number(json, "ceiling_share", found.ceiling_share);
    return json;
}

static json_object *stretches_json(const rate *speed) {
    json_object *list = cli_json_array();
    for (size_t i = 0; i < speed->stretch_count; i++) {
        const stretch *part = &speed->stretches[i];
        json_object *json = cli_json_object();
        cli_json_set_number(json, "begin", part->begin);
        cli_json_set_number(json, "end", part->end);
        cli_json_set_count(json, "rays", part->rays);
        cli_json_set_number(json, "seconds", part->used.seconds);
        cli_json_set_count(json, "read_bytes", part->read_bytes);
        cli_json_append(list, json);
    }
    return list;
}

static json_object *recommendation_json(const sweep *run) {
    const recommendation advice = recommend(run);
    json_object *json = cli_json_object();
    cli_json_set_count(json, "batch_rays", run->rows->batch_rays);
    cli_json_set_number(json, "pace_rays_per_second", judge(run, run->rows).pace);
    set_size(json, "budget_bytes", advice.choice ? (double)advice.choice->plan.budget_bytes : NAN);
    cli_json_set_text(json, "text", advice.text);
    return json;
}

static json_object *sweep_json(const sweep *run) {
    const settings *asked = &run->asked;
    const row *first = run->rows;
    json_object *json = cli_json_object();
    cli_json_set_text(json, "device", cli_format_device(run->device.device).text);
    cli_json_set_text(json, "device_name", run->device.name);
    cli_json_set_count(json, "device_free_bytes", run->device.free_bytes);
    cli_json_set_count(json, "taken_bytes", run->taken_bytes);
    cli_json_set_count(json, "store_bytes", run->file.bytes);
    cli_json_set_count(json, "image_count", first->plan.image_count);
    cli_json_set_count(json, "epoch_rays", first->plan.epoch_rays);
    cli_json_set_count(json, "threads", first->plan.threads);
    cli_json_set_text(json, "io", cli_io_name(first->stats.io));
    cli_json_set_flag(json, "direct", first->stats.direct);
    cli_json_set_flag(json, "pinned", first->stats.pinned);
    cli_json_set_text(json, "method", asked->whole ? "whole" : "sampled");
    cli_json_set_number(json, "range_begin", asked->begin);
    cli_json_set_number(json, "range_end", asked->end);
    cli_json_set_count(json, "max_reads_per_second", asked->stream.max_reads_per_second);
    cli_json_set_count(json, "max_read_bytes_per_second", asked->stream.max_read_bytes_per_second);
    cli_json_set_number(json, "step_seconds", asked->step_seconds ? asked->step_seconds : NAN);
    cli_json_set_number(json, "zstd_bytes_per_second", run->zstd_bytes_per_second);
    cli_json_set_number(json, "upload_bytes_per_second", run->upload_bytes_per_second);
    cli_json_set_number(json, "decoded_pixels_per_second", run->decoded_pixels_per_second);
    cli_json_set(json, "recommendation", recommendation_json(run));
    json_object *rows = cli_json_array();
    for (size_t i = 0; i < run->row_count; i++) {
        json_object *item = row_json(run, &run->rows[i]);
        cli_json_set(item, "stretches", stretches_json(&run->rows[i].rate));
        cli_json_append(rows, item);
    }
    cli_json_set(json, "rows", rows);
    return json;
}

static void print_json(FILE *file, const sweep *run) {
    cli_json_print(file, sweep_json(run));
}

/* No key or value can hold a comma or a quote: the only text from the user is a checked size. */
static void print_csv_line(FILE *file, json_object *json, bool keys) {
    const char *separator = "";
    json_object_iter member;
    json_object_object_foreachC(json, member) {
        const char *text = keys ? member.key : json_object_get_string(member.val);
        fprintf(file, "%s%s", separator, text ? text : "");
        separator = ",";
    }
    fputc('\n', file);
}

static void print_csv(FILE *file, const sweep *run) {
    for (size_t i = 0; i < run->row_count; i++) {
        json_object *json = row_json(run, &run->rows[i]);
        if (i == 0)
            print_csv_line(file, json, true);
        print_csv_line(file, json, false);
        json_object_put(json);
    }
}

static int open_file(cli_output *output, const char *path, const sweep *run) {
    return cli_check_not_the_store(path, run->asked.store_path) || cli_output_open(output, path);
}

static int try_file(const sweep *run, const char *extension) {
    char *path = format_text("%s.%s", run->asked.output_name, extension);
    cli_output output = {0};
    const int status = open_file(&output, path, run);
    cli_output_close(&output, CLI_FAILED); /* which leaves an older file as it was */
    free(path);
    return status;
}

static int save(const sweep *run, const char *extension, void (*print)(FILE *, const sweep *)) {
    char *path = format_text("%s.%s", run->asked.output_name, extension);
    cli_output output = {0};
    int status = open_file(&output, path, run);
    if (status == CLI_OK)
        print(output.file, run);
    status = cli_output_close(&output, status);
    free(path);
    return status;
}

int check_report_files(const sweep *run) {
    bool failed = run->asked.output_name && (try_file(run, "json") || try_file(run, "csv"));
    return failed ? CLI_FAILED : CLI_OK;
}

int report(const sweep *run) {
    if (run->asked.json)
        print_json(stdout, run);
    else if (run->asked.csv)
        print_csv(stdout, run);
    else
        print_tables(run);
    bool failed =
        run->asked.output_name && (save(run, "json", print_json) || save(run, "csv", print_csv));
    return failed ? CLI_FAILED : CLI_OK;
}
