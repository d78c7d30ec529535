/* What the command line asks for. */
#ifndef TRAIN_SETTINGS_H
#define TRAIN_SETTINGS_H

#include <rayfeed.h>
#include <stdbool.h>

typedef enum ray_order { ORDER_STREAM, ORDER_UNIFORM } ray_order;
typedef enum scene_kind { SCENE_AUTO, SCENE_BOUNDED, SCENE_UNBOUNDED } scene_kind;

typedef struct settings {
    const char *path;
    rf_stream_options stream; /* its device and seed are those of the whole run */
    ray_order order;
    scene_kind kind;
    bool has_bounds;
    double bounds[2][3];

    uint32_t steps;
    uint32_t samples; /* in a step */
    uint32_t grid_resolution;
    uint32_t resolution;
    uint32_t table_bits;

    rf_split test_split;
    uint32_t test_views; /* 0 for all */
    uint32_t test_size;  /* the most pixels to render along a side of a view */
    const char *renders; /* a folder, or NULL */
    bool json;
} settings;

/* Exits after --help or bad usage. Sizes that were not given stay 0. */
settings settings_parse(int argc, char **argv);

/* Fills in those sizes, to suit the device. */
void settings_complete(settings *s, rf_device device);

#endif
