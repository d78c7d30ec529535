/* Does to a store all that a user would: opens, describes, verifies, reads and streams it. */
#include "fuzz.h"

#include <math.h>
#include <rayfeed.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_IMAGES = 4,
    MAX_SIDE = 300,
    BATCH_RAYS = 1024,
    CROP_SIDE = 16,
    MAX_LAYER_BYTES = 1 << 24
};

static bool succeeded(rf_status status) {
    require(status == RF_OK || *rf_last_error());
    return status == RF_OK;
}

static uint32_t at_most(uint32_t value, uint32_t most) {
    return value < most ? value : most;
}

/* The arrays have no byte to spare, so that AddressSanitizer sees a write past their end. */
static bool read_corner(const rf_store *store, uint32_t index, const rf_image *image) {
    const rf_rect rect = {0, 0, at_most(image->camera.width, MAX_SIDE),
                          at_most(image->camera.height, MAX_SIDE)};
    const size_t count = (size_t)rect.width * rect.height;
    rf_pixels pixels = RF_INIT(rf_pixels);
    pixels.color = malloc(count * image->channels * image->bits / 8);
    pixels.mask = malloc(count);
    if (image->depth_type != RF_DEPTH_NONE)
        pixels.depth = malloc(count * (image->depth_type == RF_DEPTH_U16 ? 2 : 4));
    const bool read = succeeded(rf_store_read_pixels(store, index, &rect, &pixels));
    free(pixels.color);
    free(pixels.mask);
    free(pixels.depth);
    return read;
}

/* Unlike reading pixels, this decodes JPEG tiles with the device's kernel. */
static bool view_corner(const rf_store *store, uint32_t index, const rf_image *image) {
    const rf_view_request request = {.size = sizeof request,
                                     .device = RF_DEVICE_CPU,
                                     .rect = {0, 0, at_most(image->camera.width, MAX_SIDE), 1}};
    rf_batch batch = RF_INIT(rf_batch);
    require(rf_batch_alloc(RF_DEVICE_CPU, request.rect.width, RF_FIELDS_ALL, &batch) == RF_OK);
    const bool viewed = succeeded(rf_store_view_rays(store, index, &request, &batch, NULL));
    rf_batch_free(RF_DEVICE_CPU, &batch);
    return viewed;
}

static size_t layer_pixel_bytes(const rf_layer *layer) {
    const size_t bytes = layer->type == RF_SAMPLE_F32 ? 4 : layer->type == RF_SAMPLE_U8 ? 1 : 2;
    return bytes * layer->channels;
}

/* Each from the store, and through the kernel of a view. */
static bool read_layers(const rf_store *store, uint32_t index) {
    rf_layer layer = RF_INIT(rf_layer);
    bool read = true;
    for (uint32_t number = 0; rf_store_get_layer(store, index, number, &layer) == RF_OK; number++) {
        const size_t bytes = layer_pixel_bytes(&layer) * layer.width * layer.height;
        if (bytes == 0 || bytes > MAX_LAYER_BYTES)
            continue;
        const rf_layer_array array = {malloc(bytes), bytes};
        const rf_view_request request = {.size = sizeof request,
                                         .device = RF_DEVICE_CPU,
                                         .layers = &layer.name,
                                         .layer_count = 1};
        const rf_batch batch = {.size = sizeof batch, .layers = &array, .layer_count = 1};
        read &= succeeded(
            rf_store_read_layer(store, index, layer.name, RF_CHANNELS_FIRST, array.samples));
        read &= succeeded(rf_store_view_rays(store, index, &request, &batch, NULL));
        free(array.samples);
    }
    return read;
}

static bool read_image(const rf_store *store, uint32_t index) {
    rf_image image = RF_INIT(rf_image);
    if (!succeeded(rf_store_get_image(store, index, &image)))
        return false;
    require(strlen(image.name) <= RF_MAX_NAME_BYTES && isfinite(image.near) && isfinite(image.far));
    const bool verified = succeeded(rf_store_verify_image(store, index));
    const bool read = read_corner(store, index, &image) && read_layers(store, index);
    require(read || !verified);
    return view_corner(store, index, &image) && verified;
}

