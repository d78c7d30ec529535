/* A layer is a named array that the store keeps beside an image, such as normals or labels. */
#ifndef PACKIMAGES_LAYER_H
#define PACKIMAGES_LAYER_H

#include "decoders/image.h"

#include <rayfeed.h>
#include <stddef.h>

/* The order of an array's three axes. */
typedef enum layer_axes { AXES_UNKNOWN, AXES_CHANNELS_LAST, AXES_CHANNELS_FIRST } layer_axes;

/* One frame's file for a layer. */
typedef struct layer_file {
    /* From the format, or from --layer. */
    char *name, *path;
    layer_axes axes;       /* where the format leaves it unknown, the check settles it */
    bool may_be_stretched; /* it covers the image even if their proportions differ */

    /* From the check. */
    image_header header; /* the file's, as its decoder gives it */
    rf_layer stored;

    bool reused; /* once it is compressed: the store that is updated had it */
} layer_file;

/* A frame's layers, in the order of their names. */
typedef struct layer_files {
    layer_file *files;
    size_t count;
} layer_files;

/* Takes `path`, and replaces any layer of that name. The pointer is valid until the next call. */
layer_file *layers_add(layer_files *layers, const char *name, char *path);

/* NULL if there is none of that name. */
layer_file *layers_find(const layer_files *layers, const char *name);

/* Leaves the list empty. */
void layers_free(layer_files *layers);

/* How a message about the file starts: "its layer normal, normals/a.png: ". The caller frees it. */
char *layer_label(const layer_file *layer);

/* The file's header with its axes in their true places. */
image_header layer_shape(const image_header *header, layer_axes axes);

#endif
