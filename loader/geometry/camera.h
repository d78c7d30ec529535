/* From the public camera to the one that kernels read. */
#ifndef RF_GEOMETRY_CAMERA_H
#define RF_GEOMETRY_CAMERA_H

#include "geometry/lens.h"

/* A checked world transform. */
typedef struct rf_world {
    double matrix[3][4];
    double scale;
} rf_world;

/* `rows` is a 3x4 matrix that turns, moves and scales, or NULL for the identity. */
rf_status rf_world_init(rf_world *world, const double *rows);

/* The view of a checked camera. Its depth scale is the world's, and its image is 0. */
rf_view rf_view_of(const rf_camera *camera, const rf_world *world);

#endif
