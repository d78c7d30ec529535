#include "capture.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>

enum { DEPTH_PLANE = 4, MASK_PLANE = 5 };

static uint64_t noise_at(uint32_t index, uint32_t x, uint32_t y, uint32_t plane) {
    return scramble((uint64_t)index << 35 | (uint64_t)plane << 32 | y << 16 | x);
}

static image_spec with_defaults(image_spec spec) {
    spec.channels = spec.channels ? spec.channels : 3;
    spec.bits = spec.bits ? spec.bits : 8;
    return spec;
}

/* Noise overflows a predictor and defeats compression; ramps and flat areas do the opposite. */
static uint32_t drawn_sample_at(const image_spec *spec, uint32_t index, uint32_t x, uint32_t y,
                                uint32_t channel) {
    uint32_t largest = (1U << spec->bits) - 1;
    uint32_t noise = (uint32_t)noise_at(index, x, y, channel);
    if (index % 3 == 0)
        return noise & largest;
    if (index % 3 == 1 && y >= spec->height / 2)
        return channel % 2 ? largest : 0;
    return (index * 37 + x * (channel + 1) + y * (largest / 100) + noise % 4) & largest;
}

static uint32_t color_channels(const image_spec *spec) {
    return spec->channels < 3 ? 1 : 3;
}

static file_contents draw_jpeg(const image_spec *spec, uint32_t index) {
    uint32_t channels = color_channels(spec);
    uint8_t *pixels = allocate((size_t)spec->width * spec->height, channels), *next = pixels;
    for (uint32_t y = 0; y < spec->height; y++)
        for (uint32_t x = 0; x < spec->width; x++)
            for (uint32_t channel = 0; channel < channels; channel++)
                *next++ = (uint8_t)drawn_sample_at(spec, index, x, y, channel);
    file_contents jpeg = compress_jpeg(spec->jpeg, pixels, spec->width, spec->height, channels);
    free(pixels);
    return jpeg;
}

/* libjpeg's pixels of an image, which are kept until the program ends. */
typedef struct decoded_jpeg {
    uint32_t key[7];
    uint8_t *pixels;
    struct decoded_jpeg *next;
} decoded_jpeg;

static const uint8_t *jpeg_pixels(const image_spec *spec, uint32_t index) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    enum { LISTS = 1024 };
    static decoded_jpeg *lists[LISTS];
    decoded_jpeg wanted = {.key = {index, spec->width, spec->height, color_channels(spec),
                                   spec->jpeg.kind, spec->jpeg.quality, spec->jpeg.unfinished}};
    pthread_mutex_lock(&lock);
    decoded_jpeg **list = &lists[index % LISTS], *found = *list;
    while (found && memcmp(found->key, wanted.key, sizeof wanted.key) != 0)
        found = found->next;
    if (!found) {
        file_contents jpeg = draw_jpeg(spec, index);
        wanted.pixels = decompress_jpeg(jpeg);
        wanted.next = *list;
        free(jpeg.bytes);
        *list = found = allocate(1, sizeof wanted);
        *found = wanted;
    }
    pthread_mutex_unlock(&lock);
    return found->pixels;
}

uint32_t sample_at(const image_spec *spec, uint32_t index, uint32_t x, uint32_t y,
                   uint32_t channel) {
    uint32_t channels = color_channels(spec);
    if (!spec->jpeg.kind || channel >= channels)
        return drawn_sample_at(spec, index, x, y, channel);
    return jpeg_pixels(spec, index)[((size_t)y * spec->width + x) * channels + channel];
}

/* A partial mask takes out whole blocks, and single pixels elsewhere. */
bool is_usable_at(const image_spec *spec, uint32_t index, uint32_t x, uint32_t y) {
    if (spec->mask != MASK_PARTIAL)
        return spec->mask == MASK_NONE;
    return (x / 40 + y / 40) % 3 != 2 && noise_at(index, x, y, MASK_PLANE) % 4 != 0;
}

static uint16_t depth_steps_at(uint32_t index, uint32_t x, uint32_t y) {
    return (x + y) % 11 == 10 ? 0 : (uint16_t)noise_at(index, x, y, DEPTH_PLANE);
}

static float float_depth_at(uint32_t index, uint32_t x, uint32_t y) {
    return (float)depth_steps_at(index, x, y) / 7;
}

static double depth_scale(rf_depth_type type) {
    return type == RF_DEPTH_U16 ? 0.001 : type == RF_DEPTH_F32 ? 1.5 : 0;
}

double depth_at(const image_spec *spec, uint32_t index, uint32_t x, uint32_t y) {
    if (spec->depth == RF_DEPTH_F32)
        return depth_scale(spec->depth) * float_depth_at(index, x, y);
    return depth_scale(spec->depth) * depth_steps_at(index, x, y);
}

