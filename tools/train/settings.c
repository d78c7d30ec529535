#include "settings.h"

#include "stream_options.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const settings GPU_SIZES = {.steps = 20000,
                                   .samples = 1 << 18,
                                   .grid_resolution = 128,
                                   .resolution = 2048,
                                   .table_bits = 19,
                                   .test_size = RF_MAX_IMAGE_SIDE};
static const settings CPU_SIZES = {.steps = 1000,
                                   .samples = 1 << 13,
                                   .grid_resolution = 32,
                                   .resolution = 256,
                                   .table_bits = 14,
                                   .test_size = 256};

static const char *parse_order(const char *text, void *target) {
    bool uniform = strcmp(text, "uniform") == 0;
    *(ray_order *)target = uniform ? ORDER_UNIFORM : ORDER_STREAM;
    return uniform || strcmp(text, "stream") == 0 ? NULL : "stream or uniform";
}

static const char *parse_kind(const char *text, void *target) {
    bool bounded = strcmp(text, "bounded") == 0;
    *(scene_kind *)target = bounded ? SCENE_BOUNDED : SCENE_UNBOUNDED;
    return bounded || strcmp(text, "unbounded") == 0 ? NULL : "bounded or unbounded";
}

static const char *parse_bounds(const char *text, void *target) {
    settings *s = target;
    for (int i = 0; i < 6; i++) {
        char *end;
        double value = s->bounds[i / 3][i % 3] = strtod(text, &end);
        if (end == text || *end != (i < 5 ? ',' : '\0') || !isfinite(value) ||
            (i >= 3 && value <= s->bounds[0][i % 3]))
            return "a box's low corner and then its high one, such as -1,-1,0,1,1,2";
        text = end + 1;
    }
    s->has_bounds = true;
    return NULL;
}

static bool parse_within(const char *text, uint32_t *target, uint32_t low, uint32_t high) {
    return !cli_parse_u32(text, target) && *target >= low && *target <= high;
}

static const char *parse_samples(const char *text, void *target) {
    return parse_within(text, target, 4096, 1 << 24) ? NULL : "a number from 4096 to 16777216";
}

static const char *parse_grid(const char *text, void *target) {
    return parse_within(text, target, 8, 512) ? NULL : "a number from 8 to 512";
}

static const char *parse_resolution(const char *text, void *target) {
    return parse_within(text, target, 16, 65536) ? NULL : "a number from 16 to 65536";
}

static const char *parse_table_bits(const char *text, void *target) {
    return parse_within(text, target, 8, 24) ? NULL : "a number from 8 to 24";
}

settings settings_parse(int argc, char **argv) {
    settings s = {.stream = RF_INIT(rf_stream_options), .test_split = RF_SPLIT_TEST};
    const cli_option options[] = {
        {"steps", 0, "N", cli_parse_positive, &s.steps, "training steps (default 20000; CPU 1000)"},
        CLI_BUDGET_OPTION(&s.stream),
        {"order", 0, "ORDER", parse_order, &s.order,
         "stream (default), or uniform: all pixels in device memory"},
        {"seed", 0, "N", cli_parse_u64, &s.stream.seed,
         "the seed of all that is random (default 0)"},
        CLI_DEVICE_OPTION(&s.stream),
        {"scene", 0, "KIND", parse_kind, &s.kind, "bounded or unbounded (default: by the store)"},
        {"bounds", 0, "BOX", parse_bounds, &s,
         "X,Y,Z,X,Y,Z around the subject (default: stored, or guessed)"},
        {"samples", 0, "N", parse_samples, &s.samples,
         "samples in each step (default 262144; CPU 8192)"},
        {"grid", 0, "N", parse_grid, &s.grid_resolution,
         "occupancy cells on a side (default 128; CPU 32)"},
        {"hash-resolution", 0, "N", parse_resolution, &s.resolution,
         "cells on a side of the finest hash level (default 2048; CPU 256)"},
        {"table-bits", 0, "N", parse_table_bits, &s.table_bits,
         "a hash level has at most 2^N entries (default 19; CPU 14)"},
        {"test-split", 0, "SPLIT", cli_parse_split, &s.test_split,
         "the views to score: test (default), val, train or all"},
        {"test-views", 0, "N", cli_parse_positive, &s.test_views,
         "score at most N of them, evenly spaced (default: all)"},
        {"test-size", 0, "N", cli_parse_positive, &s.test_size,
         "skip pixels of the views until no side exceeds N (default: no limit; CPU 256)"},
        {"renders", 0, "DIR", cli_parse_text, &s.renders, "write the scored views there as PNG"},
        {"json", 0, NULL, cli_parse_flag, &s.json, "print the results as JSON"},
    };
    const cli_command command = {
        .name = "rayfeed-train",
        .usage = "STORE [--steps N] [--budget SIZE] [--order stream|uniform] [--json]",
        .summary =
            "Trains a hash-grid NeRF on a store's training views, and scores its test views.",
        .operand = "STORE",
        .options = options,
        .option_count = CLI_COUNT(options),
    };
    s.path = cli_parse(&command, argc, argv);
    return s;
}

void settings_complete(settings *s, rf_device device) {
    const settings *usual = device == RF_DEVICE_CPU ? &CPU_SIZES : &GPU_SIZES;
    s->stream.device = device;
    s->steps = s->steps ? s->steps : usual->steps;
    s->samples = s->samples ? s->samples : usual->samples;
    s->grid_resolution = s->grid_resolution ? s->grid_resolution : usual->grid_resolution;
    s->resolution = s->resolution ? s->resolution : usual->resolution;
    s->table_bits = s->table_bits ? s->table_bits : usual->table_bits;
    s->test_size = s->test_size ? s->test_size : usual->test_size;
}
