/* What the user asks of a sweep. */
#ifndef RAYFEED_BENCH_SETTINGS_H
#define RAYFEED_BENCH_SETTINGS_H

#include "cli.h"

enum { MAX_LIST_ITEMS = 16 };

/* The first batch is always timed. */
enum { PART_RATE = 1, PART_FULL = 2, PART_CEILINGS = 4 };

typedef struct budget {
    cli_label name;
    cli_size size; /* zero for automatic */
} budget;

typedef struct settings {
    const char *store_path;
    rf_stream_options stream;
    budget budgets[MAX_LIST_ITEMS];
    uint32_t batches[MAX_LIST_ITEMS];
    size_t budget_count, batch_count;
    bool default_budgets;

    unsigned parts;
    double begin, end; /* fractions of an epoch */
    bool whole;        /* take all that lies between them, not samples */
    double seconds, patience;
    double step_seconds; /* 0 for no paced run */
    cli_size taken;      /* device memory to take away */

    bool details, json, csv;
    const char *output_name;
} settings;

/* Exits after --help or bad usage. */
settings parse_settings(int argc, char **argv);

#endif
