/* The kernel that turns decoded tiles into the pixels of a view, downscaled and undistorted. */
#ifndef RF_KERNELS_RESAMPLE_H
#define RF_KERNELS_RESAMPLE_H

#include <string.h>

#include "geometry/projection.h"
#include "kernels/texel.h"

#define RF_SLOT_SIDE 256
#define RF_SLOT_PLANE_BYTES (RF_SLOT_SIDE * RF_SLOT_SIDE)

/* A slot holds a decoded tile: planes of bytes, with rows as long as the tile is wide, and at its
 * end perhaps a bitmap of the usable pixels, with rows of 256 bits. These are offsets into it. */
typedef struct rf_slot_layout {
    uint32_t bytes;
    uint32_t high[4], low[4]; /* of red, green, blue and alpha; the same for 8 bits */
    uint32_t depth, depth_bytes;
    uint32_t mask; /* 0 for none */
    bool has_alpha;
} rf_slot_layout;

/* Some tiles of an image, row by row in a ring of slots. */
typedef struct rf_mosaic {
    const uint8_t *slots;
    uint32_t slot_count, first_slot;
    rf_slot_layout layout;
    rf_rect tiles;
    uint32_t width, height; /* of the image */
    float depth_scale;
} rf_mosaic;

/* The stored pixels that make one of the view: the downscale, or all of a shorter side. */
typedef struct rf_block {
    uint32_t width, height;
} rf_block;

typedef struct rf_view_pixels_args {
    rf_mosaic mosaic;
    rf_device_camera stored, pinhole; /* the cameras before and after undistorting */
    rf_block block;
    bool undistort;
    bool narrows_mask; /* the batch's mask already says which pixels have a ray */
    rf_rect rect;
    uint64_t first_pixel; /* of the rectangle, for row 0 */
    rf_backdrop backdrop;
    rf_batch batch;
} rf_view_pixels_args;

RF_SHARED float rf_slot_depth(const rf_slot_layout *layout, const uint8_t *pixel) {
    uint32_t word = 0;
    for (uint32_t byte = 0; byte < layout->depth_bytes; byte++)
        word |= (uint32_t)pixel[layout->depth + byte * RF_SLOT_PLANE_BYTES] << 8 * byte;
    float depth = (float)word;
    if (layout->depth_bytes == sizeof depth)
        memcpy(&depth, &word, sizeof depth);
    return depth;
}

RF_SHARED uint32_t rf_into_tiles(uint32_t at, uint32_t first, uint32_t count, uint32_t side) {
    return RF_MIN(RF_MAX(at, first * RF_SLOT_SIDE),
                  RF_MIN((first + count) * RF_SLOT_SIDE, side) - 1);
}

/* The stored pixel, or the nearest that the mosaic has. */
RF_SHARED rf_texel rf_mosaic_texel(const rf_mosaic *mosaic, uint32_t x, uint32_t y) {
    const rf_slot_layout *layout = &mosaic->layout;
    x = rf_into_tiles(x, mosaic->tiles.x, mosaic->tiles.width, mosaic->width);
    y = rf_into_tiles(y, mosaic->tiles.y, mosaic->tiles.height, mosaic->height);
    uint32_t index = mosaic->first_slot +
                     (y / RF_SLOT_SIDE - mosaic->tiles.y) * mosaic->tiles.width + x / RF_SLOT_SIDE -
                     mosaic->tiles.x;
    index -= index >= mosaic->slot_count ? mosaic->slot_count : 0;
    const uint8_t *slot = mosaic->slots + (size_t)index * layout->bytes;

    const uint32_t column = x % RF_SLOT_SIDE, row = y % RF_SLOT_SIDE;
    const uint8_t *pixel = slot + row * RF_MIN(mosaic->width - (x - column), RF_SLOT_SIDE) + column;
    const rf_texel texel = {
        rf_vec3_of(rf_sample_value(pixel[layout->high[0]], pixel[layout->low[0]]),
                   rf_sample_value(pixel[layout->high[1]], pixel[layout->low[1]]),
                   rf_sample_value(pixel[layout->high[2]], pixel[layout->low[2]])),
        layout->has_alpha ? rf_sample_value(pixel[layout->high[3]], pixel[layout->low[3]]) : 1,
        rf_scaled_depth(rf_slot_depth(layout, pixel), mosaic->depth_scale),
        !layout->mask || slot[layout->mask + (row * RF_SLOT_SIDE + column) / 8] >> column % 8 & 1};
    return texel;
}

typedef struct rf_blend {
    rf_vec3 by_alpha, plain; /* the second serves where all is transparent */
    float alpha, weight;
    bool usable;
} rf_blend;

