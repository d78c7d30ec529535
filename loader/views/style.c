#include "views/style.h"

#include <math.h>

#include "base/error.h"
#include "base/portable.h"
#include "base/sized.h"

static rf_status check_choice(uint32_t value, uint32_t last, const char *name, const char *type) {
    if (value > last)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%s is %u; give an %s", name, value, type);
    return RF_OK;
}

static rf_status check_size(const rf_resize *resize, uint32_t downscale) {
    const uint32_t longest = RF_MAX(RF_MAX(resize->width, resize->height), resize->max_width);
    if ((resize->factor != 0) + (resize->width || resize->height) + (resize->max_width != 0) +
            (downscale > 1) >
        1)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "two sizes are asked for at once; give only one of a size, "
                       "a factor, a width, a largest width and a downscale");
    if (!(resize->factor >= 0 && resize->factor < INFINITY))
        return RF_FAIL(RF_ERROR_ARGUMENT, "the factor is %g; it must be a finite number above 0",
                       resize->factor);
    if (resize->height && !resize->width)
        return RF_FAIL(RF_ERROR_ARGUMENT, "the size is 0x%u; give a width too", resize->height);
    if (longest > RF_MAX_IMAGE_SIDE)
        return RF_FAIL(RF_ERROR_ARGUMENT, "a side of %u pixels is asked for; the most is %d",
                       longest, RF_MAX_IMAGE_SIDE);
    if (resize->rounding != RF_ROUND_NEAREST && resize->factor == 0)
        return RF_FAIL(RF_ERROR_ARGUMENT, "rounding applies only to a factor; give one");
    if (resize->filter != RF_FILTER_BICUBIC && downscale > 1)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "a downscale averages blocks and takes no filter; give a factor instead");
    return RF_OK;
}

rf_status rf_view_style_set_resize(rf_view_style *style, const rf_resize *resize) {
    for (size_t i = 0; i < sizeof resize->reserved / sizeof *resize->reserved; i++)
        RF_TRY(rf_reserved_check(resize->reserved[i], "rf_resize"));
    RF_TRY(check_choice(resize->filter, RF_FILTER_BOX, "filter", "rf_filter"));
    RF_TRY(check_choice(resize->rounding, RF_ROUND_DOWN, "rounding", "rf_rounding"));
    RF_TRY(check_size(resize, style->downscale));
    style->resize = *resize;
    return RF_OK;
}

rf_status rf_view_style_read(rf_view_style *style, const rf_view_options *options) {
    if (options->downscale > RF_MAX_DOWNSCALE)
        return RF_FAIL(RF_ERROR_ARGUMENT, "downscale is %u; it must be at most %d",
                       options->downscale, RF_MAX_DOWNSCALE);
    RF_TRY(check_choice(options->undistortion, RF_UNDISTORT_NERFSTUDIO, "undistortion",
                        "rf_undistortion"));
    RF_TRY(check_choice(options->layout, RF_CHANNELS_FIRST, "layout", "rf_layout"));
    RF_TRY(check_choice(options->sample_type, RF_SAMPLE_U8, "sample_type", "rf_sample_type"));
    *style = (rf_view_style){.downscale = RF_MAX(options->downscale, 1),
                             .undistort = options->undistort ||
                                          options->undistortion != RF_UNDISTORT_SAME_SIZE,
                             .undistortion = options->undistortion,
                             .layout = options->layout,
                             .sample_type = options->sample_type};
    return rf_view_style_set_resize(style, &options->resize);
}

rf_status rf_background_check(const rf_background *background) {
    const float *color = background->color;
    if ((uint32_t)background->kind > RF_BACKGROUND_RANDOM)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%d is no kind of background; give an rf_background_kind",
                       (int)background->kind);
    for (int channel = 0; channel < 3; channel++)
        if (!(color[channel] >= 0 && color[channel] <= 1))
            return RF_FAIL(RF_ERROR_ARGUMENT,
                           "the background is (%g, %g, %g); give values from 0 to 1", color[0],
                           color[1], color[2]);
    return RF_OK;
}
