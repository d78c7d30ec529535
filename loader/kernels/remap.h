/* The kernel that undistorts as OpenCV's remap does: bilinearly in steps of 1/32 pixel, each
 * channel by itself, with black outside the image, and rounding to the image's own bits. */
#ifndef RF_KERNELS_REMAP_H
#define RF_KERNELS_REMAP_H

#include "geometry/warp.h"
#include "kernels/resample.h"

#define RF_REMAP_STROKE 4
#define RF_REMAP_STEPS 32

typedef struct rf_remap_pixels_args {
    rf_view_pixels_args view; /* it may downscale, but `warp` does the undistorting */
    uint32_t width, height;   /* of the image after downscaling */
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

RF_SHARED uint32_t rf_nearest_tap(uint32_t steps) {
    return (steps + RF_REMAP_STEPS / 2) / RF_REMAP_STEPS - 2;
}

RF_SHARED uint32_t rf_tap_weight(uint32_t u, uint32_t v, uint32_t tap) {
    const uint32_t right = u % RF_REMAP_STEPS, below = v % RF_REMAP_STEPS;
    return (tap % 2 ? right : RF_REMAP_STEPS - right) * (tap / 2 ? below : RF_REMAP_STEPS - below);
}

RF_SHARED rf_remap_sum rf_sum_taps(const rf_remap_pixels_args *args, uint32_t u, uint32_t v,
                                   bool downscales) {
    const rf_mosaic *mosaic = &args->view.mosaic;
    const uint32_t left = u / RF_REMAP_STEPS - 2, top = v / RF_REMAP_STEPS - 2;
    rf_remap_sum sum = {{{0, 0, 0, 0}}, true};
    if (!downscales && !mosaic->layout.mask && left < args->width - 1 && top < args->height - 1) {
        const rf_location location = rf_locate_in_mosaic(mosaic, left, top);
        if (rf_slot_goes_on(mosaic, location, left, top)) { /* as for nearly all pixels */
            RF_UNROLLED
            for (uint32_t tap = 0; tap < 4; tap++)
                rf_remap_add(&sum,
                             rf_samples_at(mosaic, rf_location_moved(location, tap % 2, tap / 2)),
                             true, rf_tap_weight(u, v, tap));
            return sum;
        }
    }
    for (uint32_t tap = 0; tap < 4; tap++) {
        const uint32_t x = left + tap % 2, y = top + tap / 2, weight = rf_tap_weight(u, v, tap);
        if (x >= args->width || y >= args->height) {
            sum.usable &= weight == 0;
        } else if (downscales) {
            rf_remap_add_block(&sum, &args->view, x, y, weight);
        } else {
            const rf_location location = rf_locate_in_mosaic(mosaic, x, y);
            rf_remap_add(&sum, rf_samples_at(mosaic, location), rf_usable_at(mosaic, location),
                         weight);
        }
    }
    return sum;
}

/* Given the sum of a pixel's taps in `texel`, sets its depth and finishes its alpha and mask. */
RF_SHARED rf_texel rf_finish_remapped(const rf_remap_pixels_args *args, rf_point point, uint32_t u,
                                      uint32_t v, rf_texel texel) {
    const rf_slot_layout *layout = &args->view.mosaic.layout;
    const uint32_t x = rf_nearest_tap(u), y = rf_nearest_tap(v);
    if (layout->depth_bytes && x < args->width && y < args->height)
        texel.depth = rf_block_depth(&args->view, x, y);
    if (!layout->has_alpha)
        texel.alpha = 1;
    if (args->warp.kind == RF_FISHEYE_FROM_FISHEYE)
        texel.usable &= rf_is_well_inside(point, args->width, args->height);
    return texel;
}

RF_SHARED rf_texel rf_remapped_texel(const rf_remap_pixels_args *args, rf_point point,
                                     bool downscales) {
    const uint32_t u = rf_remap_steps(point.x, args->width);
    const uint32_t v = rf_remap_steps(point.y, args->height);
    rf_remap_sum sum = rf_sum_taps(args, u, v, downscales);
    const uint32_t total = RF_REMAP_STEPS * RF_REMAP_STEPS;
    for (uint32_t channel = 0; channel < 4; channel++)
        sum.samples.channel[channel] = (sum.samples.channel[channel] + total / 2) / total;
    const bool has_16_bits = rf_has_16_bits(&args->view.mosaic.layout);
    return rf_finish_remapped(args, point, u, v,
                              rf_texel_of(sum.samples, has_16_bits, 0, sum.usable));
}

RF_SHARED void rf_remap_stroke(const rf_remap_pixels_args *args, uint64_t index, bool downscales) {
    const rf_stroke stroke = rf_stroke_at(args->view.piece, RF_REMAP_STROKE, index);
    for (uint32_t y = stroke.top; y < stroke.bottom; y++) {
        const rf_point point = rf_warp_point(&args->warp, stroke.x, y);
        const rf_texel texel = rf_remapped_texel(args, point, downscales);
        rf_paint(&args->view.canvas, stroke.x, y, &texel);
    }
}

RF_SHARED void rf_remap_pixels_kernel(const rf_remap_pixels_args *args, uint64_t index) {
    rf_remap_stroke(args, index, false);
}

/* Downscaling has a kernel of its own, as it takes many more registers. */
typedef rf_remap_pixels_args rf_remap_blocks_args;

RF_SHARED void rf_remap_blocks_kernel(const rf_remap_blocks_args *args, uint64_t index) {
    rf_remap_stroke(args, index, true);
}

/* Float colours, which are not rounded, have their own kernel too, with a thread for each pixel. */
typedef rf_remap_pixels_args rf_remap_floats_args;

RF_SHARED void rf_remap_floats_kernel(const rf_remap_floats_args *args, uint64_t index) {
    const rf_view_pixels_args *view = &args->view;
    const rf_stroke pixel = rf_stroke_at(view->piece, 1, index);
    const rf_point point = rf_warp_point(&args->warp, pixel.x, pixel.top);
    const uint32_t u = rf_remap_steps(point.x, args->width);
    const uint32_t v = rf_remap_steps(point.y, args->height);
    rf_texel sum = {{0, 0, 0}, 0, 0, true};
    for (uint32_t tap = 0; tap < 4; tap++) {
        const uint32_t x = u / RF_REMAP_STEPS - 2 + tap % 2, y = v / RF_REMAP_STEPS - 2 + tap / 2;
        const float weight = (float)rf_tap_weight(u, v, tap) / (RF_REMAP_STEPS * RF_REMAP_STEPS);
        const bool is_inside = x < args->width && y < args->height;
        if (weight > 0 && is_inside) {
            const rf_texel texel = rf_filtered_texel(view, x, y);
            sum.color = rf_sum(sum.color, rf_scaled(texel.color, weight));
            sum.alpha += texel.alpha * weight;
            sum.usable &= texel.usable;
        }
        sum.usable &= is_inside || weight == 0;
    }
    sum = rf_finish_remapped(args, point, u, v, sum);
    rf_paint(&view->canvas, pixel.x, pixel.top, &sum);
}

#endif
