/* The checked options that decide a view's size, lens, layout and sample type. */
#ifndef RF_VIEWS_STYLE_H
#define RF_VIEWS_STYLE_H

#include <stdbool.h>

#include "rayfeed.h"

typedef struct rf_view_style {
    uint32_t downscale; /* at least 1 */
    bool undistort;
    rf_undistortion undistortion;
    rf_resize resize;
    rf_layout layout;
    rf_sample_type sample_type;
    /* Of the slots that views are rendered from. With 0, scratch memory is sized for the largest.
     */
    uint32_t slot_bytes;
} rf_view_style;

/* `options` is a copy at this release's size. */
rf_status rf_view_style_read(rf_view_style *style, const rf_view_options *options);

/* Checks a resize and takes it, or leaves the style as it was. */
rf_status rf_view_style_set_resize(rf_view_style *style, const rf_resize *resize);

rf_status rf_background_check(const rf_background *background);

#endif
