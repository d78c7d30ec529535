#include "npy_points.h"

#include "files/npy.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_FILE_BYTES = 1 << 30 };

static const char *add_points(dataset *set, const npy_array *array, const double center[3],
                              double scale) {
    static const uint8_t grey[3] = {128, 128, 128};
    if (array->rank != 2 || array->shape[1] != 3)
        return "the array is not N by 3; save a row for each point";
    for (uint64_t i = 0; i < array->shape[0]; i++) {
        double position[3];
        for (uint64_t axis = 0; axis < 3; axis++) {
            position[axis] = (npy_element(array, 3 * i + axis) - center[axis]) * scale;
            if (!isfinite(position[axis]))
                return "a point is not finite; remove it";
        }
        points_add(&set->points, position, grey);
    }
    return NULL;
}

void npy_read_points(dataset *set, const char *path, const double center[3], double scale) {
    size_t size = 0;
    char *bytes = dataset_read_file(set, NULL, path, MAX_FILE_BYTES, &size);
    if (!bytes)
        return;
    npy_array array;
    const char *problem = npy_parse(bytes, size, &array);
    problem = problem ? problem : add_points(set, &array, center, scale);
    if (problem)
        dataset_fail(set, "%s: %s", path, problem);
    dataset_uses(set, ORIGIN_POINTS, path);
    free(bytes);
}
