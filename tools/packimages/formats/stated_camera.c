#include "stated_camera.h"

#include "world.h"

#include <math.h>

/* How far rounding to floats may move an entry that should be 0 or 1. */
static const double ROUNDING = 1e-4;

void set_pose(frame *view, const double pose[16], pose_convention convention, const char *name) {
    /* pose[15] is not checked: converters leave anything there, and no reader looks at it. */
    if (fabs(pose[12]) + fabs(pose[13]) + fabs(pose[14]) > ROUNDING)
        frame_reject(view,
                     "the last row of \"%s\" is not 0 0 0 1; if it holds the position, transpose "
                     "the matrix",
                     name);

    double(*stored)[4] = view->image.camera.camera_to_world;
    const double flip = convention == POSE_OPENGL ? -1 : 1;
    const double signs[4] = {1, flip, flip, 1};
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++) /* adding 0 turns -0 into 0 */
            stored[row][column] = signs[column] * pose[4 * row + column] + 0;
    if (convention == POSE_WORLD_TO_CAMERA && !invert_affine(stored))
        frame_reject(view, "\"%s\" cannot be inverted; estimate the pose again", name);
}

void set_camera_matrix(frame *view, const double k[9], const char *name) {
    if (fabs(k[3]) + fabs(k[6]) + fabs(k[7]) + fabs(k[8] - 1) > ROUNDING)
        frame_reject(view,
                     "\"%s\" is not [[fx, skew, cx], [0, fy, cy], [0, 0, 1]]; if cx and cy are in "
                     "the last row, transpose the matrix",
                     name);
    set_pinhole(view, k[0], k[4], k[2], k[5]);
    view->calibration.skew_px = k[1];
}

void set_pinhole(frame *view, double fx, double fy, double cx, double cy) {
    if (!(fx > 0 && fy > 0))
        frame_reject(view, "the focal lengths are %g and %g; give them in pixels, above 0", fx, fy);
    view->calibration.focal_px[0] = fx;
    view->calibration.focal_px[1] = fy;
    view->calibration.center_px[0] = cx;
    view->calibration.center_px[1] = cy;
}

void set_calibrated_size(frame *view, double width, double height) {
    if (!(width > 0 && height > 0))
        frame_reject(view, "its camera is %gx%g; give the size in pixels, above 0", width, height);
    view->calibration.size_px[0] = width;
    view->calibration.size_px[1] = height;
}

void transpose(double *matrix, size_t side) {
    for (size_t row = 1; row < side; row++) {
        for (size_t column = 0; column < row; column++) {
            const double lower = matrix[row * side + column];
            matrix[row * side + column] = matrix[column * side + row];
            matrix[column * side + row] = lower;
        }
    }
}
