/* From a direction in the camera's frame to its place in the picture, for both back ends. */
#ifndef RF_GEOMETRY_PROJECTION_H
#define RF_GEOMETRY_PROJECTION_H

#include "geometry/lens.h"

RF_SHARED void rf_apply_terms(const rf_view *view, int terms, float *x, float *y) {
    const rf_distorted d = rf_distort(view, terms, *x, *y);
    *x = d.x;
    *y = d.y;
}

/* atan(value) / value, also at 0. */
RF_SHARED float rf_arc_ratio(float value) {
    return value > 1e-6f ? atanf(value) / value : 1;
}

/* By how much a lens scales the point (x, y, 1) before any polynomial, given x^2 + y^2. */
RF_SHARED float rf_radial_gain(const rf_view *view, float square) {
    const float k = view->radial[0];
    switch (view->lens) {
    case RF_LENS_FISHEYE:
    case RF_LENS_FISHEYE624:
        return rf_arc_ratio(sqrtf(square));
    case RF_LENS_FOV: {
        const float spread = 2 * tanf(fabsf(k) / 2);
        return fabsf(k) > 1e-6f ? rf_arc_ratio(sqrtf(square) * spread) * spread / fabsf(k) : 1;
    }
    case RF_LENS_DIVISION:
        return 2 / (1 + sqrtf(1 - 4 * k * square));
    case RF_LENS_EUCM:
        return 1 / (k * sqrtf(view->radial[1] * square + 1) + 1 - k);
    default:
        return 1;
    }
}

/* Turns the direction (x, y, 1) into a column and a row, in place. False if the lens has no place
 * for it. */
RF_SHARED bool rf_lens_project(const rf_view *view, float *x, float *y) {
    const float gain = rf_radial_gain(view, *x * *x + *y * *y);
    float u = *x * gain, v = *y * gain;
    const bool polynomial = view->lens >= RF_LENS_OPENCV && view->lens <= RF_LENS_FISHEYE624;
    const bool folded = polynomial && u * u + v * v > view->widest;
    if (view->lens == RF_LENS_FISHEYE624) {
        rf_apply_terms(view, RF_TERMS_RADIAL, &u, &v);
        rf_apply_terms(view, RF_TERMS_DECENTERING, &u, &v);
    } else if (polynomial) {
        rf_apply_terms(view, RF_TERMS_ALL, &u, &v);
    } else if (view->lens == RF_LENS_EQUIRECTANGULAR) {
        v = atan2f(v, sqrtf(u * u + 1));
        u = atanf(u);
    }
    *x = u / view->inverse_fx + view->skew * v + view->cx;
    *y = v / view->inverse_fy + view->cy;
    return !folded && fabsf(*x) + fabsf(*y) < INFINITY;
}

#endif
