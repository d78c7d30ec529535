/* How a store's world relates to the dataset's. */
#ifndef RAYFEED_CLI_WORLD_H
#define RAYFEED_CLI_WORLD_H

#include "vec3.h"

#include <stdbool.h>
#include <string.h>

/* nerfstudio's word for an rf_orientation. NULL if it is unstated, or past the last one. */
static inline const char *orientation_name(uint32_t orientation) {
    static const char *const names[] = {NULL, "none", "up", "vertical", "pca"};
    return orientation < sizeof names / sizeof *names ? names[orientation] : NULL;
}

/* Inverts the top three rows of a 4x4 matrix. False if the result is not finite. */
static inline bool invert_affine(double matrix[3][4]) {
    vec3 columns[4];
    for (int i = 0; i < 4; i++)
        columns[i] = (vec3){matrix[0][i], matrix[1][i], matrix[2][i]};
    const double determinant = dot(columns[0], cross(columns[1], columns[2]));
    bool finite = isnormal(determinant) && isnormal(1 / determinant);
    for (int i = 0; i < 3; i++) {
        const vec3 row = scale(cross(columns[(i + 1) % 3], columns[(i + 2) % 3]), 1 / determinant);
        memcpy(matrix[i], (double[]){row.x, row.y, row.z, -dot(row, columns[3])}, sizeof matrix[i]);
        finite &= isfinite(matrix[i][3]);
    }
    return finite;
}

#endif
