/* Vectors in space, for both back ends. */
#ifndef RF_GEOMETRY_VECTOR_H
#define RF_GEOMETRY_VECTOR_H

#include "base/portable.h"

typedef struct rf_vec3 {
    float x, y, z;
} rf_vec3;

RF_SHARED rf_vec3 rf_vec3_of(float x, float y, float z) {
    const rf_vec3 v = {x, y, z};
    return v;
}

RF_SHARED rf_vec3 rf_sum(rf_vec3 a, rf_vec3 b) {
    return rf_vec3_of(a.x + b.x, a.y + b.y, a.z + b.z);
}

RF_SHARED rf_vec3 rf_difference(rf_vec3 a, rf_vec3 b) {
    return rf_vec3_of(a.x - b.x, a.y - b.y, a.z - b.z);
}

RF_SHARED rf_vec3 rf_scaled(rf_vec3 v, float factor) {
    return rf_vec3_of(v.x * factor, v.y * factor, v.z * factor);
}

RF_SHARED float rf_dot(rf_vec3 a, rf_vec3 b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

RF_SHARED rf_vec3 rf_cross(rf_vec3 a, rf_vec3 b) {
    return rf_vec3_of(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

RF_SHARED float rf_length(rf_vec3 v) {
    return sqrtf(rf_dot(v, v));
}

RF_SHARED rf_vec3 rf_normalized(rf_vec3 v) {
    return rf_scaled(v, 1 / rf_length(v));
}

#endif
