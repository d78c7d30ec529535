/* Points, directions and colours. */
#ifndef RAYFEED_CLI_VEC3_H
#define RAYFEED_CLI_VEC3_H

#include <math.h>
#include <rayfeed.h>

typedef struct vec3 {
    double x, y, z;
} vec3;

static inline vec3 add(vec3 a, vec3 b) {
    return (vec3){a.x + b.x, a.y + b.y, a.z + b.z};
}

static inline vec3 subtract(vec3 a, vec3 b) {
    return (vec3){a.x - b.x, a.y - b.y, a.z - b.z};
}

static inline vec3 scale(vec3 a, double factor) {
    return (vec3){a.x * factor, a.y * factor, a.z * factor};
}

static inline double dot(vec3 a, vec3 b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline vec3 cross(vec3 a, vec3 b) {
    return (vec3){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static inline double vec3_length(vec3 a) {
    return sqrt(dot(a, a));
}

static inline vec3 normalize(vec3 a) {
    return scale(a, 1 / vec3_length(a));
}

enum { POSE_RIGHT, POSE_DOWN, POSE_FORWARD, POSE_POSITION };

static inline vec3 pose_column(const rf_camera *camera, int column) {
    const double(*pose)[4] = camera->camera_to_world;
    return (vec3){pose[0][column], pose[1][column], pose[2][column]};
}

#endif