static void require_real_pixels(const rf_store *store, const rf_batch *batch) {
    rf_image image = RF_INIT(rf_image);
    for (size_t ray = 0; ray < BATCH_RAYS; ray++) {
        if (ray == 0 || batch->image[ray] != batch->image[ray - 1])
            require(rf_store_get_image(store, batch->image[ray], &image) == RF_OK);
        require(batch->pixel[2 * ray] < image.camera.width);
        require(batch->pixel[2 * ray + 1] < image.camera.height);
    }
}

typedef enum { RAYS, RAYS_WITHOUT_MASKS, PATCHES, VIEWS, STREAM_KINDS } stream_kind;

/* The first layers that a stream can carry, with arrays that have no byte to spare. */
typedef struct {
    const char *names[2];
    rf_layer_array arrays[2];
    uint32_t count;
} carried_layers;

static carried_layers carry_layers(const rf_store *store, stream_kind kind) {
    carried_layers carried = {0};
    rf_store_info info = RF_INIT(rf_store_info);
    rf_layer layer = RF_INIT(rf_layer);
    require(rf_store_get_info(store, &info) == RF_OK);
    for (uint32_t number = 0; number < at_most(info.layer_count, kind == VIEWS ? 1 : 2); number++) {
        require(rf_store_get_layer(store, 0, number, &layer) == RF_OK);
        const size_t bytes = (size_t)(kind == VIEWS ? CROP_SIDE * CROP_SIDE : BATCH_RAYS) *
                             layer_pixel_bytes(&layer);
        carried.names[carried.count] = layer.name;
        carried.arrays[carried.count++] = (rf_layer_array){malloc(bytes), bytes};
    }
    return carried;
}

static bool stream_briefly(rf_store *store, stream_kind kind) {
    const carried_layers layers = carry_layers(store, kind);
    const rf_stream_options options = {
        .size = sizeof options,
        .device = RF_DEVICE_CPU,
        .split = RF_SPLIT_ALL,
        .disregard_mask = kind == RAYS_WITHOUT_MASKS,
        .patch_size = kind == PATCHES ? 2 : 0,
        .budget_bytes = 8 << 20,
        .threads = 1,
        .io = RF_IO_PREAD,
        .layers = layers.names,
        .layer_count = layers.count,
    };
    const rf_view_options crops = {
        .size = sizeof crops, .undistort = 1, .crop_width = CROP_SIDE, .crop_height = CROP_SIDE};
    rf_stream *stream = NULL;
    rf_batch batch = RF_INIT(rf_batch);
    require(rf_batch_alloc(RF_DEVICE_CPU, BATCH_RAYS, RF_FIELDS_ALL, &batch) == RF_OK);
    batch.layers = layers.arrays;
    batch.layer_count = layers.count;
    const bool streamed = kind == VIEWS
                              ? succeeded(rf_stream_open_views(store, &options, &crops, &stream)) &&
                                    succeeded(rf_stream_next_view(stream, &batch, NULL))
                              : succeeded(rf_stream_open(store, &options, &stream)) &&
                                    succeeded(rf_stream_next(stream, BATCH_RAYS, &batch, NULL));
    if (streamed && kind != VIEWS)
        require_real_pixels(store, &batch);
    rf_stream_close(stream);
    rf_batch_free(RF_DEVICE_CPU, &batch);
    for (uint32_t i = 0; i < layers.count; i++)
        free(layers.arrays[i].samples);
    return streamed;
}

static bool use_store(rf_store *store, stream_kind kind) {
    rf_store_info info = RF_INIT(rf_store_info);
    rf_scene scene = RF_INIT(rf_scene);
    require(rf_store_get_info(store, &info) == RF_OK && rf_store_get_scene(store, &scene) == RF_OK);
    require(memchr(scene.source, '\0', sizeof scene.source));
    bool sound = succeeded(rf_store_verify_shared(store));
    for (uint32_t index = 0; index < at_most(info.image_count, MAX_IMAGES); index++)
        sound &= read_image(store, index);
    return stream_briefly(store, kind) && sound;
}

/* The last byte is not part of the store: it chooses the kind of stream. */
bool fuzz_target(const char *scratch, const uint8_t *input, size_t size) {
    if (size == 0)
        return false;
    char *path = write_input(scratch, input, size - 1);
    rf_store *store = NULL;
    const bool accepted =
        succeeded(rf_store_open(path, &store)) && use_store(store, input[size - 1] % STREAM_KINDS);
    rf_store_close(store);
    free(path);
    return accepted;
}
