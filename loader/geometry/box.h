/* Rays against boxes, for both back ends. */
#ifndef RF_GEOMETRY_BOX_H
#define RF_GEOMETRY_BOX_H

#include "base/portable.h"
#include "rayfeed.h"

/* On the host only. */
rf_status rf_box_check(const rf_box *box);

typedef struct rf_line {
    float origin[3], direction[3];
    float near, far;
} rf_line;

RF_SHARED bool rf_is_finite(float value) {
    return fabsf(value) < INFINITY;
}

/* Reads a ray and narrows `near` and `far` by its own. False if it is not finite or has no
 * direction. */
RF_SHARED bool rf_load_line(const rf_rays *rays, size_t row, float near, float far, rf_line *line) {
    bool finite = true, moves = false;
    for (int axis = 0; axis < 3; axis++) {
        line->origin[axis] = rays->origin[3 * row + axis];
        line->direction[axis] = rays->direction[3 * row + axis];
        finite &= rf_is_finite(line->origin[axis]) && rf_is_finite(line->direction[axis]);
        moves |= line->direction[axis] != 0;
    }
    const float own_near = rays->near ? rays->near[row] : near;
    const float own_far = rays->far ? rays->far[row] : far;
    line->near = RF_MAX(own_near, near);
    line->far = RF_MIN(own_far, far);
    return finite && moves && own_near < INFINITY && own_far > -INFINITY;
}

/* The stretch of the line within the box and its own range. False if there is none. */
RF_SHARED bool rf_clip_line(const rf_line *line, const rf_box *box, float *enter, float *leave) {
    bool inside = true;
    *enter = line->near;
    *leave = line->far;
    for (int axis = 0; axis < 3; axis++) {
        const float origin = line->origin[axis], inverse = 1 / line->direction[axis];
        if (rf_is_finite(inverse)) {
            const float low = (box->min[axis] - origin) * inverse;
            const float high = (box->max[axis] - origin) * inverse;
            *enter = RF_MAX(RF_MIN(low, high), *enter);
            *leave = RF_MIN(RF_MAX(low, high), *leave);
        } else {
            inside &= origin >= box->min[axis] && origin <= box->max[axis];
        }
    }
    return inside && *enter < *leave && *leave < INFINITY;
}

#endif