RF_SHARED void rf_blend_in(rf_blend *blend, const rf_mosaic *mosaic, uint32_t x, uint32_t y,
                           float weight) {
    if (weight == 0)
        return;
    const rf_texel texel = rf_mosaic_texel(mosaic, x, y);
    blend->by_alpha = rf_sum(blend->by_alpha, rf_scaled(texel.color, weight * texel.alpha));
    blend->plain = rf_sum(blend->plain, rf_scaled(texel.color, weight));
    blend->alpha += weight * texel.alpha;
    blend->weight += weight;
    blend->usable &= texel.usable;
}

/* From a point of the undistorted view to the stored image, in place. False, and (0, 0), if it is
 * more than a rounding outside. */
RF_SHARED bool rf_stored_point(const rf_view_pixels_args *args, float *x, float *y) {
    *x = (*x - args->pinhole.cx) * args->pinhole.inverse_fx;
    *y = (*y - args->pinhole.cy) * args->pinhole.inverse_fy;
    const bool inside = rf_lens_project(&args->stored, x, y) && *x > -0.5f && *y > -0.5f &&
                        *x < (float)args->mosaic.width + 0.5f &&
                        *y < (float)args->mosaic.height + 0.5f;
    *x = inside ? RF_MAX(*x, 0) : 0;
    *y = inside ? RF_MAX(*y, 0) : 0;
    return inside;
}

RF_SHARED void rf_blend_undistorted(rf_blend *blend, const rf_view_pixels_args *args, float x,
                                    float y) {
    if (!rf_stored_point(args, &x, &y)) {
        blend->usable = false;
        return;
    }
    x = RF_MAX(x - 0.5f, 0);
    y = RF_MAX(y - 0.5f, 0);
    const float right = x - floorf(x), below = y - floorf(y);
    for (uint32_t tap = 0; tap < 4; tap++)
        rf_blend_in(blend, &args->mosaic, (uint32_t)x + tap % 2, (uint32_t)y + tap / 2,
                    (tap % 2 ? right : 1 - right) * (tap / 2 ? below : 1 - below));
}

RF_SHARED float rf_nearest_depth(const rf_view_pixels_args *args, uint32_t x, uint32_t y) {
    float u = (float)x + 0.5f, v = (float)y + 0.5f;
    if (!args->undistort) {
        u *= (float)args->block.width;
        v *= (float)args->block.height;
    } else if (!rf_stored_point(args, &u, &v)) {
        return 0;
    }
    return rf_mosaic_texel(&args->mosaic, (uint32_t)u, (uint32_t)v).depth;
}

RF_SHARED rf_texel rf_filtered_texel(const rf_view_pixels_args *args, uint32_t x, uint32_t y) {
    const uint32_t across = args->block.width, down = args->block.height;
    rf_blend blend = {{0, 0, 0}, {0, 0, 0}, 0, 0, true};
    for (uint32_t j = 0; j < down; j++) {
        for (uint32_t i = 0; i < across; i++) {
            if (args->undistort)
                rf_blend_undistorted(&blend, args, (float)x + ((float)i + 0.5f) / (float)across,
                                     (float)y + ((float)j + 0.5f) / (float)down);
            else
                rf_blend_in(&blend, &args->mosaic, x * across + i, y * down + j, 1);
        }
    }
    const float weight = blend.weight > 0 ? blend.weight : 1;
    const rf_vec3 sum = blend.alpha > 0 ? blend.by_alpha : blend.plain;
    const float total = blend.alpha > 0 ? blend.alpha : weight;
    const rf_texel texel = {
        rf_vec3_of(sum.x / total, sum.y / total, sum.z / total), blend.alpha / weight,
        args->mosaic.layout.depth_bytes ? rf_nearest_depth(args, x, y) : 0, blend.usable};
    return texel;
}

RF_SHARED void rf_view_pixels_kernel(const rf_view_pixels_args *args, uint64_t row) {
    const uint32_t pixel = (uint32_t)(args->first_pixel + row);
    const uint32_t x = args->rect.x + pixel % args->rect.width;
    const uint32_t y = args->rect.y + pixel / args->rect.width;
    rf_texel texel = args->block.width * args->block.height > 1 || args->undistort
                         ? rf_filtered_texel(args, x, y)
                         : rf_mosaic_texel(&args->mosaic, x, y);
    if (args->narrows_mask && !args->batch.mask[row])
        texel.usable = false;
    rf_write_texel(&args->batch, row, &texel, &args->backdrop, pixel);
}

#endif
