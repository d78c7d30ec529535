/* Gives a frame the camera that a file states, whatever the file's syntax. Each function rejects
 * the frame if the numbers are no camera's; `name` is what the file calls them. */
#ifndef PACKIMAGES_STATED_CAMERA_H
#define PACKIMAGES_STATED_CAMERA_H

#include "dataset.h"

typedef enum pose_convention {
    POSE_OPENCV,         /* camera to world; y is down and z forward */
    POSE_OPENGL,         /* camera to world; y is up and z backward */
    POSE_WORLD_TO_CAMERA /* in OpenCV's axes */
} pose_convention;

/* Matrices are given row by row. A pose of three rows has zeros in the fourth. */
void set_pose(frame *view, const double pose[16], pose_convention convention, const char *name);
void set_camera_matrix(frame *view, const double k[9], const char *name);

void set_pinhole(frame *view, double fx, double fy, double cx, double cy);
void set_calibrated_size(frame *view, double width, double height);

void transpose(double *matrix, size_t side);

#endif
