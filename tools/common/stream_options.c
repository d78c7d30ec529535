#include "stream_options.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *cli_parse_budget(const char *text, void *target) {
    rf_stream_options *options = target;
    cli_size size = {0};
    const char *expected = strcmp(text, "auto") == 0 ? NULL : cli_parse_size(text, &size);
    options->budget_bytes = size.bytes;
    options->budget_fraction = size.fraction;
    return expected;
}

const char *cli_parse_region(const char *text, void *target) {
    static rf_box box;
    for (int i = 0; i < 6; i++) {
        char *end = NULL;
        const float number = strtof(text, &end);
        if (end == text || *end != (i < 5 ? ',' : '\0') || !isfinite(number))
            return "six numbers with commas between them, such as -1,-1,0,1,1,2";
        if (i >= 3 && number <= box.min[i % 3])
            return "a box whose first corner is below its second along x, y and z";
        (i < 3 ? box.min : box.max)[i % 3] = number;
        text = end + 1;
    }
    ((rf_stream_options *)target)->region = &box;
    return NULL;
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
