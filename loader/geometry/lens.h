/* From a pixel to its direction in the camera's frame, for both back ends. */
#ifndef RF_GEOMETRY_LENS_H
#define RF_GEOMETRY_LENS_H

#include <assert.h>

#include "geometry/vector.h"
#include "rayfeed.h"

#define RF_PI 3.14159265358979323846f

/* A camera as kernels read it: in single precision, after the world transform. */
typedef struct __attribute__((aligned(16))) rf_device_camera {
    float pose[3][4];
    float inverse_fx, inverse_fy, cx, cy, skew;
    float widest; /* the squared radius, before distortion, within which the lens does not fold */
    uint32_t lens : 8;
    uint32_t image : 23; /* its index in the store */
    uint32_t is_premultiplied : 1;
    float depth_scale;
    /* In one order for all lenses: the radial terms (or the lens's own parameters), p1 and p2,
     * and the prism terms of x and then of y. */
    float radial[6], tangential[2], prism[4];
} rf_device_camera;

static_assert(sizeof(rf_device_camera) == 128,
              "a budget's segment size, and so the order, depends on it");

/* The terms of a lens that one step of distortion applies. FISHEYE624 takes two steps. */
enum { RF_TERMS_RADIAL = 1, RF_TERMS_DECENTERING = 2, RF_TERMS_ALL = 3 };

typedef struct rf_distorted {
    float x, y;
    float dx_du, dx_dv, dy_du, dy_dv;
} rf_distorted;

RF_SHARED rf_distorted rf_distort(const rf_device_camera *camera, int terms, float u, float v) {
    const float s = u * u + v * v;
    float gain = 1, slope = 0; /* the radial factor, and its derivative by s */
    if (terms & RF_TERMS_RADIAL) {
        const float *k = camera->radial;
        const float low = k[0] + s * (k[1] + s * k[2]), high = k[3] + s * (k[4] + s * k[5]);
        gain = 1 + s * low;
        slope = k[0] + s * (2 * k[1] + 3 * s * k[2]);
        if (camera->lens == RF_LENS_OPENCV) {
            const float inverse = 1 / (1 + s * high);
            gain *= inverse;
            slope = (slope - gain * (k[3] + s * (2 * k[4] + 3 * s * k[5]))) * inverse;
        } else {
            gain += s * s * s * s * high;
            slope += s * s * s * (4 * k[3] + s * (5 * k[4] + 6 * s * k[5]));
        }
    }
    const float cross = 2 * u * v * slope;
    rf_distorted d = {u * gain, v * gain, gain + 2 * u * u * slope,
                      cross,    cross,    gain + 2 * v * v * slope};
    if (terms & RF_TERMS_DECENTERING) {
        const float p1 = camera->tangential[0], p2 = camera->tangential[1], *q = camera->prism;
        const float x_slope = 2 * (q[0] + 2 * s * q[1]), y_slope = 2 * (q[2] + 2 * s * q[3]);
        d.x += 2 * p1 * u * v + p2 * (s + 2 * u * u) + s * (q[0] + s * q[1]);
        d.y += 2 * p2 * u * v + p1 * (s + 2 * v * v) + s * (q[2] + s * q[3]);
        d.dx_du += 2 * p1 * v + 6 * p2 * u + x_slope * u;
        d.dx_dv += 2 * p1 * u + 2 * p2 * v + x_slope * v;
        d.dy_du += 2 * p2 * v + 2 * p1 * u + y_slope * u;
        d.dy_dv += 2 * p2 * u + 6 * p1 * v + y_slope * v;
    }
    return d;
}

/* The determinant of the distortion, or 0 where it has folded back on itself. */
RF_SHARED float rf_unfolded_area(const rf_distorted *d) {
    const float determinant = d->dx_du * d->dy_dv - d->dx_dv * d->dy_du;
    return determinant > 0 && d->dx_du + d->dy_dv > 0 ? determinant : 0;
}

