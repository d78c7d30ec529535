#include "idr.h"

#include "files/npy.h"
#include "vec3.h"

#include <inttypes.h>

/* A projection with a shorter focal length has no intrinsics in it, or is all but singular. */
static const double MIN_FOCAL_PX = 2;

/* Room for any matrix, and a byte more: libzip checks an entry only when a read meets its end. */
enum { ENTRY_BYTES = NPY_MAX_HEADER_BYTES + 16 * sizeof(double) + 1 };

static bool read_entry(zip_t *archive, const char *name, frame *view, char bytes[ENTRY_BYTES],
                       size_t *size) {
    zip_file_t *file = zip_fopen(archive, name, 0);
    if (!file)
        return frame_reject(view, "cannot read %s: %s; save the cameras again with numpy.savez",
                            name, zip_strerror(archive));
    zip_int64_t step;
    *size = 0;
    while ((step = zip_fread(file, bytes + *size, ENTRY_BYTES - *size)) > 0)
        *size += (size_t)step;
    if (step < 0)
        frame_reject(view, "%s is damaged: %s; copy the file again", name, zip_file_strerror(file));
    zip_fclose(file);
    return step == 0;
}

bool idr_read_matrix(zip_t *archive, const char *prefix, int64_t number, frame *view,
                     idr_matrix *matrix) {
    char name[64], bytes[ENTRY_BYTES];
    snprintf(name, sizeof name, "%s%" PRId64 ".npy", prefix, number);
    size_t size = 0;
    if (!read_entry(archive, name, view, bytes, &size))
        return false;

    npy_array array;
    const char *cause = npy_parse_header(bytes, size, &array);
    if (!cause &&
        (array.rank != 2 || array.shape[1] != 4 || array.shape[0] < 3 || array.shape[0] > 4))
        cause = "the array is not 4x4 or 3x4; save one such matrix for each view";
    cause = cause ? cause : npy_parse(bytes, size, &array);
    if (cause)
        return frame_reject(view, "%s: %s", name, cause);

    double off_axis = 0;
    for (uint64_t i = 0; i < array.count; i++) {
        const double value = npy_element(&array, i);
        if (!isfinite(value))
            return frame_reject(view, "%s holds %g; give finite numbers", name, value);
        if (i < 12)
            matrix->rows[i / 4][i % 4] = value;
        else if (i < 15)
            off_axis += fabs(value);
    }
    return off_axis <= 1e-4 ||
           frame_reject(view, "the last row of %s is not 0 0 0 1; transpose the matrix", name);
}

static vec3 row_of(const idr_matrix *matrix, int row) {
    return (vec3){matrix->rows[row][0], matrix->rows[row][1], matrix->rows[row][2]};
}

static idr_matrix multiply(const idr_matrix *a, const idr_matrix *b) {
    idr_matrix product = {0};
    for (int row = 0; row < 3; row++) {
        product.rows[row][3] = a->rows[row][3];
        for (int column = 0; column < 4; column++)
            for (int k = 0; k < 3; k++)
                product.rows[row][column] += a->rows[row][k] * b->rows[k][column];
    }
    return product;
}

bool idr_set_camera(frame *view, const idr_matrix *projection, const idr_matrix *sphere_to_world) {
    /* A projection is known only up to a factor. This one makes it K [R | t], with K33 = 1. */
    const idr_matrix m = multiply(projection, sphere_to_world);
    const double determinant =
        dot(row_of(projection, 0), cross(row_of(projection, 1), row_of(projection, 2)));
    const double factor = copysign(1 / vec3_length(row_of(&m, 2)), determinant);

    /* RQ factors, by Gram-Schmidt from the last row up. */
    double k[3][3] = {0};
    vec3 axes[3], position = {0};
    double translation[3];
    for (int row = 2; row >= 0; row--) {
        vec3 rest = scale(row_of(&m, row), factor);
        double offset = m.rows[row][3] * factor;
        for (int later = 2; later > row; later--) {
            k[row][later] = dot(rest, axes[later]);
            rest = subtract(rest, scale(axes[later], k[row][later]));
            offset -= k[row][later] * translation[later];
        }
        k[row][row] = vec3_length(rest);
        axes[row] = normalize(rest);
        translation[row] = offset / k[row][row];
        position = subtract(position, scale(axes[row], translation[row]));
    }
    if (!(k[0][0] >= MIN_FOCAL_PX && k[1][1] >= MIN_FOCAL_PX))
        return frame_reject(view, "the projection is singular or has no focal length in pixels; "
                                  "world_mat must be K [R | t], and scale_mat invertible");

    const vec3 columns[4] = {axes[0], axes[1], axes[2], position};
    for (int column = 0; column < 4; column++) {
        view->image.camera.camera_to_world[0][column] = columns[column].x;
        view->image.camera.camera_to_world[1][column] = columns[column].y;
        view->image.camera.camera_to_world[2][column] = columns[column].z;
    }
    for (int axis = 0; axis < 2; axis++) {
        view->calibration.focal_px[axis] = k[axis][axis];
        view->calibration.center_px[axis] = k[axis][2];
    }
    view->calibration.skew_px = k[0][1];
    view->calibration.pixel_center = 0;
    return true;
}
