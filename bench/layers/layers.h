/* rayfeed-bench layers: what carrying layers costs a stream. */
#ifndef RAYFEED_BENCH_LAYERS_H
#define RAYFEED_BENCH_LAYERS_H

#include "json_output.h"

#include <rayfeed.h>

typedef struct layer_run {
    const char *path;
    rf_store *store;
    rf_stream_options options; /* with the layers, and a device that is not automatic */
    double seconds;
    uint32_t batch_rays;
    rf_layout layout;
    /* Large enough for a batch, or for any view. */
    rf_layer_array arrays[RF_MAX_STREAM_LAYERS];
} layer_run;

/* Each prints a table or, given `json`, fills that in. */
int time_layer_rays(const layer_run *run, json_object *json);
int time_layer_views(const layer_run *run, json_object *json);

/* The stream's layer `index`, of an image. */
rf_layer chosen_layer(const layer_run *run, uint32_t image, uint32_t index);

int layers_command(int argc, char **argv);

#endif
