/* From a pixel of an undistorted view to its place in the image, for both back ends. It is worked
 * out as OpenCV's maps are: in double precision, with the centres of pixels at whole numbers. */
#ifndef RF_GEOMETRY_WARP_H
#define RF_GEOMETRY_WARP_H

#include "base/portable.h"

typedef enum rf_warp_kind {
    RF_NO_WARP,
    RF_PINHOLE_FROM_PERSPECTIVE,
    RF_PINHOLE_FROM_FISHEYE,
    RF_FISHEYE_FROM_FISHEYE
} rf_warp_kind;

typedef struct rf_point {
    double x, y;
} rf_point;

typedef struct rf_warp {
    rf_warp_kind kind;
    bool in_floats; /* the map passes through single precision */
    rf_point view_focal, view_centre;
    rf_point image_focal, image_centre;
    double radial[4], divisor[3], tangential[2];
} rf_warp;

/* Rounds to single precision. Without the volatile, GCC 12's vectoriser drops such a rounding. */
RF_SHARED double rf_as_float(double value) {
#ifdef __CUDA_ARCH__
    return (float)value;
#else
    const volatile float rounded = (float)value;
    return rounded;
#endif
}

/* 1 + k1 s + k2 s^2 + ..., where s is the squared radius. */
RF_SHARED double rf_warp_gain(const rf_warp *warp, double s) {
    const double *k = warp->radial;
    return 1 + (((k[3] * s + k[2]) * s + k[1]) * s + k[0]) * s;
}

RF_SHARED double rf_warp_divisor(const rf_warp *warp, double s) {
    const double *k = warp->divisor;
    return 1 + ((k[2] * s + k[1]) * s + k[0]) * s;
}

RF_SHARED rf_point rf_warp_decentering(const rf_warp *warp, double x, double y) {
    const double p1 = warp->tangential[0], p2 = warp->tangential[1], s = x * x + y * y;
    const rf_point shift = {2 * p1 * x * y + p2 * (s + 2 * x * x),
                            p1 * (s + 2 * y * y) + 2 * p2 * x * y};
    return shift;
}

/* atan(t) / t, given t^2, as rf_arc_ratio but to 13 digits. */
RF_SHARED double rf_precise_arc_ratio(double square) {
    const double first = 1 + sqrt(1 + square);
    const double shrink = 1 / (first + sqrt(first * first + square));
    const double s = square * shrink * shrink; /* the squared tangent of a quarter of the angle */
    double series = 0;
    RF_UNROLLED
    for (int term = 7; term >= 0; term--)
        series = 1.0 / (4 * term + 1) - s * (1.0 / (4 * term + 3) - s * series);
    return 4 * shrink * series;
}

RF_SHARED rf_point rf_warp_point(const rf_warp *warp, double column, double row) {
    const double x = (column - warp->view_centre.x) / warp->view_focal.x;
    const double y = (row - warp->view_centre.y) / warp->view_focal.y;
    const double s = x * x + y * y;
    const double arc = warp->kind == RF_PINHOLE_FROM_FISHEYE ? rf_precise_arc_ratio(s) : 1;
    double gain = arc * rf_warp_gain(warp, s * arc * arc);
    const double divisor = rf_warp_divisor(warp, s);
    if (divisor != 1)
        gain /= divisor;
    const rf_point shift = rf_warp_decentering(warp, x, y);
    rf_point point = {warp->image_focal.x * (x * gain + shift.x) + warp->image_centre.x,
                      warp->image_focal.y * (y * gain + shift.y) + warp->image_centre.y};
    if (warp->in_floats) {
        point.x = rf_as_float(point.x);
        point.y = rf_as_float(point.y);
    }
    return point;
}

/* gsplat's rule for the pixels of an ideal fisheye that count. */
RF_SHARED bool rf_is_well_inside(rf_point point, uint32_t width, uint32_t height) {
    return point.x > 0 && point.y > 0 && point.x < width - 1 && point.y < height - 1;
}

#endif
