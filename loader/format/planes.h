/* An image's channels, and the planes of one byte that hold them. The store, records and slots all
 * follow this one description. */
#ifndef RF_FORMAT_PLANES_H
#define RF_FORMAT_PLANES_H

#include "format/format.h"
#include "format/samples.h"

typedef enum rf_channel_id { RF_RED, RF_GREEN, RF_BLUE, RF_ALPHA, RF_DEPTH } rf_channel_id;

typedef struct rf_channel {
    rf_sample_type type;
    uint32_t bytes;    /* 0 if the image lacks it */
    uint8_t planes[4]; /* from the lowest byte up */
} rf_channel;

/* A channel of an image with these planes. The red and blue of a grey image are its green. */
rf_channel rf_channel_of(uint32_t planes, rf_channel_id id);

/* The type of colour and alpha. */
rf_sample_type rf_color_type(uint32_t planes);

/* The bits of sample `index`, from the planes of a tile or a level. */
RF_SHARED uint32_t rf_channel_bits(const rf_channel *channel, uint8_t *const planes[RF_PLANES],
                                   size_t index) {
    uint32_t bits = 0;
    for (uint32_t byte = 0; byte < channel->bytes; byte++)
        bits |= (uint32_t)planes[channel->planes[byte]][index] << 8 * byte;
    return bits;
}

/* The flag counts only for floats with alpha. */
RF_SHARED bool rf_is_premultiplied(const rf_disk_image *image) {
    return image->flags & RF_IMAGE_IS_PREMULTIPLIED && image->planes >> RF_PLANE_ALPHA & 1 &&
           image->planes >> RF_PLANE_FLOAT & 1;
}

/* A set of planes, in the terms of rf_image. */
typedef struct rf_sample_format {
    uint32_t channels;
    rf_sample_type color_type;
    rf_depth_type depth_type;
} rf_sample_format;

/* Fails unless the image's channels, bits, is_float and is_premultiplied go together. */
rf_status rf_check_color(const rf_image *image);

/* For an image that passes that check. */
rf_sample_format rf_format_of_image(const rf_image *image);

uint32_t rf_planes_of(const rf_sample_format *format);

/* False if no format has exactly these planes. */
bool rf_sample_format_of(uint32_t planes, rf_sample_format *format);

uint32_t rf_plane_count(uint32_t planes);
size_t rf_color_bytes(const rf_sample_format *format);
size_t rf_depth_bytes(const rf_sample_format *format);

/* Points `pointers` at runs of `plane_bytes` in `memory`, and at NULL for absent planes. */
void rf_planes_lay_out(uint32_t planes, uint8_t *memory, size_t plane_bytes,
                       uint8_t *pointers[RF_PLANES]);

/* `count` pixels, from pixel number `pixel_at` of an rf_pixels and `plane_at` of the planes. */
typedef struct rf_pixel_run {
    size_t pixel_at, plane_at, count;
} rf_pixel_run;

void rf_planes_from_pixels(const rf_sample_format *format, const rf_pixels *pixels,
                           uint8_t *const planes[RF_PLANES], rf_pixel_run run);

/* Skips the arrays of `pixels` that are NULL. */
void rf_planes_to_pixels(const rf_sample_format *format, const rf_pixels *pixels,
                         uint8_t *const planes[RF_PLANES], rf_pixel_run run);

#endif
