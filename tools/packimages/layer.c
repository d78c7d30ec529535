#include "layer.h"

#include "alloc.h"

#include <stdlib.h>
#include <string.h>

layer_file *layers_find(const layer_files *layers, const char *name) {
    for (size_t i = 0; i < layers->count; i++)
        if (strcmp(layers->files[i].name, name) == 0)
            return &layers->files[i];
    return NULL;
}

static void free_file(layer_file *file) {
    free(file->name);
    free(file->path);
}

layer_file *layers_add(layer_files *layers, const char *name, char *path) {
    layer_file *place = layers_find(layers, name);
    if (place) {
        free_file(place);
    } else {
        layers->files = grow(layers->files, layers->count, sizeof *layers->files);
        place = &layers->files[layers->count++];
        for (; place > layers->files && strcmp(place[-1].name, name) > 0; place--)
            place[0] = place[-1];
    }
    *place = (layer_file){.name = copy_text(name), .path = path};
    return place;
}

void layers_free(layer_files *layers) {
    for (size_t i = 0; i < layers->count; i++)
        free_file(&layers->files[i]);
    free(layers->files);
    *layers = (layer_files){0};
}

char *layer_label(const layer_file *layer) {
    return format_text("its layer %s, %s: ", layer->name, layer->path);
}

image_header layer_shape(const image_header *header, layer_axes axes) {
    image_header shape = *header;
    if (axes == AXES_CHANNELS_FIRST) {
        shape.channels = header->height;
        shape.height = header->width;
        shape.width = header->channels;
    }
    return shape;
}
