/* The options that choose a stream, so that every program spells them the same way. */
#ifndef RAYFEED_CLI_STREAM_OPTIONS_H
#define RAYFEED_CLI_STREAM_OPTIONS_H

#include "cli.h"

/* Rows for a cli_option table, which fill the rf_stream_options at `o`. */
/* clang-format off */
#define CLI_PLAN_OPTIONS(o)                                                                        \
    {"budget", 0, "SIZE", cli_parse_budget, (o),                                                   \
     "device memory: 64M, 1.5G or 25% of what is free (default: automatic)"},                      \
    {"device", 0, "DEVICE", cli_parse_device, &(o)->device,                                        \
     "cpu, cuda or cuda:N (default: a GPU if there is one)"},                                      \
    {"split", 0, "SPLIT", cli_parse_split, &(o)->split, "train (default), val, test or all"},      \
    {"disregard-mask", 0, NULL, cli_parse_switch, &(o)->disregard_mask,                            \
     "stream the pixels that masks ignore, too"},                                                  \
    {"rank", 0, "R", cli_parse_u32, &(o)->rank, "take share number R, counted from 0"},            \
    {"world", 0, "W", cli_parse_positive, &(o)->world_size, "of W equal shares (default 1)"},      \
    {"threads", 0, "N", cli_parse_positive, &(o)->threads,                                         \
     "decoding threads (default: all cores but one, up to 16)"}

#define CLI_STREAM_OPTIONS(o)                                                                      \
    CLI_PLAN_OPTIONS(o),                                                                           \
    {"seed", 0, "N", cli_parse_u64, &(o)->seed, "the seed of the order (default 0)"},              \
    {"io", 0, "METHOD", cli_parse_io, &(o)->io, "uring or pread (default: uring where allowed)"},  \
    {"buffered", 0, NULL, cli_parse_switch, &(o)->buffered,                                        \
     "read through the page cache, not O_DIRECT"}
/* clang-format on */

cli_parser cli_parse_budget; /* rf_stream_options */
cli_parser cli_parse_switch; /* uint32_t, which becomes 1 */

/* CLI_OK, or a usage error for options that contradict each other. */
int cli_check_stream_options(const rf_stream_options *options);

/* "io_uring, direct" or "pread, buffered". */
cli_label cli_format_reads(const rf_stream_stats *stats);

#endif
