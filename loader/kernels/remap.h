/* The kernel that undistorts as OpenCV's remap does: bilinearly in steps of 1/32 pixel, each
 * channel by itself, with black outside the image, and rounding to the image's own bits. */
#ifndef RF_KERNELS_REMAP_H
#define RF_KERNELS_REMAP_H

#include "geometry/warp.h"
#include "kernels/resample.h"

#define RF_REMAP_STROKE 4
#define RF_REMAP_STEPS 32

typedef struct rf_remap_pixels_args {
    rf_view_pixels_args view; /* it downscales, and does not undistort */
    uint32_t width, height;   /* after that */
    rf_warp warp;
} rf_remap_pixels_args;

typedef struct rf_remap_sum {
    rf_samples4 samples;
    bool usable;
} rf_remap_sum;

RF_SHARED void rf_remap_add(rf_remap_sum *sum, rf_samples4 samples, bool usable, uint32_t weight) {
    for (uint32_t channel = 0; channel < 4; channel++)
        sum->samples.channel[channel] += weight * samples.channel[channel];
    sum->usable &= usable || weight == 0;
}

RF_SHARED void rf_remap_add_block(rf_remap_sum *sum, const rf_view_pixels_args *view, uint32_t x,
                                  uint32_t y, uint32_t weight) {
    const rf_texel mean = rf_filtered_texel(view, x, y);
    const float largest = (float)rf_largest_sample(rf_has_16_bits(&view->mosaic.layout));
    const rf_samples4 samples = {
        {(uint32_t)(mean.color.x * largest + 0.5f), (uint32_t)(mean.color.y * largest + 0.5f),
         (uint32_t)(mean.color.z * largest + 0.5f), (uint32_t)(mean.alpha * largest + 0.5f)}};
    rf_remap_add(sum, samples, mean.usable, weight);
}

/* In steps from two pixels before the first, so that it is never negative. NaN lands there too. */
RF_SHARED uint32_t rf_remap_steps(double at, uint32_t side) {
    const double near = at > -2 ? RF_MIN(at, (double)side) : -2;
    return (uint32_t)((int32_t)rint(near * RF_REMAP_STEPS) + 2 * RF_REMAP_STEPS);
}

RF_SHARED rf_texel rf_remapped_texel(const rf_remap_pixels_args *args, rf_point point) {
    const rf_view_pixels_args *view = &args->view;
    const rf_mosaic *mosaic = &view->mosaic;
    const uint32_t u = rf_remap_steps(point.x, args->width);
    const uint32_t v = rf_remap_steps(point.y, args->height);
    const uint32_t right = u % RF_REMAP_STEPS, below = v % RF_REMAP_STEPS;
    rf_remap_sum sum = {{{0, 0, 0, 0}}, true};
    for (uint32_t tap = 0; tap < 4; tap++) {
        const uint32_t x = u / RF_REMAP_STEPS + tap % 2 - 2, y = v / RF_REMAP_STEPS + tap / 2 - 2;
        const uint32_t weight =
            (tap % 2 ? right : RF_REMAP_STEPS - right) * (tap / 2 ? below : RF_REMAP_STEPS - below);
        if (x >= args->width || y >= args->height) {
            sum.usable &= weight == 0;
        } else if (view->block.width * view->block.height > 1) {
            rf_remap_add_block(&sum, view, x, y, weight);
        } else {
            const rf_place place = rf_place_in_mosaic(mosaic, x, y);
            rf_remap_add(&sum, rf_samples_at(mosaic, place), rf_usable_at(mosaic, place), weight);
        }
    }
    const uint32_t total = RF_REMAP_STEPS * RF_REMAP_STEPS;
    for (uint32_t channel = 0; channel < 4; channel++)
        sum.samples.channel[channel] = (sum.samples.channel[channel] + total / 2) / total;

    const uint32_t x = (u + RF_REMAP_STEPS / 2) / RF_REMAP_STEPS - 2;
    const uint32_t y = (v + RF_REMAP_STEPS / 2) / RF_REMAP_STEPS - 2;
    const bool has_depth = mosaic->layout.depth_bytes && x < args->width && y < args->height;
    rf_texel texel = rf_texel_of(sum.samples, rf_has_16_bits(&mosaic->layout),
                                 has_depth ? rf_nearest_depth(view, x, y) : 0, sum.usable);
    if (!mosaic->layout.has_alpha)
        texel.alpha = 1;
    if (args->warp.kind == RF_FISHEYE_FROM_FISHEYE)
        texel.usable &= rf_is_well_inside(point, args->width, args->height);
    return texel;
}

RF_SHARED void rf_remap_pixels_kernel(const rf_remap_pixels_args *args, uint64_t index) {
    const rf_stroke stroke = rf_stroke_at(args->view.piece, RF_REMAP_STROKE, index);
    for (uint32_t y = stroke.top; y < stroke.bottom; y++) {
        const rf_texel texel = rf_remapped_texel(args, rf_warp_point(&args->warp, stroke.x, y));
        rf_paint(&args->view.canvas, stroke.x, y, &texel);
    }
}

#endif
