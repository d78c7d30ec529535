#include "format/planes.h"

#include "base/error.h"
#include "base/vectorised.h"

/* Each byte of a colour has a group of four planes: green, red, blue and alpha. This lists each
 * group's first plane, from the lowest byte of a sample up. */
static const uint8_t color_groups[RF_SAMPLE_TYPES][4] = {
    [RF_SAMPLE_U8] = {0},
    [RF_SAMPLE_U16] = {RF_PLANE_LOW, 0},
    [RF_SAMPLE_F16] = {RF_PLANE_FLOAT, 0},
    [RF_SAMPLE_F32] = {RF_PLANE_FLOAT_LOW, RF_PLANE_FLOAT, RF_PLANE_LOW, 0},
};
static const uint8_t plane_in_group[] = {[RF_RED] = RF_PLANE_RED,
                                         [RF_GREEN] = RF_PLANE_GREEN,
                                         [RF_BLUE] = RF_PLANE_BLUE,
                                         [RF_ALPHA] = RF_PLANE_ALPHA};

/* What an interleaved pixel holds, by its number of channels. */
static const uint8_t pixel_channels[5][4] = {
    [1] = {RF_GREEN},
    [2] = {RF_GREEN, RF_ALPHA},
    [3] = {RF_RED, RF_GREEN, RF_BLUE},
    [4] = {RF_RED, RF_GREEN, RF_BLUE, RF_ALPHA},
};

static uint32_t group_at(uint32_t planes, uint32_t first) {
    return planes >> first & 15;
}

rf_sample_type rf_color_type(uint32_t planes) {
    return group_at(planes, RF_PLANE_FLOAT_LOW) ? RF_SAMPLE_F32
           : group_at(planes, RF_PLANE_FLOAT)   ? RF_SAMPLE_F16
           : group_at(planes, RF_PLANE_LOW)     ? RF_SAMPLE_U16
                                                : RF_SAMPLE_U8;
}

rf_channel rf_channel_of(uint32_t planes, rf_channel_id id) {
    if (id == RF_DEPTH) {
        const uint32_t bytes = rf_plane_count(group_at(planes, RF_PLANE_DEPTH));
        return (rf_channel){
            bytes > 2 ? RF_SAMPLE_F32 : RF_SAMPLE_U16,
            bytes,
            {RF_PLANE_DEPTH, RF_PLANE_DEPTH + 1, RF_PLANE_DEPTH + 2, RF_PLANE_DEPTH + 3}};
    }
    const bool is_grey = id != RF_ALPHA && !(planes >> RF_PLANE_RED & 1);
    const uint32_t in_group = is_grey ? RF_PLANE_GREEN : plane_in_group[id];
    rf_channel channel = {.type = rf_color_type(planes)};
    channel.bytes = planes >> in_group & 1 ? rf_sample_bytes(channel.type) : 0;
    for (uint32_t byte = 0; byte < channel.bytes; byte++)
        channel.planes[byte] = (uint8_t)(color_groups[channel.type][byte] + in_group);
    return channel;
}

rf_status rf_check_color(const rf_image *image) {
    if (image->channels < 1 || image->channels > 4 ||
        (image->bits != 16 && image->bits != (image->is_float ? 32 : 8)))
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "it has %u channels of %u bits%s; give 1 to 4 channels of 8 or 16 bits, or "
                       "with is_float of 16 or 32",
                       image->channels, image->bits, image->is_float ? " as floats" : "");
    if (image->is_premultiplied && (!image->is_float || image->channels % 2))
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "it is premultiplied, which only floats with alpha can be; give it with "
                       "straight alpha, or as floats");
    return RF_OK;
}

rf_sample_format rf_format_of_image(const rf_image *image) {
    const rf_sample_type of_16_bits = image->is_float ? RF_SAMPLE_F16 : RF_SAMPLE_U16;
    const rf_sample_type of_others = image->is_float ? RF_SAMPLE_F32 : RF_SAMPLE_U8;
    return (rf_sample_format){image->channels, image->bits == 16 ? of_16_bits : of_others,
                              image->depth_type};
}

size_t rf_color_bytes(const rf_sample_format *format) {
    return (size_t)format->channels * rf_sample_bytes(format->color_type);
}

size_t rf_depth_bytes(const rf_sample_format *format) {
    return format->depth_type == RF_DEPTH_F32 ? 4 : format->depth_type == RF_DEPTH_U16 ? 2 : 0;
}

/* The plane of one byte of an interleaved pixel. */
static size_t color_plane(const rf_sample_format *format, size_t byte) {
    const uint32_t bytes = rf_sample_bytes(format->color_type);
    return color_groups[format->color_type][byte % bytes] +
           plane_in_group[pixel_channels[format->channels][byte / bytes]];
}

