#include "projection.h"

#include "harness.h"

#include <math.h>

double distance(vector from, vector to) {
    double x = to.x - from.x, y = to.y - from.y, z = to.z - from.z;
    return sqrt(x * x + y * y + z * z);
}

vector turn_back(const double matrix[3][4], vector direction) {
    double turned[3];
    for (int axis = 0; axis < 3; axis++)
        turned[axis] = matrix[0][axis] * direction.x + matrix[1][axis] * direction.y +
                       matrix[2][axis] * direction.z;
    return (vector){turned[0], turned[1], turned[2]};
}

vector transform_point(const double matrix[3][4], vector point) {
    double moved[3];
    for (int axis = 0; axis < 3; axis++)
        moved[axis] = matrix[axis][0] * point.x + matrix[axis][1] * point.y +
                      matrix[axis][2] * point.z + matrix[axis][3];
    return (vector){moved[0], moved[1], moved[2]};
}

vector project(const rf_camera *camera, vector direction) {
    const double *k = camera->distortion;
    double x = direction.x / direction.z, y = direction.y / direction.z;
    double r2 = x * x + y * y, r4 = r2 * r2, r6 = r4 * r2;
    double radial = 1, p1 = 0, p2 = 0;
    if (camera->lens == RF_LENS_OPENCV) {
        radial = (1 + k[0] * r2 + k[1] * r4 + k[4] * r6) / (1 + k[5] * r2 + k[6] * r4 + k[7] * r6);
        p1 = k[2], p2 = k[3];
    } else if (camera->lens == RF_LENS_POLYNOMIAL) {
        radial = 1 + k[0] * r2 + k[1] * r4 + k[2] * r6 + k[3] * r4 * r4;
        p1 = k[4], p2 = k[5];
    }
    double bent_x = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x);
    double bent_y = y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y);
    return (vector){camera->fx * bent_x + camera->skew * bent_y + camera->cx,
                    camera->fy * bent_y + camera->cy, 0};
}

/* Fixed-point iteration: slow, but it needs nothing besides project(). */
vector unproject(const rf_camera *camera, double x, double y) {
    vector guess = {0, 0, 1}, target = {x, y, 0};
    for (int step = 0; step < 1000; step++) {
        vector landed = project(camera, guess);
        if (distance(landed, target) < 1e-9) {
            double length = distance((vector){0}, guess);
            return (vector){guess.x / length, guess.y / length, 1 / length};
        }
        guess.x += (x - landed.x) / camera->fx;
        guess.y += (y - landed.y) / camera->fy;
    }
    fail_at(__FILE__, __LINE__, "no direction lands on (%g, %g)", x, y);
}