rf_camera plain_camera(uint32_t index, uint32_t width, uint32_t height) {
    double yaw = 0.3 + index, pitch = 0.2 + 0.7 * index, focal = 0.9 * fmax(width, height);
    return (rf_camera){
        .width = width,
        .height = height,
        .fx = focal,
        .fy = 1.03 * focal,
        .cx = 0.49 * width,
        .cy = 0.52 * height,
        .camera_to_world = {{cos(yaw), sin(yaw) * sin(pitch), sin(yaw) * cos(pitch), 3 * sin(yaw)},
                            {0, cos(pitch), -sin(pitch), 1 + cos(pitch)},
                            {-sin(yaw), cos(yaw) * sin(pitch), cos(yaw) * cos(pitch), -cos(yaw)}},
    };
}

static void render_pixel(const image_spec *spec, uint32_t index, uint32_t x, uint32_t y,
                         const rf_pixels *pixels) {
    size_t at = (size_t)y * spec->width + x;
    for (uint32_t channel = 0; channel < spec->channels; channel++) {
        uint32_t sample = sample_at(spec, index, x, y, channel);
        if (spec->bits == 8)
            ((uint8_t *)pixels->color)[at * spec->channels + channel] = (uint8_t)sample;
        else
            ((uint16_t *)pixels->color)[at * spec->channels + channel] = (uint16_t)sample;
    }
    if (pixels->mask && is_usable_at(spec, index, x, y))
        pixels->mask[at] = (uint8_t)(1 + at % 255);
    if (pixels->depth && spec->depth == RF_DEPTH_U16)
        ((uint16_t *)pixels->depth)[at] = depth_steps_at(index, x, y);
    else if (pixels->depth)
        ((float *)pixels->depth)[at] = float_depth_at(index, x, y);
}

static void render_jpeg(const image_spec *spec, uint32_t index, rendered_image *rendered) {
    size_t pixel_count = (size_t)spec->width * spec->height;
    rendered->jpeg = draw_jpeg(spec, index);
    rendered->beside_jpeg = rendered->pixels;
    rendered->beside_jpeg.color = NULL;
    if (spec->channels == color_channels(spec))
        return;
    const uint8_t *first_alpha = (uint8_t *)rendered->pixels.color + color_channels(spec);
    rendered->beside_jpeg.alpha = allocate(pixel_count, 1);
    for (size_t i = 0; i < pixel_count; i++)
        rendered->beside_jpeg.alpha[i] = first_alpha[i * spec->channels];
}

rendered_image *render_image(image_spec spec, uint32_t index) {
    spec = with_defaults(spec);
    size_t pixel_count = (size_t)spec.width * spec.height;
    rendered_image *rendered = allocate(1, sizeof *rendered);
    snprintf(rendered->name, sizeof rendered->name, "views/%u.%s", index,
             spec.jpeg.kind ? "jpg" : "png");
    rendered->image = (rf_image){
        .size = sizeof(rf_image),
        .name = rendered->name,
        .camera = spec.camera ? *spec.camera : plain_camera(index, spec.width, spec.height),
        .split = spec.split,
        .channels = spec.channels,
        .bits = spec.bits,
        .depth_type = spec.depth,
        .depth_scale = depth_scale(spec.depth),
    };
    rendered->pixels = (rf_pixels){
        .size = sizeof(rf_pixels),
        .color = allocate(pixel_count, spec.channels * spec.bits / 8),
        .mask = spec.mask ? allocate(pixel_count, 1) : NULL,
        .depth = spec.depth ? allocate(pixel_count, spec.depth == RF_DEPTH_U16 ? 2 : 4) : NULL,
    };
    for (uint32_t y = 0; y < spec.height; y++)
        for (uint32_t x = 0; x < spec.width; x++)
            render_pixel(&spec, index, x, y, &rendered->pixels);
    if (spec.jpeg.kind)
        render_jpeg(&spec, index, rendered);
    return rendered;
}

void free_rendered_image(rendered_image *rendered) {
    free(rendered->pixels.color);
    free(rendered->pixels.mask);
    free(rendered->pixels.depth);
    free(rendered->jpeg.bytes);
    free(rendered->beside_jpeg.alpha);
    free(rendered);
}

rf_encoded_image *encode_rendered_image(const rendered_image *rendered) {
    rf_encoded_image *encoded = NULL;
    if (rendered->jpeg.bytes)
        assert_ok(rf_image_encode_jpeg(&rendered->image, rendered->jpeg.bytes, rendered->jpeg.size,
                                       &rendered->beside_jpeg, &encoded));
    else
        assert_ok(rf_image_encode(&rendered->image, &rendered->pixels, &encoded));
    return encoded;
}

