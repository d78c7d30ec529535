#include "sweep/settings.h"

#include "stream_options.h"

#include <stdlib.h>
#include <string.h>

#define DEFAULT_BUDGETS "8M,64M,512M,auto"
#define DEFAULT_BATCHES "4096,65536,1048576"

typedef bool item_parser(const char *text, size_t index, settings *asked);

/* The number of items in a list with commas, or 0 if there is a bad one or too many. */
static size_t parse_list(const char *text, item_parser *parse_item, settings *asked) {
    char copy[256];
    if (snprintf(copy, sizeof copy, "%s", text) >= (int)sizeof copy)
        return 0;
    size_t count = 0;
    for (char *rest = copy; rest; count++)
        if (count == MAX_LIST_ITEMS || !parse_item(strsep(&rest, ","), count, asked))
            return 0;
    return count;
}

static bool parse_budget(const char *text, size_t index, settings *asked) {
    budget *item = &asked->budgets[index];
    *item = (budget){0};
    snprintf(item->name.text, sizeof item->name.text, "%s", text);
    return strcmp(text, "auto") == 0 || !cli_parse_size(text, &item->size);
}

static const char *parse_budgets(const char *text, void *target) {
    settings *asked = target;
    asked->budget_count = parse_list(text, parse_budget, asked);
    return asked->budget_count ? NULL : "up to 16 sizes, such as 8M,1.5G,25%,auto";
}

static bool parse_batch(const char *text, size_t index, settings *asked) {
    return !cli_parse_positive(text, &asked->batches[index]);
}

static const char *parse_batches(const char *text, void *target) {
    settings *asked = target;
    asked->batch_count = parse_list(text, parse_batch, asked);
    return asked->batch_count ? NULL : "up to 16 numbers of rays, such as 4096,65536";
}

static bool parse_part(const char *text, size_t index, settings *asked) {
    static const struct {
        const char *name;
        unsigned parts;
    } PARTS[] = {{"first", 0},
                 {"rate", PART_RATE},
                 {"full", PART_FULL},
                 {"ceilings", PART_RATE | PART_FULL | PART_CEILINGS}};
    for (size_t i = 0; i < CLI_COUNT(PARTS); i++) {
        if (strcmp(text, PARTS[i].name) == 0) {
            asked->parts = (index ? asked->parts : 0) | PARTS[i].parts;
            return true;
        }
    }
    return false;
}

static const char *parse_parts(const char *text, void *target) {
    settings *asked = target;
    asked->details = true; /* or some of the parts would be timed and not shown */
    return parse_list(text, parse_part, asked) ? NULL : "some of first,rate,full,ceilings";
}

static const char *parse_percentage(const char *text, void *target) {
    cli_size size = {0};
    bool bad = cli_parse_size(text, &size) || size.bytes;
    *(double *)target = size.fraction;
    return bad ? "a percentage above 0 and up to 100, such as 2%" : NULL;
}

static const char *parse_start(const char *text, void *target) {
    double *start = target;
    *start = 0;
    bool good = strcmp(text, "0%") == 0 || (!parse_percentage(text, start) && *start < 1);
    return good ? NULL : "a percentage below 100, such as 50%";
}

static const char *parse_bytes(const char *text, void *target) {
    cli_size size = {0};
    bool bad = cli_parse_size(text, &size) || !size.bytes;
    *(uint64_t *)target = size.bytes;
    return bad ? "a size such as 100M" : NULL;
}

static void parse_options(int argc, char **argv, settings *asked) {
    rf_stream_options *stream = &asked->stream;
    const cli_option options[] = {
        {"budget", 0, "SIZE,...", parse_budgets, asked,
         "the stream's device memory (default " DEFAULT_BUDGETS ")"},
        {"batch", 0, "N,...", parse_batches, asked, "batch sizes (default " DEFAULT_BATCHES ")"},
        {"step-seconds", 0, "S", cli_parse_seconds, &asked->step_seconds,
         "also act as a trainer that takes this long for a batch"},
        {"only", 0, "PART,...", parse_parts, asked,
         "time only first (batch), rate, full (prefetch) or ceilings (each stage)"},
        {"start", 0, "N%", parse_start, &asked->begin,
         "resume at this point of the epoch (default 0%)"},
        {"end", 0, "N%", parse_percentage, &asked->end,
         "stop at this point of the epoch (default 100%)"},
        {"whole", 0, NULL, cli_parse_flag, &asked->whole,
         "take every ray between those points, not short stretches"},
        {"seconds", 0, "S", cli_parse_seconds, &asked->seconds,
         "the least length of each stretch or test (default 0.15)"},
        {"take-vram", 0, "SIZE", cli_parse_size, &asked->taken,
         "first allocate this much on the GPU, or this share of what is free"},
        {"max-reads", 0, "N", cli_parse_positive, &stream->max_reads_per_second,
         "throttle the disk to this many reads a second"},
        {"max-read-bytes", 0, "SIZE", parse_bytes, &stream->max_read_bytes_per_second,
         "throttle the disk to this many bytes a second"},
        {"patience", 0, "S", cli_parse_seconds, &asked->patience,
         "give up on data that takes more seconds than this (default 30)"},
        {"details", 0, NULL, cli_parse_flag, &asked->details,
         "also print waiting times, memory, and the speed of each stage"},
        {"json", 0, NULL, cli_parse_flag, &asked->json, "print JSON"},
        {"csv", 0, NULL, cli_parse_flag, &asked->csv, "print CSV"},
        {"output", 'o', "NAME", cli_parse_text, &asked->output_name,
         "also write NAME.json and NAME.csv"},
        CLI_STREAM_OPTIONS(stream),
    };
    const cli_command command = {
        .name = "rayfeed-bench",
        .usage = "STORE [options]",
        .summary = "Recommends a memory budget for a store. To that end it times a stream of\n"
                   "origins, directions and colours at several budgets and batch sizes.\n\n"
                   "'rayfeed-bench views STORE' times whole views.\n"
                   "'rayfeed-bench layers STORE' times streams with layers.\n"
                   "'rayfeed-bench survey -o STORE' makes a large store to try it on.",
        .operand = "STORE",
        .options = options,
        .option_count = CLI_COUNT(options),
    };
    asked->store_path = cli_parse(&command, argc, argv);
}

settings parse_settings(int argc, char **argv) {
    settings asked = {.stream = RF_INIT(rf_stream_options),
                      .parts = PART_RATE | PART_FULL | PART_CEILINGS,
                      .end = 1,
                      .seconds = 0.15,
                      .patience = 30};
    parse_options(argc, argv, &asked);
    if (cli_check_stream_options(&asked.stream))
        exit(CLI_BAD_USAGE);
    if (asked.end <= asked.begin)
        exit(cli_usage_error(
            "--end must come after --start; both count from the epoch's beginning"));
    if (asked.json && asked.csv)
        exit(cli_usage_error("choose --json or --csv, or write both with -o NAME"));

    asked.default_budgets = asked.budget_count == 0;
    if (asked.default_budgets)
        parse_budgets(DEFAULT_BUDGETS, &asked);
    if (asked.batch_count == 0)
        parse_batches(DEFAULT_BATCHES, &asked);
    return asked;
}
