/* How to look at a scene: which way is up, and what part of it is worth showing. */
#ifndef RAYFEED_PREVIEW_FRAMING_H
#define RAYFEED_PREVIEW_FRAMING_H

#include "vec3.h"

#include <rayfeed.h>

enum { AXIS_RIGHT, AXIS_AHEAD, AXIS_UP, AXES };

/* A box along the axes. */
typedef struct extent {
    double low[AXES], high[AXES];
} extent;

typedef struct framing {
    vec3 axes[AXES]; /* in the world: right-handed, and of unit length */
    extent shown;    /* it may have no size */
} framing;

/* Far outliers among cameras and points are left out, as are bounds that dwarf the rest. */
framing framing_of(const rf_store *store, const rf_points *points);

/* Of a large cloud, every so many points stand for all. */
uint64_t point_stride(const rf_points *points);

static inline vec3 point_position(const rf_points *points, uint64_t index) {
    const double *position = &points->position[3 * index];
    return (vec3){position[0], position[1], position[2]};
}

/* Bits 0, 1 and 2 of `corner` choose the high side in x, y and z. */
static inline vec3 bounds_corner(const rf_scene *scene, unsigned corner) {
    return (vec3){(corner & 1 ? scene->bounds_max : scene->bounds_min)[0],
                  (corner & 2 ? scene->bounds_max : scene->bounds_min)[1],
                  (corner & 4 ? scene->bounds_max : scene->bounds_min)[2]};
}

#endif
