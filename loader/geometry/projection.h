/* From a direction in the camera's frame to its place in the picture, for both back ends. */
#ifndef RF_GEOMETRY_PROJECTION_H
#define RF_GEOMETRY_PROJECTION_H

#include "geometry/lens.h"

RF_SHARED void rf_apply_terms(const rf_device_camera *camera, int terms, float *x, float *y) {
    const rf_distorted d = rf_distort(camera, terms, *x, *y);
    *x = d.x;
    *y = d.y;
}

/* atan(t) / t, given t^2. atanf rounds differently on a GPU, and a view must come out the same from
 * a stream and from the host. So the angle is halved until a short series is exact. */
RF_SHARED float rf_arc_ratio(float square) {
    float ratio = 1;
    for (int halving = 0; halving < 3; halving++) {
        const float shrink = 1 / (1 + sqrtf(1 + square));
        ratio *= 2 * shrink;
        square *= shrink * shrink;
    }
    return ratio *
           (1 - square * (1.0f / 3 - square * (1.0f / 5 - square * (1.0f / 7 - square / 9))));
}

/* By how much a lens scales the point (x, y, 1) before any polynomial, given x^2 + y^2. */
RF_SHARED float rf_radial_gain(const rf_device_camera *camera, float square) {
    const float k = camera->radial[0];
    switch (camera->lens) {
    case RF_LENS_FISHEYE:
    case RF_LENS_FISHEYE624:
        return rf_arc_ratio(square);
    case RF_LENS_FOV: {
        const float spread = camera->radial[1];
        return fabsf(k) > 1e-6f ? rf_arc_ratio(square * spread * spread) * spread / fabsf(k) : 1;
    }
    case RF_LENS_DIVISION:
        return 2 / (1 + sqrtf(1 - 4 * k * square));
    case RF_LENS_EUCM:
        return 1 / (k * sqrtf(camera->radial[1] * square + 1) + 1 - k);
    default:
        return 1;
    }
}

/* Turns the direction (x, y, 1) into a column and a row, in place. False if the lens has no place
 * for it. */
RF_SHARED bool rf_lens_project(const rf_device_camera *camera, float *x, float *y) {
    const float gain = rf_radial_gain(camera, *x * *x + *y * *y);
    float u = *x * gain, v = *y * gain;
    const bool polynomial = camera->lens >= RF_LENS_OPENCV && camera->lens <= RF_LENS_FISHEYE624;
    const bool folded = polynomial && u * u + v * v > camera->widest;
    if (camera->lens == RF_LENS_FISHEYE624) {
        rf_apply_terms(camera, RF_TERMS_RADIAL, &u, &v);
        rf_apply_terms(camera, RF_TERMS_DECENTERING, &u, &v);
    } else if (polynomial) {
        rf_apply_terms(camera, RF_TERMS_ALL, &u, &v);
    } else if (camera->lens == RF_LENS_EQUIRECTANGULAR) {
        v /= sqrtf(u * u + 1);
        v *= rf_arc_ratio(v * v);
        u *= rf_arc_ratio(u * u);
    }
    *x = u / camera->inverse_fx + camera->skew * v + camera->cx;
    *y = v / camera->inverse_fy + camera->cy;
    return !folded && fabsf(*x) + fabsf(*y) < INFINITY;
}

#endif
