/* The kernel that turns decoded tiles into the pixels of a view, downscaled and undistorted. */
#ifndef RF_KERNELS_RESAMPLE_H
#define RF_KERNELS_RESAMPLE_H

#include "geometry/projection.h"
#include "kernels/canvas.h"
#include "kernels/mosaic.h"

/* The stored pixels that make one of the view: the downscale, or all of a shorter side. */
typedef struct rf_block {
    uint32_t width, height;
} rf_block;

typedef struct rf_view_pixels_args {
    rf_mosaic mosaic;
    rf_device_camera stored, pinhole; /* the cameras before and after undistorting */
    rf_block block;
    bool undistort;
    rf_rect piece;
    rf_canvas canvas;
} rf_view_pixels_args;

typedef struct rf_blend {
    rf_vec3 by_alpha, plain; /* `plain` is used where every pixel is transparent */
    float alpha, weight;
    bool usable;
} rf_blend;

RF_SHARED void rf_blend_in(rf_blend *blend, const rf_mosaic *mosaic, uint32_t x, uint32_t y,
                           float weight) {
    if (weight == 0)
        return;
    const rf_texel texel = rf_texel_at(mosaic, rf_locate_in_mosaic(mosaic, x, y));
    blend->by_alpha = rf_sum(blend->by_alpha, rf_scaled(texel.color, weight * texel.alpha));
    blend->plain = rf_sum(blend->plain, rf_scaled(texel.color, weight));
    blend->alpha += weight * texel.alpha;
    blend->weight += weight;
    blend->usable &= texel.usable;
}

/* From a point of the undistorted view to the stored image, in place. False, and (0, 0), if it lies
 * more than half a pixel outside. */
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

RF_SHARED float rf_block_depth(const rf_view_pixels_args *args, uint32_t x, uint32_t y) {
    const rf_block block = args->block;
    return rf_depth_at(&args->mosaic,
                       rf_locate_in_mosaic(&args->mosaic, x * block.width + block.width / 2,
                                           y * block.height + block.height / 2));
}

RF_SHARED float rf_nearest_depth(const rf_view_pixels_args *args, uint32_t x, uint32_t y) {
    float u = (float)x + 0.5f, v = (float)y + 0.5f;
    if (!args->undistort)
        return rf_block_depth(args, x, y);
    if (!rf_stored_point(args, &u, &v))
        return 0;
    return rf_depth_at(&args->mosaic, rf_locate_in_mosaic(&args->mosaic, (uint32_t)u, (uint32_t)v));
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
    const bool by_alpha = blend.alpha > 0 && !args->mosaic.layout.is_premultiplied;
    const rf_vec3 sum = by_alpha ? blend.by_alpha : blend.plain;
    const float total = by_alpha ? blend.alpha : weight;
    const rf_texel texel = {
        rf_vec3_of(sum.x / total, sum.y / total, sum.z / total), blend.alpha / weight,
        args->mosaic.layout.depth_bytes ? rf_nearest_depth(args, x, y) : 0, blend.usable};
    return texel;
}

RF_SHARED void rf_view_pixels_kernel(const rf_view_pixels_args *args, uint64_t index) {
    const rf_stroke pixel = rf_stroke_at(args->piece, 1, index);
    const rf_texel texel = rf_filtered_texel(args, pixel.x, pixel.top);
    rf_paint(&args->canvas, pixel.x, pixel.top, &texel);
}

#endif
