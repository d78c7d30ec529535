/* From a pixel to its row of a batch, for both back ends. */
#ifndef RF_GEOMETRY_RAY_H
#define RF_GEOMETRY_RAY_H

#include "geometry/lens.h"

RF_SHARED void rf_store_vec3(float *array, size_t row, rf_vec3 v) {
    array[3 * row] = v.x;
    array[3 * row + 1] = v.y;
    array[3 * row + 2] = v.z;
}

RF_SHARED rf_vec3 rf_to_world(const rf_device_camera *camera, rf_vec3 v) {
    const float(*m)[4] = camera->pose;
    return rf_vec3_of(m[0][0] * v.x + m[0][1] * v.y + m[0][2] * v.z,
                      m[1][0] * v.x + m[1][1] * v.y + m[1][2] * v.z,
                      m[2][0] * v.x + m[2][1] * v.y + m[2][2] * v.z);
}

/* How far `unit`, the direction at (x, y), is from that of the next pixel along (dx, dy).
 * At the rim of a lens, where that pixel has none, the previous one serves. */
RF_SHARED float rf_pixel_pitch(const rf_device_camera *camera, rf_vec3 unit, float x, float y,
                               float dx, float dy) {
    for (int side = 1; side >= -1; side -= 2) {
        rf_vec3 other;
        if (rf_lens_direction(camera, x + (float)side * dx, y + (float)side * dy, &other)) {
            return rf_length(rf_difference(rf_normalized(other), unit));
        }
    }
    return 0;
}

/* Fills the fields that follow from the camera. Where the lens has no ray they are zero. */
RF_SHARED void rf_write_ray(const rf_batch *batch, size_t row, const rf_device_camera *camera,
                            uint32_t x, uint32_t y) {
    if (batch->image)
        batch->image[row] = camera->image;
    if (batch->pixel) {
        batch->pixel[2 * row] = x;
        batch->pixel[2 * row + 1] = y;
    }
    if (batch->origin)
        rf_store_vec3(batch->origin, row,
                      rf_vec3_of(camera->pose[0][3], camera->pose[1][3], camera->pose[2][3]));
    if (!batch->direction && !batch->direction_norm && !batch->pixel_area)
        return;

    const float u = (float)x + 0.5f, v = (float)y + 0.5f;
    rf_vec3 local;
    const bool found = rf_lens_direction(camera, u, v, &local);
    if (batch->direction)
        rf_store_vec3(batch->direction, row,
                      found ? rf_normalized(rf_to_world(camera, local)) : rf_vec3_of(0, 0, 0));
    if (batch->direction_norm) {
        const float length = rf_lens_is_perspective(camera->lens) ? rf_length(local) : 1;
        batch->direction_norm[row] = found ? length : 0;
    }
    if (batch->pixel_area) {
        const rf_vec3 unit = rf_normalized(local);
        batch->pixel_area[row] = found ? rf_pixel_pitch(camera, unit, u, v, 1, 0) *
                                             rf_pixel_pitch(camera, unit, u, v, 0, 1)
                                       : 0;
    }
}

#endif
