/* Reads the input as a PLY file. */
#include "fuzz.h"

#include "formats/ply.h"

#include <math.h>
#include <stdlib.h>

bool fuzz_target(const char *scratch, const uint8_t *input, size_t size) {
    char *path = write_input(scratch, input, size);
    dataset set = {0};
    ply_read_points(&set, path, 1);
    for (uint64_t point = 0; point < set.points.count; point++)
        for (int axis = 0; axis < 3; axis++)
            require(isfinite(set.points.position[point][axis]));
    const bool accepted = set.error_count == 0;
    dataset_free(&set);
    free(path);
    return accepted;
}
