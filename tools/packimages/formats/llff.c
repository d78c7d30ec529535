/* LLFF: poses_bounds.npy has a row for each image, in the order of the images' names. */
#include "alloc.h"
#include "format.h"
#include "image_folder.h"
#include "locate.h"
#include "npy.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char pose_file[] = "poses_bounds.npy";

/* A row is a 3x5 matrix with these columns, then near and far. */
enum { DOWN, RIGHT, BACK, POSITION, HEIGHT_WIDTH_FOCAL, COLUMNS };
enum { NEAR = 3 * COLUMNS, FAR, ROW_LENGTH };

/* Downloads often hold only shrunken copies, in images_4 or images_8. The largest are taken. */
static file_folder open_images(dataset *set, const char *root) {
    enum { MAX_FACTOR = 32 };
    char texts[MAX_FACTOR][sizeof "images_32"];
    const char *names[MAX_FACTOR + 2] = {"images"};
    for (int factor = 1; factor <= MAX_FACTOR; factor++) {
        snprintf(texts[factor - 1], sizeof *texts, "images_%d", factor);
        names[factor] = texts[factor - 1];
    }
    return folder_open_images(set, root, names);
}

static bool check_shape(dataset *set, const char *path, const npy_array *rows,
                        const file_folder *images) {
    if (rows->rank != 2 || rows->shape[1] != ROW_LENGTH)
        return dataset_fail(set, "%s is not an array of N rows and 17 columns; name LLFF's %s",
                            path, pose_file);
    if (rows->shape[0] != images->files.count)
        return dataset_fail(set,
                            "%s has %s but %s has %s, and the rows do not say which images they "
                            "belong to; pack the COLMAP model (sparse/0) instead, or keep only "
                            "the images that it registered",
                            path, cli_format_quantity(rows->shape[0], "pose").text, images->path,
                            cli_format_quantity(images->files.count, "image").text);
    return true;
}

/* Returns the bytes that `rows` points into. Its `data` stays NULL after an error. */
static void *read_rows(dataset *set, const char *path, const file_folder *images, npy_array *rows) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        dataset_fail(set, "cannot open %s: %s; make it readable", path, strerror(errno));
        return NULL;
    }
    void *bytes = NULL;
    char start[NPY_MAX_HEADER_BYTES];
    const char *cause = npy_parse_header(start, fread(start, 1, sizeof start, file), rows);
    if (!cause && check_shape(set, path, rows, images)) {
        const size_t room = rows->file_bytes + 1; /* to see whether the file goes on */
        bytes = allocate(room, 1);
        rewind(file);
        cause = npy_parse(bytes, fread(bytes, 1, room, file), rows);
    }
    if (cause)
        dataset_fail(set, "%s: %s", path, cause);
    fclose(file);
    return bytes;
}

static void read_camera(const npy_array *rows, size_t index, frame *view) {
    double row[ROW_LENGTH];
    for (size_t i = 0; i < ROW_LENGTH; i++)
        row[i] = npy_element(rows, index * ROW_LENGTH + i);

    double lens[3];
    for (size_t axis = 0; axis < 3; axis++) {
        const double *from = row + axis * COLUMNS;
        const double pose[4] = {from[RIGHT], from[DOWN], 0 - from[BACK], from[POSITION]};
        memcpy(view->image.camera.camera_to_world[axis], pose, sizeof pose);
        lens[axis] = from[HEIGHT_WIDTH_FOCAL];
        if (!(lens[axis] > 0 && isfinite(lens[axis])))
            frame_reject(view, "the %s is %g; make it a number above 0",
                         (const char *[]){"height", "width", "focal length"}[axis], lens[axis]);
    }
    view->calibration.size_px[0] = lens[1];
    view->calibration.size_px[1] = lens[0];
    view->calibration.focal_px[0] = lens[2];
    view->image.near = row[NEAR];
    view->image.far = row[FAR];
    if (!(row[NEAR] >= 0 && row[FAR] >= row[NEAR] && isfinite(row[FAR])))
        frame_reject(view,
                     "near and far are %g and %g; they must be finite, and rise from 0 or more",
                     row[NEAR], row[FAR]);
}

/* The mean of the points where the scene begins. Cameras around a subject leave that mean behind
 * them if their axes are reversed. */
static void find_subject(dataset *set) {
    const double count = (double)dataset_count(set, FRAME_GOOD);
    for (size_t i = 0; i < set->frame_count; i++) {
        const rf_image *image = &set->frames[i].image;
        for (int axis = 0; set->frames[i].state == FRAME_GOOD && axis < 3; axis++) {
            const double *row = image->camera.camera_to_world[axis];
            set->subject[axis] += (row[3] + image->near * row[2]) / count;
        }
    }
    set->has_subject = true;
}

static void read_frames(dataset *set, const char *path, const file_folder *images) {
    npy_array rows = {0};
    void *bytes = read_rows(set, path, images, &rows);
    for (size_t i = 0; rows.data && i < images->files.count; i++) {
        frame *view =
            folder_add_frame(set, images, i, format_text("%s, row %zu", path_name(path), i));
        if (!view)
            break;
        read_camera(&rows, i, view);
    }
    free(bytes);
}

static void read_llff(dataset *set, const char *path) {
    char *root = path_nearest_folder(path);
    char *poses = is_folder(path) ? find_file(path, pose_file) : copy_text(path);
    file_folder images = open_images(set, root);

    snprintf(set->scene.source, sizeof set->scene.source, "llff");
    if (has_file(root, "hwf_cxcy.npy"))
        dataset_fail(set,
                     "%s has NeX's hwf_cxcy.npy, which changes the cameras and is not supported; "
                     "pack the COLMAP model (sparse/0) instead",
                     root);
    if (images.files.count) {
        read_frames(set, poses, &images);
        dataset_note(set, "pairing", "the rows of %s with the sorted files of %s", path_name(poses),
                     images.path);
    }
    locate_images(set, root);
    find_subject(set);

    folder_close(&images);
    free(poses);
    free(root);
}

static bool recognizes_llff(const char *path) {
    return is_file(path) ? strcasecmp(path_extension(path), ".npy") == 0
                         : has_file(path, pose_file);
}

const dataset_format llff_format = {"an LLFF poses_bounds.npy", recognizes_llff, read_llff};
