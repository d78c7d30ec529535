/* rayfeed sample: a stream's rays as a NumPy record array. */
#include "cli.h"
#include "commands.h"
#include "files.h"
#include "npy.h"
#include "stream_options.h"

#include <string.h>
#include <sys/param.h>

#define FIELDS (RF_FIELDS_BASIC | RF_FIELD_ALPHA | RF_FIELD_IMAGE | RF_FIELD_PIXEL)
#define NO_COUNT UINT64_MAX

typedef struct request {
    const char *store_path;
    const char *output_path;
    uint64_t ray_count;
    uint64_t skipped_rays;
    uint32_t batch_rays;
    bool with_depth;
    rf_stream_options stream;
} request;

typedef struct record {
    uint32_t image, x, y;
    float origin[3], direction[3], rgba[4];
    float depth; /* written only on request */
} record;

#define USUAL_FIELDS                                                                               \
    "('image', '<u4'), ('x', '<u4'), ('y', '<u4'), ('origin', '<f4', (3,)), "                      \
    "('direction', '<f4', (3,)), ('rgba', '<f4', (4,))"
_Static_assert(sizeof(record) == 56 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "records are written as they lie in memory");

static int write_npy_header(cli_output *output, const request *job) {
    const npy_header header = npy_make_header(
        job->with_depth ? "[" USUAL_FIELDS ", ('depth', '<f4')]" : "[" USUAL_FIELDS "]",
        &job->ray_count, 1);
    return cli_output_write(output, header.bytes, NPY_HEADER_BYTES);
}

static record record_at(const rf_batch *batch, size_t ray) {
    record row = {
        .image = batch->image[ray],
        .x = batch->pixel[2 * ray],
        .y = batch->pixel[2 * ray + 1],
        .rgba[3] = batch->alpha[ray],
        .depth = batch->depth ? batch->depth[ray] : 0,
    };
    memcpy(row.origin, &batch->origin[3 * ray], 3 * sizeof(float));
    memcpy(row.direction, &batch->direction[3 * ray], 3 * sizeof(float));
    memcpy(row.rgba, &batch->color[3 * ray], 3 * sizeof(float));
    return row;
}

static int write_records(cli_output *output, const rf_batch *batch, size_t count) {
    enum { ROWS = 1024 };
    char rows[ROWS * sizeof(record)];
    size_t row_bytes = batch->depth ? sizeof(record) : offsetof(record, depth);
    for (size_t first = 0; first < count; first += ROWS) {
        size_t row_count = MIN(count - first, ROWS);
        for (size_t i = 0; i < row_count; i++) {
            const record row = record_at(batch, first + i);
            memcpy(rows + i * row_bytes, &row, row_bytes);
        }
        if (cli_output_write(output, rows, row_count * row_bytes))
            return CLI_FAILED;
    }
    return CLI_OK;
}

static int write_rays(const request *job, rf_stream *stream) {
    rf_device device = rf_stream_device(stream);
    size_t capacity = job->ray_count ? MIN(job->ray_count, job->batch_rays) : 1;
    uint32_t fields = FIELDS | (job->with_depth ? RF_FIELD_DEPTH : 0);
    rf_batch on_device = RF_INIT(rf_batch);
    rf_batch on_host = RF_INIT(rf_batch);
    cli_output output = {0};
    int status = CLI_FAILED;
    if (cli_check(rf_batch_alloc(device, capacity, fields, &on_device)) ||
        cli_check(rf_batch_alloc(RF_DEVICE_CPU, capacity, fields, &on_host)) ||
        cli_output_open(&output, job->output_path) || write_npy_header(&output, job))
        goto done;

    for (uint64_t left = job->ray_count; left > 0;) {
        size_t count = MIN(left, capacity);
        if (cli_check(rf_stream_next(stream, count, &on_device, NULL)) ||
            cli_check(rf_batch_copy(device, &on_host, &on_device, count, NULL)) ||
            write_records(&output, &on_host, count))
            goto done;
        left -= count;
    }
    status = CLI_OK;
done:
    rf_batch_free(RF_DEVICE_CPU, &on_host);
    rf_batch_free(device, &on_device);
    return cli_output_close(&output, status);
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
                  write_rays(job, stream) || print_statistics(stream);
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
        CLI_BUDGET_OPTION(&job.stream),
        CLI_STREAM_OPTIONS(&job.stream),
    };
    const cli_command command = {
        .name = "rayfeed sample",
        .usage = "STORE -n RAYS -o FILE.npy [options]",
        .summary = "Writes the rays that a trainer would get, as a NumPy record array with the\n"
                   "fields image, x, y, origin, direction and rgba.",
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
        cli_check_stream_options(&job.stream))
        return CLI_BAD_USAGE;
    return sample(&job);
}
