/* rayfeed-bench: how fast a store streams on this machine. */
#include "cli.h"
#include "measure.h"
#include "report.h"
#include "stream_options.h"
#include "survey/survey.h"

#include <string.h>

enum { MAX_BATCH_SIZES = 16 };

typedef struct batch_sizes {
    uint32_t rays[MAX_BATCH_SIZES];
    size_t count;
} batch_sizes;

typedef struct request {
    const char *store_path;
    rf_stream_options stream;
    batch_sizes batches;
    double seconds;
    bool json;
} request;

static const char *parse_batch_sizes(const char *text, void *target) {
    static const char EXPECTED[] = "up to 16 numbers of rays, such as 4096,65536";
    batch_sizes *sizes = target;
    char copy[256];
    if (snprintf(copy, sizeof copy, "%s", text) >= (int)sizeof copy)
        return EXPECTED;
    sizes->count = 0;
    for (char *rest = copy; rest; sizes->count++) {
        if (sizes->count == MAX_BATCH_SIZES ||
            cli_parse_positive(strsep(&rest, ","), &sizes->rays[sizes->count]))
            return EXPECTED;
    }
    return NULL;
}

static int benchmark(request *job) {
    rf_device_info device = RF_INIT(rf_device_info);
    rf_store *store = NULL;
    if (cli_check(rf_device_query(job->stream.device, &device)) ||
        cli_check(rf_store_open(job->store_path, &store)))
        return CLI_FAILED;
    job->stream.device = device.device;

    measurement results[MAX_BATCH_SIZES];
    int status = CLI_OK;
    for (size_t i = 0; status == CLI_OK && i < job->batches.count; i++)
        status =
            measure_stream(store, &job->stream, job->batches.rays[i], job->seconds, &results[i]);
    rf_store_close(store);
    if (status == CLI_OK)
        (job->json ? report_json : report_table)(&device, results, job->batches.count);
    return status;
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "survey") == 0)
        return cli_finish(survey_command(argc, argv));

    request job = {
        .stream = RF_INIT(rf_stream_options),
        .batches = {.rays = {4096, 65536, 1048576}, .count = 3},
        .seconds = 2,
    };
    const cli_option options[] = {
        {"batch", 0, "N,N,...", parse_batch_sizes, &job.batches,
         "batch sizes (default 4096,65536,1048576)"},
        {"seconds", 0, "S", cli_parse_seconds, &job.seconds,
         "the length of each of a batch size's two tests (default 2)"},
        {"json", 0, NULL, cli_parse_flag, &job.json, "print JSON"},
        CLI_STREAM_OPTIONS(&job.stream),
    };
    const cli_command command = {
        .name = "rayfeed-bench",
        .usage = "STORE [--budget SIZE] [options]",
        .summary = "Times a stream of origins, directions and colours: the first batch, the rate\n"
                   "that it sustains, and one batch when the ring is full.\n\n"
                   "'rayfeed-bench survey -o STORE' makes a large store to try it on.",
        .operand = "STORE",
        .options = options,
        .option_count = CLI_COUNT(options),
    };
    job.store_path = cli_parse(&command, argc, argv);
    if (cli_check_stream_options(&job.stream))
        return CLI_BAD_USAGE;
    return cli_finish(benchmark(&job));
}
