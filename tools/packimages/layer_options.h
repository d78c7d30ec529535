/* Parsers for the options that name layers. Their target is a layer_options. */
#ifndef PACKIMAGES_LAYER_OPTIONS_H
#define PACKIMAGES_LAYER_OPTIONS_H

#include "cli.h"
#include "layer.h"

typedef struct layer_folder {
    char name[RF_MAX_LAYER_NAME_BYTES + 1];
    const char *path;
} layer_folder;

typedef struct layer_options {
    layer_folder folders[RF_MAX_LAYERS];
    size_t count;
    layer_axes axes; /* of the arrays whose shape does not settle it */
    bool stretch, without_own;
} layer_options;

cli_parser parse_layer;          /* NAME=DIR, once for each layer */
cli_parser parse_layer_channels; /* first or last */

#endif
