/* From the public camera to the one that kernels read. */
#ifndef RF_GEOMETRY_CAMERA_H
#define RF_GEOMETRY_CAMERA_H

#include "geometry/lens.h"

/* A checked world transform. */
typedef struct rf_world {
    double matrix[3][4];
    double scale;
} rf_world;

extern const rf_world rf_same_world;

/* `rows` is a 3x4 matrix that turns, moves and scales, or NULL for the identity. */
rf_status rf_world_init(rf_world *world, const double *rows);

/* Of the first three columns of a 3x4 matrix. */
double rf_determinant(const double (*m)[4]);

/* rf_camera_check for each of at least one camera. */
rf_status rf_cameras_check(const rf_camera *cameras, uint32_t count);

/* Whether two cameras differ at most in their poses. */
bool rf_same_intrinsics(const rf_camera *one, const rf_camera *other);

/* Fails unless the rectangle lies within the camera's image. */
rf_status rf_rect_check(const rf_rect *rect, const rf_camera *camera);

/* A checked camera's pose in the transformed world. Its axes are normalised. */
void rf_move_pose(const rf_world *world, const rf_camera *camera, double moved[3][4]);

/* A checked camera as kernels read it. Its image and depth scale are 0. */
rf_device_camera rf_device_camera_of(const rf_camera *camera, const rf_world *world);

#endif