uint32_t rf_planes_of(const rf_sample_format *format) {
    uint32_t planes = ((1U << rf_depth_bytes(format)) - 1) << RF_PLANE_DEPTH;
    for (size_t byte = 0; byte < rf_color_bytes(format); byte++)
        planes |= 1U << color_plane(format, byte);
    return planes;
}

bool rf_sample_format_of(uint32_t planes, rf_sample_format *format) {
    const uint32_t depth_bytes = rf_channel_of(planes, RF_DEPTH).bytes;
    format->channels = (planes >> RF_PLANE_RED & 1 ? 3 : 1) + (planes >> RF_PLANE_ALPHA & 1);
    format->color_type = rf_color_type(planes);
    format->depth_type = depth_bytes > 2 ? RF_DEPTH_F32
                         : depth_bytes   ? RF_DEPTH_U16
                                         : RF_DEPTH_NONE;
    return rf_planes_of(format) == planes;
}

uint32_t rf_plane_count(uint32_t planes) {
    return (uint32_t)__builtin_popcount(planes);
}

void rf_planes_lay_out(uint32_t planes, uint8_t *memory, size_t plane_bytes,
                       uint8_t *pointers[RF_PLANES]) {
    for (int plane = 0; plane < RF_PLANES; plane++) {
        pointers[plane] = planes >> plane & 1 ? memory : NULL;
        memory += pointers[plane] ? plane_bytes : 0;
    }
}

static void gather(uint8_t *restrict plane, const uint8_t *restrict pixels, size_t pixel_bytes,
                   size_t count) {
    for (size_t i = 0; i < count; i++)
        plane[i] = pixels[i * pixel_bytes];
}

static void spread(const uint8_t *restrict plane, uint8_t *restrict pixels, size_t pixel_bytes,
                   size_t count) {
    for (size_t i = 0; i < count; i++)
        pixels[i * pixel_bytes] = plane[i];
}

/* The usual kinds of pixel, with `channels` a constant, take one pass that vectorises. */
RF_INLINED void gather_color(const uint8_t *restrict pixels, size_t channels, uint8_t *restrict red,
                             uint8_t *restrict green, uint8_t *restrict blue,
                             uint8_t *restrict alpha, size_t count) {
    for (size_t i = 0; i < count; i++) {
        red[i] = pixels[channels * i];
        green[i] = pixels[channels * i + 1];
        blue[i] = pixels[channels * i + 2];
        if (channels == 4)
            alpha[i] = pixels[channels * i + 3];
    }
}

RF_VECTORISED void rf_planes_from_pixels(const rf_sample_format *format, const rf_pixels *pixels,
                                         uint8_t *const planes[RF_PLANES], rf_pixel_run run) {
    const size_t color_bytes = rf_color_bytes(format), depth_bytes = rf_depth_bytes(format);
    const uint8_t *color = (uint8_t *)pixels->color + run.pixel_at * color_bytes;
    uint8_t *to[4 * sizeof(float)] = {0};
    for (size_t byte = 0; byte < color_bytes; byte++)
        to[byte] = planes[color_plane(format, byte)] + run.plane_at;
    if (color_bytes == 3)
        gather_color(color, 3, to[0], to[1], to[2], NULL, run.count);
    else if (color_bytes == 4)
        gather_color(color, 4, to[0], to[1], to[2], to[3], run.count);
    else
        for (size_t byte = 0; byte < color_bytes; byte++)
            gather(to[byte], color + byte, color_bytes, run.count);
    for (size_t byte = 0; byte < depth_bytes; byte++)
        gather(planes[RF_PLANE_DEPTH + byte] + run.plane_at,
               (uint8_t *)pixels->depth + run.pixel_at * depth_bytes + byte, depth_bytes,
               run.count);
}

void rf_planes_to_pixels(const rf_sample_format *format, const rf_pixels *pixels,
                         uint8_t *const planes[RF_PLANES], rf_pixel_run run) {
    const size_t color_bytes = rf_color_bytes(format), depth_bytes = rf_depth_bytes(format);
    for (size_t byte = 0; pixels->color && byte < color_bytes; byte++)
        spread(planes[color_plane(format, byte)] + run.plane_at,
               (uint8_t *)pixels->color + run.pixel_at * color_bytes + byte, color_bytes,
               run.count);
    for (size_t byte = 0; pixels->depth && byte < depth_bytes; byte++)
        spread(planes[RF_PLANE_DEPTH + byte] + run.plane_at,
               (uint8_t *)pixels->depth + run.pixel_at * depth_bytes + byte, depth_bytes,
               run.count);
}
