#include "layers.h"

#include "alloc.h"
#include "float16.h"
#include "render.h"
#include "splitmix64.h"

#include <stdlib.h>
#include <sys/param.h>

enum { FEATURE_WIDTH = 480, FEATURE_HEIGHT = 360 };

/* The ground is traced at nodes this far apart, and interpolated between them. */
enum { NODE_STEP_PX = 8 };

/* The normal's three samples, before rounding, and the cover. */
typedef struct node {
    float value[4];
} node;

static node trace_node(const terrain *land, const rf_camera *camera, uint32_t x, uint32_t y) {
    static const double STEP_METRES = 0.05;
    const vec3 point = terrain_intersect(land, pose_column(camera, POSE_POSITION),
                                         pixel_direction(camera, x, y), 0);
    const double height = terrain_height(land, point.x, point.y);
    const vec3 up = {height - terrain_height(land, point.x + STEP_METRES, point.y),
                     height - terrain_height(land, point.x, point.y + STEP_METRES), STEP_METRES};
    const vec3 normal = scale(up, 127.5 / hypot(hypot(up.x, up.y), up.z));
    return (node){{(float)normal.x + 128, (float)normal.y + 128, (float)normal.z + 128,
                   terrain_ground(land, point).cover}};
}

static node node_between(const node *from, const node *to, uint32_t pixel) {
    const float share = (float)(pixel % NODE_STEP_PX) / NODE_STEP_PX;
    node mixed;
    for (size_t i = 0; i < 4; i++)
        mixed.value[i] = from->value[i] + share * (to->value[i] - from->value[i]);
    return mixed;
}

static void paint_ground(const terrain *land, const rf_camera *camera, uint8_t *normals,
                         uint8_t *labels) {
    const size_t columns = camera->width / NODE_STEP_PX + 2;
    const size_t rows = camera->height / NODE_STEP_PX + 2;
    node *nodes = allocate((rows + 1) * columns, sizeof *nodes), *line = nodes + rows * columns;
    for (size_t i = 0; i < rows * columns; i++)
        nodes[i] = trace_node(land, camera, i % columns * NODE_STEP_PX, i / columns * NODE_STEP_PX);
    for (uint32_t y = 0; y < camera->height; y++) {
        const node *above = nodes + y / NODE_STEP_PX * columns;
        for (size_t i = 0; i < columns; i++)
            line[i] = node_between(&above[i], &above[columns + i], y);
        for (uint32_t x = 0; x < camera->width; x++) {
            const node here = node_between(&line[x / NODE_STEP_PX], &line[x / NODE_STEP_PX + 1], x);
            for (size_t axis = 0; axis < 3; axis++)
                *normals++ = (uint8_t)here.value[axis];
            *labels++ = terrain_kind_of_cover(here.value[3]);
        }
    }
    free(nodes);
}

rf_status add_ground_layers(rf_encoded_image *encoded, const terrain *land,
                            const rf_camera *camera) {
    const size_t pixels = (size_t)camera->width * camera->height;
    uint8_t *normals = allocate(pixels, 4), *labels = normals + 3 * pixels;
    paint_ground(land, camera, normals, labels);
    rf_layer layer = {.size = sizeof layer,
                      .name = "normal",
                      .type = RF_SAMPLE_U8,
                      .channels = 3,
                      .width = camera->width,
                      .height = camera->height};
    rf_status status = rf_encoded_image_add_layer(encoded, &layer, RF_CHANNELS_LAST, normals);
    layer.name = "label";
    layer.channels = 1;
    if (status == RF_OK)
        status = rf_encoded_image_add_layer(encoded, &layer, RF_CHANNELS_LAST, labels);
    free(normals);
    return status;
}

uint64_t feature_layer_bytes(uint32_t width, uint32_t height, uint32_t channels) {
    return sizeof(uint16_t) * MIN(width, FEATURE_WIDTH) * MIN(height, FEATURE_HEIGHT) * channels;
}

static void paint_channel(const rf_layer *layer, uint64_t key, uint16_t *samples) {
    const float across = 0.002F * (float)(key % 64), down = 0.002F * (float)(key / 64 % 64);
    float wave[FEATURE_WIDTH];
    for (uint32_t x = 0; x < layer->width; x++)
        wave[x] = sinf(across * (float)x + (float)(key >> 56));
    for (uint32_t y = 0; y < layer->height; y++) {
        const float height = cosf(down * (float)y + (float)(key >> 48 & 255));
        for (uint32_t x = 0; x < layer->width; x++) {
            const float noise = (float)(int16_t)splitmix64(key, (uint64_t)y << 16 | x) / 32768;
            *samples++ = half_from_float(wave[x] * height + 0.1F * noise);
        }
    }
}

rf_status add_feature_layer(rf_encoded_image *encoded, const rf_camera *camera, uint32_t channels,
                            uint64_t seed) {
    const rf_layer layer = {.size = sizeof layer,
                            .name = "feature",
                            .type = RF_SAMPLE_F16,
                            .channels = channels,
                            .width = MIN(camera->width, FEATURE_WIDTH),
                            .height = MIN(camera->height, FEATURE_HEIGHT)};
    const size_t pixels = (size_t)layer.width * layer.height;
    uint16_t *samples = allocate(pixels * channels, sizeof *samples);
    for (uint32_t channel = 0; channel < channels; channel++)
        paint_channel(&layer, splitmix64(seed, channel), samples + channel * pixels);
    const rf_status status =
        rf_encoded_image_add_layer(encoded, &layer, RF_CHANNELS_FIRST, samples);
    free(samples);
    return status;
}
