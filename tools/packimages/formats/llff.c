/* LLFF: poses_bounds.npy has a row for each image, in the order of the images' names. */
#include "alloc.h"
#include "files/npy.h"
#include "format.h"
#include "image_folder.h"
#include "locate.h"
#include "paths.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char pose_file[] = "poses_bounds.npy";
static const char nex_file[] = "hwf_cxcy.npy";

/* A row is a matrix of 3 rows and these columns, then near and far. NeX leaves out the last column,
 * and has one camera for all images in a file of its own. */
enum { DOWN, RIGHT, BACK, POSITION, HEIGHT_WIDTH_FOCAL, COLUMNS };
enum { HEIGHT, WIDTH, FOCAL_X, FOCAL_Y, CENTER_X, CENTER_Y, NEX_NUMBERS };
enum { LLFF_ROW_LENGTH = 3 * COLUMNS + 2, NEX_ROW_LENGTH = LLFF_ROW_LENGTH - 3 };

/* Downloads often hold only shrunken copies, in images_4 or images_8. The largest are taken. */
static file_folder open_images(dataset *set, const char *root) {
    enum { MAX_FACTOR = 32 };
    char texts[MAX_FACTOR][32];
    const char *names[MAX_FACTOR + 2] = {"images"};
    for (int factor = 1; factor <= MAX_FACTOR; factor++) {
        snprintf(texts[factor - 1], sizeof *texts, "images_%d", factor);
        names[factor] = texts[factor - 1];
    }
    return folder_open_images(set, root, names);
}

/* Returns the bytes that `array` points into. Its `data` stays NULL after an error. */
static void *read_array(dataset *set, const char *path, npy_array *array) {
    FILE *file = dataset_open_file(set, path);
    if (!file)
        return NULL;
    void *bytes = NULL;
    char start[NPY_MAX_HEADER_BYTES];
    const char *cause = npy_parse_header(start, fread(start, 1, sizeof start, file), array);
    if (!cause && array->count > (uint64_t)RF_MAX_IMAGES * LLFF_ROW_LENGTH)
        cause = "the array is too large to hold cameras; name LLFF's poses_bounds.npy";
    if (!cause) {
        const uint64_t size = file_bytes(path);
        /* A byte more, to see whether the file goes on. */
        const size_t room = (size < array->file_bytes ? size : array->file_bytes) + 1;
        bytes = allocate(room, 1);
        rewind(file);
        cause = npy_parse(bytes, fread(bytes, 1, room, file), array);
    }
    if (cause)
        dataset_fail(set, "%s: %s", path, cause);
    fclose(file);
    return bytes;
}

static bool read_nex_camera(dataset *set, const char *path, double camera[NEX_NUMBERS]) {
    npy_array array = {0};
    void *bytes = read_array(set, path, &array);
    bool valid = array.data && array.count == NEX_NUMBERS;
    for (size_t i = 0; valid && i < NEX_NUMBERS; i++) {
        camera[i] = npy_element(&array, i);
        valid = isfinite(camera[i]) && (i >= CENTER_X || camera[i] > 0);
    }
    if (array.data && !valid)
        dataset_fail(set, "%s is no camera; save the 6 numbers height, width, fx, fy, cx, cy",
                     path);
    free(bytes);
    return valid;
}

static bool check_shape(dataset *set, const char *path, const npy_array *rows, bool is_nex,
                        const file_folder *images) {
    if (rows->rank != 2 || rows->shape[1] != (is_nex ? NEX_ROW_LENGTH : LLFF_ROW_LENGTH))
        return dataset_fail(set,
                            "%s is not an array of N rows and 17 columns, or 14 if and only if "
                            "NeX's %s is beside it; name LLFF's %s",
                            path, nex_file, pose_file);
    if (rows->shape[0] != images->files.count)
        return dataset_fail(set,
                            "%s has %s but %s has %s, and the rows do not say which images they "
                            "belong to; pack the COLMAP model (sparse/0) instead, or keep only "
                            "the images that it registered",
                            path, cli_format_quantity(rows->shape[0], "pose").text, images->path,
                            cli_format_quantity(images->files.count, "image").text);
    return true;
}

