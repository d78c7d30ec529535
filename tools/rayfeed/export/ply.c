#include "ply.h"

#include "cli.h"
#include "files.h"
#include "layout.h"

#include <inttypes.h>

/* Doubles, since floats are half a metre apart at the coordinates of a map projection. */
static int write_vertices(FILE *file, const char *path, const void *content) {
    (void)path;
    const rf_points *points = content;
    fprintf(file,
            "ply\nformat binary_little_endian 1.0\nelement vertex %" PRIu64 "\n"
            "property double x\nproperty double y\nproperty double z\n"
            "property uchar red\nproperty uchar green\nproperty uchar blue\nend_header\n",
            points->count);
    for (uint64_t i = 0; i < points->count; i++) {
        fwrite(&points->position[3 * i], sizeof(double), 3, file);
        fwrite(&points->color[3 * i], 1, 3, file);
    }
    return CLI_OK;
}

int ply_write_points(rf_store *store, const char *folder) {
    rf_points points = RF_INIT(rf_points);
    char path[PATH_MAX];
    if (cli_check(rf_store_get_points(store, &points)) ||
        cli_join_path(path, folder, EXPORT_POINT_FILE))
        return CLI_FAILED;
    return points.count ? cli_write_file(path, CLI_REFUSE_EXISTING, write_vertices, &points)
                        : CLI_OK;
}
