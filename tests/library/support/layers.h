/* Synthetic layers. Each byte is a function of layer, image, place and channel. */
#ifndef TESTS_LAYERS_H
#define TESTS_LAYERS_H

#include "capture.h"

typedef struct {
    const char *name;
    rf_sample_type type;
    uint32_t channels;
    /* Its sides are these tenths of the image's, and at least 1; 0 is the whole side. */
    uint32_t tenths_across, tenths_down;
    uint32_t lacked_by; /* a bit for each of the first 32 images that does not have it */
} layer_spec;

uint32_t layer_sample_bytes(const layer_spec *spec);
uint32_t layer_pixel_bytes(const layer_spec *spec);

/* As the writer takes it for an image, with a source tag. */
rf_layer describe_layer(const layer_spec *spec, const image_spec *image, uint32_t index);

/* Writes the bytes of the map's own sample (x, y), channel after channel. A layer
 * named "place" is two u16, x + 1 and y + 1. */
void layer_pixel_at(const layer_spec *spec, uint32_t index, uint32_t x, uint32_t y, uint8_t *pixel);

/* The whole map. Free it. */
file_contents render_layer(const layer_spec *spec, const image_spec *image, uint32_t index,
                           rf_layout layout);

/* Adds the layers that the image does not lack, in either layout by turns. */
void add_layers(rf_encoded_image *encoded, const image_spec *image, uint32_t index,
                const layer_spec *layers, uint32_t layer_count);

float time_of(uint32_t index);

/* Writes a store and opens it. Only its training images have a time. */
test_capture make_layered_capture(const char *path, const image_spec *specs, uint32_t count,
                                  const layer_spec *layers, uint32_t layer_count);

#endif