static void set_intrinsics(frame *view, const double camera[NEX_NUMBERS]) {
    for (int i = HEIGHT; i <= FOCAL_X; i++)
        if (!(camera[i] > 0 && isfinite(camera[i])))
            frame_reject(view, "the %s is %g; make it a number above 0",
                         (const char *[]){"height", "width", "focal length"}[i], camera[i]);
    for (int axis = 0; axis < 2; axis++) {
        view->calibration.size_px[axis] = camera[WIDTH - axis];
        view->calibration.focal_px[axis] = camera[FOCAL_X + axis];
        view->calibration.center_px[axis] = camera[CENTER_X + axis];
    }
}

static void read_camera(const npy_array *rows, size_t index, const double *nex_camera,
                        frame *view) {
    const size_t length = rows->shape[1];
    double row[LLFF_ROW_LENGTH] = {0};
    for (size_t i = 0; i < length; i++)
        row[i] = npy_element(rows, index * length + i);

    double own_camera[NEX_NUMBERS] = {[FOCAL_Y] = NAN, [CENTER_X] = NAN, [CENTER_Y] = NAN};
    for (size_t axis = 0; axis < 3; axis++) {
        const double *from = row + axis * (length - 2) / 3;
        const double pose[4] = {from[RIGHT], from[DOWN], 0 - from[BACK], from[POSITION]};
        memcpy(view->image.camera.camera_to_world[axis], pose, sizeof pose);
        own_camera[axis] = from[HEIGHT_WIDTH_FOCAL];
    }
    set_intrinsics(view, nex_camera ? nex_camera : own_camera);

    const double near = row[length - 2], far = row[length - 1];
    view->image.near = near;
    view->image.far = far;
    if (!(near >= 0 && far >= near && isfinite(far)))
        frame_reject(view,
                     "near and far are %g and %g; they must be finite, and rise from 0 or more",
                     near, far);
}

/* The subject is the mean of the points at depth `near` on the cameras' axes. If poses around a
 * subject have their axes reversed, that mean lies behind them, which brings a warning. */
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

static void read_frames(dataset *set, const char *path, const char *nex_path,
                        const file_folder *images) {
    double nex_camera[NEX_NUMBERS] = {0};
    npy_array rows = {0};
    void *bytes = read_array(set, path, &rows);
    const bool valid = rows.data && check_shape(set, path, &rows, nex_path, images) &&
                       (!nex_path || read_nex_camera(set, nex_path, nex_camera));
    for (size_t i = 0; valid && i < images->files.count; i++) {
        frame *view =
            folder_add_frame(set, images, i, format_text("%s, row %zu", path_name(path), i));
        if (!view)
            break;
        read_camera(&rows, i, nex_path ? nex_camera : NULL, view);
    }
    free(bytes);
}

static void read_llff(dataset *set, const char *path) {
    char *root = path_nearest_folder(path);
    char *poses = is_folder(path) ? find_file(path, pose_file) : copy_text(path);
    char *nex_path = find_file(root, nex_file);
    file_folder images = open_images(set, root);

    if (images.files.count) {
        read_frames(set, poses, nex_path, &images);
        dataset_note(set, "pairing", "the rows of %s with the sorted files of %s", path_name(poses),
                     images.path);
    }
    locate_images(set, root);
    find_subject(set);

    folder_close(&images);
    free(nex_path);
    free(poses);
    free(root);
}

static bool recognizes_llff(const char *path) {
    return is_file(path) ? strcasecmp(path_extension(path), ".npy") == 0
                         : has_file(path, pose_file);
}

const dataset_format llff_format = {"llff", "an LLFF poses_bounds.npy", recognizes_llff, read_llff};