void add_images(rf_writer *writer, const image_spec *specs, uint32_t count) {
    for (uint32_t index = 0; index < count; index++) {
        rendered_image *rendered = render_image(specs[index], index);
        if (rendered->jpeg.bytes)
            assert_ok(rf_writer_add_jpeg(writer, &rendered->image, rendered->jpeg.bytes,
                                         rendered->jpeg.size, &rendered->beside_jpeg));
        else
            assert_ok(rf_writer_add(writer, &rendered->image, &rendered->pixels));
        free_rendered_image(rendered);
    }
}

test_capture make_capture(const char *path, const image_spec *specs, uint32_t count) {
    rf_writer *writer = NULL;
    assert_ok(rf_writer_open(path, NULL, &writer));
    add_images(writer, specs, count);
    assert_ok(rf_writer_finish(writer));
    rf_writer_close(writer);
    return open_capture(path, specs, count);
}

test_capture open_capture(const char *path, const image_spec *specs, uint32_t count) {
    rf_store *store = NULL;
    assert_ok(rf_store_open(path, &store));
    test_capture made = {path, allocate(count, sizeof *specs), count, store};
    for (uint32_t index = 0; index < count; index++)
        made.specs[index] = with_defaults(specs[index]);
    return made;
}

test_capture make_uniform_capture(const char *path, image_spec spec, uint32_t count) {
    image_spec *specs = allocate(count, sizeof spec);
    for (uint32_t index = 0; index < count; index++)
        specs[index] = spec;
    test_capture made = make_capture(path, specs, count);
    free(specs);
    return made;
}

test_capture make_mixed_capture(const char *path) {
    static const image_spec specs[] = {
        {.width = 1, .height = 1},
        {.width = 290, .height = 263, .channels = 4, .mask = MASK_PARTIAL},
        {.width = 97, .height = 131, .channels = 1, .bits = 16, .depth = RF_DEPTH_F32},
        {.width = 130, .height = 77, .channels = 2, .split = RF_SPLIT_VAL},
        {.width = 515, .height = 3, .channels = 1, .split = RF_SPLIT_TEST},
        {.width = 64, .height = 64, .mask = MASK_EVERYTHING},
        {.width = 121, .height = 259, .bits = 16, .depth = RF_DEPTH_U16, .mask = MASK_PARTIAL},
        {.width = 2, .height = 300, .channels = 2, .bits = 16},
        {.width = 150, .height = 101, .channels = 4, .bits = 16, .split = RF_SPLIT_TEST},
        {.width = 33, .height = 31, .mask = MASK_PARTIAL, .split = RF_SPLIT_VAL},
        {.width = 160, .height = 120},
    };
    return make_capture(path, specs, COUNT_OF(specs));
}

test_capture make_jpeg_capture(const char *path) {
    static const image_spec specs[] = {
        {.width = 1, .height = 1, .jpeg = {.kind = JPEG_420}},
        {.width = 290,
         .height = 263,
         .channels = 4,
         .mask = MASK_PARTIAL,
         .jpeg = {.kind = JPEG_420}},
        {.width = 97,
         .height = 131,
         .channels = 1,
         .depth = RF_DEPTH_F32,
         .jpeg = {.kind = JPEG_444}},
        {.width = 130,
         .height = 77,
         .channels = 2,
         .split = RF_SPLIT_VAL,
         .jpeg = {.kind = JPEG_420}},
        {.width = 515, .height = 3, .split = RF_SPLIT_TEST, .jpeg = {.kind = JPEG_422}},
        {.width = 64, .height = 64, .mask = MASK_EVERYTHING, .jpeg = {.kind = JPEG_444}},
        {.width = 121,
         .height = 259,
         .depth = RF_DEPTH_U16,
         .mask = MASK_PARTIAL,
         .jpeg = {.kind = JPEG_422, .progressive = true}},
        {.width = 3, .height = 300, .jpeg = {.kind = JPEG_420, .quality = 50}},
        {.width = 257, .height = 41, .jpeg = {.kind = JPEG_444, .quality = 100}},
        {.width = 33, .height = 31, .channels = 4, .bits = 16, .mask = MASK_PARTIAL},
        {.width = 70, .height = 50, .jpeg = {.kind = JPEG_440}},
        {.width = 160, .height = 120, .jpeg = {.kind = JPEG_420, .quality = 20}},
    };
    return make_capture(path, specs, COUNT_OF(specs));
}

/* A small budget decodes a tile once for each slice of it, so small images keep tests quick. */
test_capture make_streaming_capture(const char *path) {
    image_spec specs[200];
    for (uint32_t index = 0; index < COUNT_OF(specs); index++)
        specs[index] = (image_spec){.width = 41 + index % 17,
                                    .height = 59 - index % 13,
                                    .mask = index % 10 == 3 ? MASK_PARTIAL : MASK_NONE};
    return make_capture(path, specs, COUNT_OF(specs));
}

void free_capture(test_capture *capture) {
    rf_store_close(capture->store);
    free(capture->specs);
}
