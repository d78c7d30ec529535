#include "planes.h"

#include "layer_samples.h"
#include "npy.h"
#include "picture.h"
#include "store_access.h"

#include <stdlib.h>
#include <sys/param.h>

static size_t pixel_count(const rf_image *image) {
    return (size_t)image->camera.width * image->camera.height;
}

static uint32_t depth_bits(const rf_image *image) {
    static const uint32_t BITS[] = {[RF_DEPTH_NONE] = 0, [RF_DEPTH_U16] = 16, [RF_DEPTH_F32] = 32};
    return BITS[image->depth_type];
}

static size_t pixels_bytes(const rf_image *image) {
    return pixel_count(image) * ((depth_bits(image) + image->channels * image->bits) / 8 + 1);
}

size_t planes_bytes(const rf_store *store, uint32_t index) {
    const rf_image image = store_image(store, index);
    size_t bytes = pixels_bytes(&image);
    for (uint32_t i = 0; i < store_info(store).layer_count; i++) {
        const rf_layer layer = store_layer(store, index, i);
        bytes = MAX(bytes, cli_layer_bytes(&layer));
    }
    return bytes;
}

/* The wider of depth and colour comes first and the mask last, which aligns each for its type. */
static rf_pixels divide_memory(const rf_image *image, uint8_t *memory) {
    const size_t depth_bytes = pixel_count(image) * depth_bits(image) / 8;
    rf_pixels pixels = RF_INIT(rf_pixels);
    pixels.mask = memory + pixels_bytes(image) - pixel_count(image);
    const bool depth_first = depth_bits(image) >= image->bits;
    pixels.color = memory + (depth_first ? depth_bytes : 0);
    pixels.depth = !depth_bytes ? NULL : depth_first ? memory : pixels.mask - depth_bytes;
    return pixels;
}

typedef struct array_file {
    rf_layer shape;    /* its type, channels and size */
    size_t dimensions; /* 2 leaves out the one channel */
    const void *samples;
} array_file;

static int write_npy(FILE *file, const char *path, const void *content) {
    (void)path;
    const array_file *array = content;
    const rf_layer *shape = &array->shape;
    npy_write_header(file, npy_dtype(shape->type),
                     (uint64_t[]){shape->height, shape->width, shape->channels}, array->dimensions);
    fwrite(array->samples, 1, cli_layer_bytes(shape), file);
    return CLI_OK;
}

static int write_array(const export_layout *layout, export_path name, array_file array) {
    char path[PATH_MAX];
    return cli_join_path(path, layout->folder, name.text) ||
           cli_write_file(path, CLI_REFUSE_EXISTING, write_npy, &array);
}

static int write_plane(const export_layout *layout, uint32_t index, export_plane plane,
                       rf_sample_type type, const void *samples) {
    const rf_image image = store_image(layout->store, index);
    const rf_layer shape = {.type = type,
                            .channels = plane == PLANE_COLOR ? image.channels : 1,
                            .width = image.camera.width,
                            .height = image.camera.height};
    const export_path name = layout_path(layout, index, plane);
    if (type == RF_SAMPLE_F16 || type == RF_SAMPLE_F32)
        return write_array(layout, name,
                           (array_file){shape, plane == PLANE_COLOR ? 3 : 2, samples});
    const cli_picture picture = {shape.width, shape.height, shape.channels,
                                 type == RF_SAMPLE_U8 ? 8 : 16, samples};
    char path[PATH_MAX];
    return cli_join_path(path, layout->folder, name.text) ||
           cli_write_png(path, &picture, CLI_REFUSE_EXISTING);
}

static int write_layers(const export_layout *layout, uint32_t index, void *memory) {
    const rf_store *store = layout->store;
    for (uint32_t i = 0; i < store_info(store).layer_count; i++) {
        const rf_layer layer = store_layer(store, index, i);
        if (layer.width &&
            (cli_check(rf_store_read_layer(store, index, layer.name, RF_CHANNELS_LAST, memory)) ||
             write_array(layout, layout_layer_path(layout, index, i),
                         (array_file){layer, 3, memory})))
            return CLI_FAILED;
    }
    return CLI_OK;
}

int planes_write(const export_layout *layout, uint32_t index) {
    const rf_image image = store_image(layout->store, index);
    uint8_t *memory = malloc(planes_bytes(layout->store, index));
    if (!memory)
        return cli_fail("%s: out of memory; free some%s", image.name, cli_fewer_threads());

    const rf_pixels pixels = divide_memory(&image, memory);
    const rf_sample_type depth_type = depth_bits(&image) == 16 ? RF_SAMPLE_U16 : RF_SAMPLE_F32;
    const bool failed =
        cli_check(rf_store_read_pixels(layout->store, index, NULL, &pixels)) ||
        write_plane(layout, index, PLANE_COLOR, cli_color_type(&image), pixels.color) ||
        (layout->has_masks && write_plane(layout, index, PLANE_MASK, RF_SAMPLE_U8, pixels.mask)) ||
        (pixels.depth && write_plane(layout, index, PLANE_DEPTH, depth_type, pixels.depth)) ||
        write_layers(layout, index, memory);
    free(memory);
    return failed ? CLI_FAILED : CLI_OK;
}