/* Inverts rf_distort in place, by Newton's method. False if nothing lands on the point. */
RF_SHARED bool rf_undistort(const rf_device_camera *camera, int terms, float *x, float *y) {
    const float tolerance = 2e-6f * (fabsf(*x) + fabsf(*y)) + 1e-9f;
    float u = *x, v = *y;
    for (int iteration = 0; iteration < 32; iteration++) {
        const rf_distorted d = rf_distort(camera, terms, u, v);
        const float area = rf_unfolded_area(&d);
        if (area == 0 || (terms & RF_TERMS_RADIAL && u * u + v * v > camera->widest)) {
            u *= 0.75f;
            v *= 0.75f;
            continue;
        }
        const float miss_x = d.x - *x, miss_y = d.y - *y;
        const float du = (d.dy_dv * miss_x - d.dx_dv * miss_y) / area;
        const float dv = (d.dx_du * miss_y - d.dy_du * miss_x) / area;
        /* The step is damped, since near a fold a full one would overshoot. */
        const float step = fabsf(du) + fabsf(dv), longest = 0.5f * (fabsf(u) + fabsf(v)) + 0.01f;
        const float damping = step > longest ? longest / step : 1;
        u -= damping * du;
        v -= damping * dv;
        if (fabsf(miss_x) + fabsf(miss_y) <= tolerance) {
            *x = u;
            *y = v;
            return true;
        }
    }
    return false;
}

/* Lenses whose directions come out with z = 1. Those of the others have unit length. */
RF_SHARED bool rf_lens_is_perspective(uint32_t lens) {
    return lens <= RF_LENS_POLYNOMIAL || lens == RF_LENS_FOV;
}

RF_SHARED bool rf_fisheye_direction(float u, float v, rf_vec3 *direction) {
    const float angle = sqrtf(u * u + v * v);
    const float factor = angle > 1e-6f ? sinf(angle) / angle : 1;
    *direction = rf_vec3_of(u * factor, v * factor, cosf(angle));
    return angle <= RF_PI;
}

RF_SHARED bool rf_fov_direction(float omega, float x, float y, rf_vec3 *direction) {
    const float angle = sqrtf(x * x + y * y) * fabsf(omega);
    const float widening = angle > 1e-6f ? tanf(angle) / angle : 1;
    const float centre = fabsf(omega) > 1e-6f ? omega / (2 * tanf(omega / 2)) : 1;
    *direction = rf_vec3_of(x * widening * centre, y * widening * centre, 1);
    return angle < RF_PI / 2;
}

RF_SHARED bool rf_unit_direction(float x, float y, float z, rf_vec3 *direction) {
    const rf_vec3 v = rf_vec3_of(x, y, z);
    const float length = rf_length(v);
    *direction = rf_scaled(v, 1 / length);
    return length > 0 && length < INFINITY;
}

RF_SHARED bool rf_eucm_direction(float alpha, float beta, float x, float y, rf_vec3 *direction) {
    const float s = beta * (x * x + y * y), radicand = 1 - (2 * alpha - 1) * s;
    const float z = (1 - alpha * alpha * s) / (alpha * sqrtf(fmaxf(radicand, 0)) + 1 - alpha);
    return rf_unit_direction(x, y, z, direction) && radicand >= 0;
}

/* The direction through the point (column, row), in pixels. False if the lens has none there. */
RF_SHARED bool rf_lens_direction(const rf_device_camera *camera, float column, float row,
                                 rf_vec3 *direction) {
    float y = (row - camera->cy) * camera->inverse_fy;
    float x = (column - camera->cx - camera->skew * y) * camera->inverse_fx;
    bool found = true;
    switch (camera->lens) {
    case RF_LENS_OPENCV:
    case RF_LENS_POLYNOMIAL:
        found = rf_undistort(camera, RF_TERMS_ALL, &x, &y);
        break;
    case RF_LENS_FISHEYE:
        found = rf_undistort(camera, RF_TERMS_ALL, &x, &y);
        return rf_fisheye_direction(x, y, direction) && found;
    case RF_LENS_FISHEYE624:
        found = rf_undistort(camera, RF_TERMS_DECENTERING, &x, &y) &&
                rf_undistort(camera, RF_TERMS_RADIAL, &x, &y);
        return rf_fisheye_direction(x, y, direction) && found;
    case RF_LENS_FOV:
        return rf_fov_direction(camera->radial[0], x, y, direction);
    case RF_LENS_DIVISION:
        return rf_unit_direction(x, y, 1 + camera->radial[0] * (x * x + y * y), direction);
    case RF_LENS_EUCM:
        return rf_eucm_direction(camera->radial[0], camera->radial[1], x, y, direction);
    case RF_LENS_EQUIRECTANGULAR:
        *direction = rf_vec3_of(cosf(y) * sinf(x), sinf(y), cosf(y) * cosf(x));
        return true;
    default:
        break;
    }
    *direction = rf_vec3_of(x, y, 1);
    return found;
}

RF_SHARED bool rf_pixel_has_ray(const rf_device_camera *camera, uint32_t x, uint32_t y) {
    rf_vec3 direction;
    return rf_lens_direction(camera, (float)x + 0.5f, (float)y + 0.5f, &direction);
}

#endif
