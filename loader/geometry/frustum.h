/* A bound on all that a camera sees, whatever its lens. */
#ifndef RF_GEOMETRY_FRUSTUM_H
#define RF_GEOMETRY_FRUSTUM_H

#include "geometry/camera.h"

/* What lies both in a cone and inside four planes through its tip. */
typedef struct rf_frustum {
    rf_vec3 tip, axis;
    float cosine, sine; /* of the cone's half angle, which may be up to pi */
    rf_vec3 inward[4];  /* zero for a lens too wide for planes */
} rf_frustum;

rf_frustum rf_frustum_of(const rf_camera *camera, const rf_world *world);

/* False only if no part of the box with this centre and these half sides is in the frustum. */
RF_SHARED bool rf_frustum_may_hold(const rf_frustum *frustum, rf_vec3 centre, rf_vec3 half) {
    const rf_vec3 to = rf_difference(centre, frustum->tip);
    const float rounding = 1e-5f * (fabsf(to.x) + fabsf(to.y) + fabsf(to.z));
    for (int side = 0; side < 4; side++) {
        const rf_vec3 n = frustum->inward[side];
        const float reach = rf_dot(rf_vec3_of(fabsf(n.x), fabsf(n.y), fabsf(n.z)), half);
        if (rf_dot(n, to) + reach + rounding < 0)
            return false;
    }
    const float outside = rf_length(rf_cross(frustum->axis, to)) * frustum->cosine -
                          rf_dot(frustum->axis, to) * frustum->sine;
    return !(outside > rf_length(half) + rounding);
}

#endif
