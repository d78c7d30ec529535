#include "stream_options.h"

#include <string.h>

const char *cli_parse_budget(const char *text, void *target) {
    rf_stream_options *options = target;
    cli_size size = {0};
    const char *expected = strcmp(text, "auto") == 0 ? NULL : cli_parse_size(text, &size);
    options->budget_bytes = size.bytes;
    options->budget_fraction = size.fraction;
    return expected;
}

const char *cli_parse_switch(const char *text, void *target) {
    (void)text;
    *(uint32_t *)target = 1;
    return NULL;
}

const char *cli_parse_layer_name(const char *text, void *target) {
    cli_layer_names *layers = target;
    if (layers->count == RF_MAX_STREAM_LAYERS)
        return "at most 8 layers";
    layers->names[layers->count++] = text;
    return NULL;
}

int cli_check_stream_options(const rf_stream_options *options) {
    uint32_t world_size = options->world_size ? options->world_size : 1;
    if (options->rank >= world_size)
        return cli_usage_error("--rank %u must be below --world, which is %u", options->rank,
                               world_size);
    return CLI_OK;
}

cli_label cli_format_reads(const rf_stream_stats *stats) {
    cli_label label;
    snprintf(label.text, sizeof label.text, "%s, %s",
             stats->io == RF_IO_URING ? "io_uring" : "pread",
             stats->direct ? "direct" : "buffered");
    return label;
}
