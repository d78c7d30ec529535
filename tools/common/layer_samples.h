/* How the programs spell, measure and read the samples of layers and of colour. */
#ifndef RAYFEED_CLI_LAYER_SAMPLES_H
#define RAYFEED_CLI_LAYER_SAMPLES_H

#include "cli.h"

const char *cli_sample_type_name(rf_sample_type type); /* "f16" */
cli_label cli_format_samples(const rf_layer *layer);   /* "3 channels of f16" */

size_t cli_layer_pixel_bytes(const rf_layer *layer);
size_t cli_layer_bytes(const rf_layer *layer); /* decoded */

rf_sample_type cli_color_type(const rf_image *image);

/* As it is stored, so that integers are not scaled. */
float cli_sample_value(rf_sample_type type, const void *samples, size_t index);

/* Prints a failure if the store has no layer of this name. */
int cli_find_layer(const rf_store *store, const char *name, uint32_t *number);

#endif
