/* Decoded pixels as the kernels of views read them. */
#ifndef RF_KERNELS_MOSAIC_H
#define RF_KERNELS_MOSAIC_H

#include <string.h>

#include "format/samples.h"
#include "kernels/texel.h"

#define RF_SLOT_SIDE 256
#define RF_SLOT_PLANE_BYTES (RF_SLOT_SIDE * RF_SLOT_SIDE)

/* A slot holds a decoded tile: planes of bytes, with rows as long as the tile is wide, and at its
 * end perhaps a bitmap of the usable pixels, with rows of 256 bits. These are offsets into it. */
typedef struct rf_slot_layout {
    uint32_t bytes;
    rf_sample_type color_type;
    /* For red, green, blue and alpha, from the highest byte down. A sample of fewer than four bytes
     * repeats its lowest. */
    uint32_t color[4][4];
    uint32_t depth, depth_bytes;
    uint32_t mask; /* 0 for none */
    bool has_alpha, is_premultiplied;
} rf_slot_layout;

/* Some tiles of an image, row by row in a ring of slots.
 *
 * Or, between resizing and undistorting, a cutout of the resized image. Its pixels lie row by row
 * in runs of RF_SLOT_PLANE_BYTES, each run in a slot whose mask is a plane of bytes. */
typedef struct rf_mosaic {
    const uint8_t *slots;
    uint32_t slot_count, first_slot;
    rf_slot_layout layout;
    rf_rect tiles;
    uint32_t width, height; /* of the image */
    float depth_scale;
    rf_rect cutout;       /* all zeros for tiles */
    bool keeps_nonfinite; /* otherwise a pixel with a NaN or an infinity reads as 0 */
} rf_mosaic;

/* Where a pixel lies in a mosaic. */
typedef struct rf_location {
    size_t slot, pixel; /* offsets of its slot, and of its byte in the slot's first plane */
    uint32_t mask_bit;
    uint32_t pitch; /* of the rows */
} rf_location;

/* Red, green, blue and alpha, in the image's own 8 or 16 bits. */
typedef struct rf_samples4 {
    uint32_t channel[4];
} rf_samples4;

RF_SHARED uint32_t rf_cutout_slot_bytes(uint32_t tile_slot_bytes) {
    return (uint32_t)rf_round_up(tile_slot_bytes, (uint64_t)RF_SLOT_PLANE_BYTES);
}

RF_SHARED bool rf_has_16_bits(const rf_slot_layout *layout) {
    return layout->color_type == RF_SAMPLE_U16;
}

RF_SHARED uint32_t rf_largest_sample(bool has_16_bits) {
    return has_16_bits ? 65535 : 255;
}

RF_SHARED uint32_t rf_into_tiles(uint32_t at, uint32_t first, uint32_t count, uint32_t side) {
    return RF_MIN(RF_MAX(at, first * RF_SLOT_SIDE),
                  RF_MIN((first + count) * RF_SLOT_SIDE, side) - 1);
}

RF_SHARED rf_location rf_locate_in_tiles(const rf_mosaic *mosaic, uint32_t x, uint32_t y) {
    x = rf_into_tiles(x, mosaic->tiles.x, mosaic->tiles.width, mosaic->width);
    y = rf_into_tiles(y, mosaic->tiles.y, mosaic->tiles.height, mosaic->height);
    uint32_t index = mosaic->first_slot +
                     (y / RF_SLOT_SIDE - mosaic->tiles.y) * mosaic->tiles.width + x / RF_SLOT_SIDE -
                     mosaic->tiles.x;
    index -= index >= mosaic->slot_count ? mosaic->slot_count : 0;
    const size_t slot = (size_t)index * mosaic->layout.bytes;
    const uint32_t column = x % RF_SLOT_SIDE, row = y % RF_SLOT_SIDE;
    const uint32_t pitch = RF_MIN(mosaic->width - (x - column), RF_SLOT_SIDE);
    const rf_location location = {slot, slot + (row * pitch + column), row * RF_SLOT_SIDE + column,
                                  pitch};
    return location;
}

RF_SHARED rf_location rf_locate_in_cutout(const rf_mosaic *mosaic, uint32_t x, uint32_t y) {
    const rf_rect cutout = mosaic->cutout;
    const uint32_t column = RF_MIN(RF_MAX(x, cutout.x) - cutout.x, cutout.width - 1);
    const uint32_t row = RF_MIN(RF_MAX(y, cutout.y) - cutout.y, cutout.height - 1);
    const uint32_t number = row * cutout.width + column, in_run = number % RF_SLOT_PLANE_BYTES;
    const size_t slot = (size_t)(number / RF_SLOT_PLANE_BYTES) * mosaic->layout.bytes;
    const rf_location location = {slot, slot + in_run, 8 * in_run, cutout.width};
    return location;
}

/* Coordinates outside the mosaic are clamped to its edge. */
RF_SHARED rf_location rf_locate_in_mosaic(const rf_mosaic *mosaic, uint32_t x, uint32_t y) {
    return mosaic->cutout.width ? rf_locate_in_cutout(mosaic, x, y)
                                : rf_locate_in_tiles(mosaic, x, y);
}

/* So many columns and rows further, in the same tile. */
RF_SHARED rf_location rf_location_moved(rf_location location, uint32_t columns, uint32_t rows) {
    location.pixel += rows * location.pitch + columns;
    location.mask_bit += rows * RF_SLOT_SIDE + columns;
    return location;
}

