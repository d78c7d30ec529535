/* Cameras in double precision, from their published formulas. Shares no code with the library. */
#ifndef TESTS_PROJECTION_H
#define TESTS_PROJECTION_H

#include <rayfeed.h>

typedef struct {
    double x, y, z;
} vector;

double distance(vector from, vector to);

/* Undoes the rotation in a 3x4 matrix, but not its uniform scale. */
vector turn_back(const double matrix[3][4], vector direction);
vector transform_point(const double matrix[3][4], vector point);

/* Where a direction in the camera's axes lands, in pixels, with z = 0. Pinhole, OpenCV and
 * polynomial lenses. */
vector project(const rf_camera *camera, vector direction);

/* The unit direction that lands on (x, y). */
vector unproject(const rf_camera *camera, double x, double y);

#endif
