/* Between interleaved pixels and planes of one byte. */
#ifndef RF_FORMAT_PLANES_H
#define RF_FORMAT_PLANES_H

#include <stdbool.h>

#include "format/format.h"

/* A set of planes, as rf_image tells it. */
typedef struct rf_sample_format {
    uint32_t channels, bits;
    rf_depth_type depth_type;
} rf_sample_format;

uint32_t rf_planes_of(const rf_sample_format *format);

/* False if no format has just these planes. */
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