/* Whether the next column and row, if the mosaic has them, lie in the same slot. */
RF_SHARED bool rf_slot_goes_on(const rf_mosaic *mosaic, rf_location location, uint32_t x,
                               uint32_t y) {
    return mosaic->cutout.width
               ? location.pixel - location.slot + location.pitch + 1 < (size_t)RF_SLOT_PLANE_BYTES
               : (x + 1) % RF_SLOT_SIDE && (y + 1) % RF_SLOT_SIDE;
}

RF_SHARED bool rf_usable_at(const rf_mosaic *mosaic, rf_location location) {
    const uint32_t mask = mosaic->layout.mask;
    return !mask ||
           mosaic->slots[location.slot + mask + location.mask_bit / 8] >> location.mask_bit % 8 & 1;
}

RF_SHARED float rf_depth_at(const rf_mosaic *mosaic, rf_location location) {
    const rf_slot_layout *layout = &mosaic->layout;
    const uint8_t *pixel = mosaic->slots + location.pixel;
    uint32_t word = 0;
    for (uint32_t byte = 0; byte < layout->depth_bytes; byte++)
        word |= (uint32_t)pixel[layout->depth + byte * RF_SLOT_PLANE_BYTES] << 8 * byte;
    float depth = (float)word;
    if (layout->depth_bytes == sizeof depth)
        memcpy(&depth, &word, sizeof depth);
    return rf_scaled_depth(depth, mosaic->depth_scale);
}

RF_SHARED float rf_value_at(const rf_mosaic *mosaic, rf_location location, uint32_t channel) {
    const uint8_t *pixel = mosaic->slots + location.pixel;
    return rf_sample_value(pixel[mosaic->layout.color[channel][0]],
                           pixel[mosaic->layout.color[channel][1]]);
}

RF_SHARED float rf_float_at(const rf_mosaic *mosaic, rf_location location, uint32_t channel) {
    const uint8_t *pixel = mosaic->slots + location.pixel;
    const uint32_t *planes = mosaic->layout.color[channel];
    const uint32_t high = (uint32_t)pixel[planes[0]] << 8 | pixel[planes[1]];
    if (mosaic->layout.color_type == RF_SAMPLE_F16)
        return rf_sample_number(RF_SAMPLE_F16, high);
    return rf_sample_number(RF_SAMPLE_F32,
                            high << 16 | (uint32_t)pixel[planes[2]] << 8 | pixel[planes[3]]);
}

/* Without its depth. */
RF_SHARED rf_texel rf_float_texel_at(const rf_mosaic *mosaic, rf_location location) {
    rf_texel texel = {rf_vec3_of(rf_float_at(mosaic, location, 0), rf_float_at(mosaic, location, 1),
                                 rf_float_at(mosaic, location, 2)),
                      mosaic->layout.has_alpha ? rf_float_at(mosaic, location, 3) : 1, 0,
                      rf_usable_at(mosaic, location)};
    if (!mosaic->keeps_nonfinite && !(isfinite(texel.color.x) && isfinite(texel.color.y) &&
                                      isfinite(texel.color.z) && isfinite(texel.alpha))) {
        texel.color = rf_vec3_of(0, 0, 0);
        texel.alpha = mosaic->layout.has_alpha ? 0 : 1;
    }
    return texel;
}

RF_SHARED rf_texel rf_texel_at(const rf_mosaic *mosaic, rf_location location) {
    if (rf_sample_is_float(mosaic->layout.color_type)) {
        rf_texel texel = rf_float_texel_at(mosaic, location);
        texel.depth = rf_depth_at(mosaic, location);
        return texel;
    }
    const rf_texel texel = {rf_vec3_of(rf_value_at(mosaic, location, 0),
                                       rf_value_at(mosaic, location, 1),
                                       rf_value_at(mosaic, location, 2)),
                            mosaic->layout.has_alpha ? rf_value_at(mosaic, location, 3) : 1,
                            rf_depth_at(mosaic, location), rf_usable_at(mosaic, location)};
    return texel;
}

RF_SHARED rf_samples4 rf_samples_at(const rf_mosaic *mosaic, rf_location location) {
    const rf_slot_layout *layout = &mosaic->layout;
    const uint8_t *pixel = mosaic->slots + location.pixel;
    rf_samples4 samples = {{pixel[layout->color[0][0]], pixel[layout->color[1][0]],
                            pixel[layout->color[2][0]],
                            layout->has_alpha ? pixel[layout->color[3][0]] : 255U}};
    if (rf_has_16_bits(layout))
        for (uint32_t channel = 0; channel < 4; channel++)
            samples.channel[channel] =
                samples.channel[channel] << 8 |
                (channel < 3 || layout->has_alpha ? pixel[layout->color[channel][1]] : 255U);
    return samples;
}

RF_SHARED rf_texel rf_texel_of(rf_samples4 samples, bool has_16_bits, float depth, bool usable) {
    float values[4];
    for (uint32_t channel = 0; channel < 4; channel++) {
        const uint32_t sample = samples.channel[channel];
        values[channel] = rf_sample_value(has_16_bits ? sample >> 8 : sample, sample);
    }
    const rf_texel texel = {rf_vec3_of(values[0], values[1], values[2]), values[3], depth, usable};
    return texel;
}

#endif
