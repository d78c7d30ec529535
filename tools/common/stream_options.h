/* The options that choose a stream, so that every program spells them the same way. */
#ifndef RAYFEED_CLI_STREAM_OPTIONS_H
#define RAYFEED_CLI_STREAM_OPTIONS_H

#include "cli.h"

/* Rows for a cli_option table, which fill the rf_stream_options at `o`. The budget stands apart,
 * since rayfeed-bench takes a list of them. */
/* clang-format off */
#define CLI_BUDGET_OPTION(o)                                                                       \
    {"budget", 0, "SIZE", cli_parse_budget, (o),                                                   \
     "the stream's device memory: 64M, 1.5G, 25% of what is free, or auto (default)"}

#define CLI_DEVICE_OPTION(o)                                                                       \
    {"device", 0, "DEVICE", cli_parse_device, &(o)->device,                                        \
     "cpu, cuda or cuda:N (default: a GPU if there is one)"}

#define CLI_LAYER_OPTION(names)                                                                    \
    {"layer", 0, "NAME", cli_parse_layer_name, (names), "carry this layer; repeatable"}

#define CLI_PLAN_OPTIONS(o)                                                                        \
    CLI_DEVICE_OPTION(o),                                                                          \
    {"split", 0, "SPLIT", cli_parse_split, &(o)->split, "train (default), val, test or all"},      \
    {"region", 0, "BOX", cli_parse_region, (o),                                                    \
     "take only what can see the box X0,Y0,Z0,X1,Y1,Z1"},                                          \
    {"disregard-mask", 0, NULL, cli_parse_switch, &(o)->disregard_mask,                            \
     "stream the pixels that masks ignore, too"},                                                  \
    {"rank", 0, "R", cli_parse_u32, &(o)->rank, "which share to take, from 0 (default 0)"},        \
    {"world", 0, "W", cli_parse_positive, &(o)->world_size,                                        \
     "how many equal shares an epoch has (default 1)"},                                            \
    {"order-version", 0, "V", cli_parse_positive, &(o)->order_version,                             \
     "1 or 2 (default: 1 for rays with no JPEG image or layer, else 2)"},                                \
    {"threads", 0, "N", cli_parse_positive, &(o)->threads,                                         \
     "decoding threads (default: all cores but one, up to 16)"}

#define CLI_STREAM_OPTIONS(o)                                                                      \
    CLI_PLAN_OPTIONS(o),                                                                           \
    {"seed", 0, "N", cli_parse_u64, &(o)->seed, "the seed of the order (default 0)"},              \
    {"io", 0, "METHOD", cli_parse_io, &(o)->io, "uring or pread (default: uring where allowed)"},  \
    {"buffered", 0, NULL, cli_parse_switch, &(o)->buffered,                                        \
     "read through the page cache, not O_DIRECT"}
/* clang-format on */

cli_parser cli_parse_budget; /* rf_stream_options: a size, or auto */
cli_parser cli_parse_region; /* rf_stream_options: six numbers, kept until the next call */
cli_parser cli_parse_switch; /* uint32_t, which becomes 1 */

typedef struct cli_layer_names {
    const char *names[RF_MAX_STREAM_LAYERS];
    uint32_t count;
} cli_layer_names;

cli_parser cli_parse_layer_name; /* cli_layer_names, which gains one */

/* CLI_OK, or a usage error for options that contradict each other. */
int cli_check_stream_options(const rf_stream_options *options);

/* "io_uring, direct" or "pread, buffered". */
cli_label cli_format_reads(const rf_stream_stats *stats);

#endif
