/* rayfeed sample: a stream's rays as a NumPy record array. */
#include "cli.h"
#include "commands.h"
#include "layer_samples.h"
#include "ray_table.h"
#include "store_access.h"
#include "stream_options.h"

#include <string.h>

#define NO_COUNT UINT64_MAX

typedef struct request {
    const char *store_path;
    const char *output_path;
    uint64_t ray_count;
    uint64_t skipped_rays;
    uint32_t batch_rays;
    bool with_depth, with_image_number;
    cli_layer_names layers;
    rf_stream_options stream;
} request;

static int write_rays(const request *job, const rf_store *store, rf_stream *stream) {
    extra_columns extras = {
        .fields = (job->with_depth ? RF_FIELD_DEPTH : 0) |
                  (job->stream.with_time ? RF_FIELD_TIME : 0) |
                  (job->with_image_number ? RF_FIELD_IMAGE_NUMBER : 0),
        .layer_count = job->layers.count,
    };
    for (uint32_t i = 0, number; i < job->layers.count; i++) {
        if (cli_find_layer(store, job->layers.names[i], &number))
            return CLI_FAILED;
        extras.layers[i] = store_layer(store, 0, number);
    }
    cli_output output = {0};
    const bool failed = cli_output_open(&output, job->output_path) ||
                        write_ray_table(&output, stream, &extras, job->ray_count, job->batch_rays);
    return cli_output_close(&output, failed ? CLI_FAILED : CLI_OK);
}

static int print_statistics(rf_stream *stream) {
    rf_stream_stats stats = RF_INIT(rf_stream_stats);
    if (cli_check(rf_stream_get_stats(stream, &stats)))
        return CLI_FAILED;
    fprintf(stderr, "device    %s\n", cli_format_device(rf_stream_device(stream)).text);
    fprintf(stderr, "held      %s on the device, %s on the host\n",
            cli_format_bytes(stats.device_bytes).text, cli_format_bytes(stats.host_bytes).text);
    fprintf(stderr, "read      %s in %s (%s)\n", cli_format_bytes(stats.read_bytes).text,
            cli_format_quantity(stats.read_count, "read").text, cli_format_reads(&stats).text);
    fprintf(stderr, "stalls    %s, %.3f s in all\n", cli_format_count(stats.stall_count).text,
            stats.stall_seconds);
    return CLI_OK;
}

static int sample(const request *job) {
    rf_store *store = NULL;
    rf_stream *stream = NULL;
    bool failed = cli_check(rf_store_open(job->store_path, &store)) ||
                  cli_check(rf_stream_open(store, &job->stream, &stream)) ||
                  (job->skipped_rays && cli_check(rf_stream_seek(stream, job->skipped_rays))) ||
                  write_rays(job, store, stream) || print_statistics(stream);
    rf_stream_close(stream);
    rf_store_close(store);
    return failed ? CLI_FAILED : CLI_OK;
}

/* Streams count their rays below 2^62. */
static const char *parse_ray_count(const char *text, void *target) {
    if (cli_parse_u64(text, target) || *(uint64_t *)target >> 62)
        return "a whole number below 2^62";
    return NULL;
}

/* NumPy refuses a record with two fields of one name. */
static int check_layer_names(const request *job) {
    static const char *const FIELDS[] = {"image", "x",     "y",    "origin",      "direction",
                                         "rgba",  "depth", "time", "image_number"};
    for (uint32_t i = 0; i < job->layers.count; i++)
        for (size_t field = 0; field < CLI_COUNT(FIELDS); field++)
            if (strcmp(job->layers.names[i], FIELDS[field]) == 0)
                return cli_usage_error("the layer %s has the name of one of the file's own fields; "
                                       "pack it under another",
                                       FIELDS[field]);
    return CLI_OK;
}

int sample_command(int argc, char **argv) {
    request job = {
        .ray_count = NO_COUNT, .batch_rays = 65536, .stream = RF_INIT(rf_stream_options)};
    const cli_option options[] = {
        {"rays", 'n', "RAYS", parse_ray_count, &job.ray_count, "how many rays to write"},
        {"output", 'o', "FILE", cli_parse_text, (void *)&job.output_path, "the .npy file to write"},
        {"skip", 0, "RAYS", parse_ray_count, &job.skipped_rays, "start this far into the stream"},
        {"batch", 0, "N", cli_parse_positive, &job.batch_rays,
         "rays to take at a time (default 65536)"},
        {"depth", 0, NULL, cli_parse_flag, &job.with_depth,
         "add the field depth: z-depth in scene units, 0 for unknown"},
        {"time", 0, NULL, cli_parse_switch, &job.stream.with_time,
         "add the field time, which is the image's"},
        {"image-number", 0, NULL, cli_parse_flag, &job.with_image_number,
         "add the field image_number: the image's place among those of the stream"},
        CLI_LAYER_OPTION(&job.layers),
        CLI_BUDGET_OPTION(&job.stream),
        CLI_STREAM_OPTIONS(&job.stream),
    };
    const cli_command command = {
        .name = "rayfeed sample",
        .usage = "STORE -n RAYS -o FILE.npy [options]",
        .summary = "Writes the rays that a trainer would get, as a NumPy record array with the\n"
                   "fields image, x, y, origin, direction and rgba, and one for each layer.",
        .operand = "STORE",
        .options = options,
        .option_count = CLI_COUNT(options),
    };
    job.store_path = cli_parse(&command, argc, argv);
    if (job.ray_count == NO_COUNT)
        return cli_usage_error("-n RAYS is missing");
    if (!job.output_path)
        return cli_usage_error("-o FILE.npy is missing");
    if (cli_check_not_the_store(job.output_path, job.store_path) ||
        cli_check_stream_options(&job.stream) || check_layer_names(&job))
        return CLI_BAD_USAGE;
    job.stream.layers = job.layers.names;
    job.stream.layer_count = job.layers.count;
    cli_warn_of_fallback(job.stream.device);
    return sample(&job);
}
