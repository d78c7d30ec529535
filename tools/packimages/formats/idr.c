/* IDR's layout, as NeuS and PermutoSDF read it: a .npz of matrices beside image/ and mask/. */
#include "idr.h"

#include "alloc.h"
#include "files/input.h"
#include "format.h"
#include "image_folder.h"
#include "locate.h"
#include "paths.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *const camera_files[] = {"cameras_sphere.npz", "cameras.npz"};
static const char projection_key[] = "world_mat_", sphere_key[] = "scale_mat_";

typedef struct camera_file {
    const char *path;
    zip_t *archive;
    int64_t *views; /* the numbers of its projections, rising */
    size_t view_count;
    bool has_sphere;
} camera_file;

static int compare_numbers(const void *a, const void *b) {
    const int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

static int64_t number_after(const char *name, const char *key) {
    return name && strncmp(name, key, strlen(key)) == 0 ? number_of_file(name + strlen(key)) : -1;
}

static bool open_cameras(dataset *set, camera_file *file) {
    int code = 0;
    errno = 0;
    file->archive = zip_open(file->path, ZIP_RDONLY, &code);
    if (!file->archive) {
        input_stop_if_exhausted(file->path);
        zip_error_t error;
        zip_error_init_with_code(&error, code);
        dataset_fail(set, "cannot read %s: %s; copy it again, or save it with numpy.savez",
                     file->path, zip_error_strerror(&error));
        zip_error_fini(&error);
        return false;
    }
    for (zip_int64_t i = 0; i < zip_get_num_entries(file->archive, 0); i++) {
        const char *name = zip_get_name(file->archive, (zip_uint64_t)i, ZIP_FL_ENC_RAW);
        const int64_t number = number_after(name, projection_key);
        if (number >= 0) {
            file->views = grow(file->views, file->view_count, sizeof *file->views);
            file->views[file->view_count++] = number;
        }
        file->has_sphere |= number_after(name, sphere_key) >= 0;
    }
    if (file->views)
        qsort(file->views, file->view_count, sizeof *file->views, compare_numbers);
    else
        dataset_fail(set, "%s has no world_mat_0; name the cameras.npz of IDR or NeuS", file->path);
    return file->views != NULL;
}

/* Whether each image is named by the number of a view of its own. */
static bool names_are_views(const camera_file *file, const listing *images) {
    bool *taken = allocate(file->view_count, sizeof *taken);
    bool fits = true;
    for (size_t i = 0; fits && i < images->count; i++) {
        const int64_t number = number_of_file(images->names[i]);
        const int64_t *view =
            bsearch(&number, file->views, file->view_count, sizeof number, compare_numbers);
        fits = view && !taken[view - file->views];
        if (fits)
            taken[view - file->views] = true;
    }
    free(taken);
    return fits;
}

/* NeuS counts sorted files and PermutoSDF reads their names. They differ if 10 comes before 2. */
static void warn_of_unpadded_numbers(const file_folder *images, bool by_name) {
    char *const *names = images->files.names;
    for (size_t i = 1; i < images->files.count; i++) {
        if (strverscmp(names[i - 1], names[i]) > 0) {
            cli_warn("in %s, %s sorts before %s; images get their views %s; pad the numbers with "
                     "zeros to leave no doubt",
                     images->path, names[i - 1], names[i],
                     by_name ? "by number, unlike in NeuS" : "in that order, as in NeuS");
            return;
        }
    }
}

/* Near and far enclose the unit sphere, whether they are taken as z-depth or as distance. */
static void set_depth_range(rf_image *image) {
    double depth = 0, distance = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double *row = image->camera.camera_to_world[axis];
        depth -= row[2] * row[3];
        distance = hypot(distance, row[3]);
    }
    image->near = fmax(depth - 1, 0);
    image->far = distance + 1;
}

static void describe_world(dataset *set, const camera_file *file, const idr_matrix *sphere) {
    if (!file->has_sphere) {
        dataset_note(set, "world", "that of world_mat, with no bounds: there is no scale_mat");
        return;
    }
    const double(*rows)[4] = sphere->rows;
    dataset_note(
        set, "world", "the unit sphere of scale_mat: radius %.9g around (%.9g, %.9g, %.9g)",
        hypot(hypot(rows[0][0], rows[1][0]), rows[2][0]), rows[0][3], rows[1][3], rows[2][3]);
    for (int axis = 0; axis < 3; axis++) {
        set->scene.bounds_min[axis] = -1;
        set->scene.bounds_max[axis] = 1;
    }
    memcpy(set->scene.to_original, rows, sizeof set->scene.to_original);
    set->scene.has_to_original = true;
    set->scene.has_bounds = true;
    set->has_subject = true;
}

static void read_frames(dataset *set, const camera_file *file, const file_folder *images,
                        bool by_name) {
    bool described = false;
    for (size_t i = 0; i < images->files.count; i++) {
        const int64_t number = by_name ? number_of_file(images->files.names[i]) : file->views[i];
        frame *view = folder_add_frame(
            set, images, i, format_text("%s, view %" PRId64, path_name(file->path), number));
        if (!view)
            return;
        idr_matrix projection, sphere = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
        if (!idr_read_matrix(file->archive, projection_key, number, view, &projection) ||
            (file->has_sphere &&
             !idr_read_matrix(file->archive, sphere_key, number, view, &sphere)) ||
            !idr_set_camera(view, &projection, &sphere))
            continue;
        if (file->has_sphere)
            set_depth_range(&view->image);
        if (!described)
            describe_world(set, file, &sphere);
        described = true;
    }
}

static void pair_views(dataset *set, const camera_file *file, const file_folder *images) {
    const size_t count = images->files.count;
    const bool by_name = names_are_views(file, &images->files);
    if (!by_name && count != file->view_count) {
        dataset_fail(set,
                     "%s has %s but %s has %s; give each view one image, or name each image by the "
                     "number of its world_mat, such as 007.png",
                     file->path, cli_format_quantity(file->view_count, "view").text, images->path,
                     cli_format_quantity(count, "image").text);
        return;
    }
    if (count < file->view_count)
        cli_warn("left out %zu of %zu views that have no image; each image was paired with its "
                 "camera by the number in its name",
                 file->view_count - count, file->view_count);
    else
        warn_of_unpadded_numbers(images, by_name);
    if (!by_name)
        dataset_note(set, "pairing", "%s by sorted order: world_mat_%" PRId64 " goes with %s",
                     file->path, file->views[0], images->files.names[0]);
    read_frames(set, file, images, by_name);
}

static char *find_cameras(const char *folder) {
    char *chosen = NULL;
    for (size_t i = 0; i < CLI_COUNT(camera_files); i++) {
        if (!chosen)
            chosen = find_file(folder, camera_files[i]);
        else if (has_file(folder, camera_files[i]))
            cli_warn("reading %s as NeuS does, not %s as IDR and PermutoSDF do, whose world may "
                     "differ; to pack that, name it",
                     chosen, camera_files[i]);
    }
    return chosen;
}

static void read_idr(dataset *set, const char *path) {
    char *root = path_nearest_folder(path);
    char *cameras = is_folder(path) ? find_cameras(path) : copy_text(path);
    camera_file file = {.path = cameras};
    file_folder images = folder_open_images(set, root, (const char *[]){"image", "images", NULL});

    if (open_cameras(set, &file) && images.files.count) {
        pair_views(set, &file, &images);
        folder_attach_silhouettes(set, root, &images);
        locate_images(set, root);
    }

    if (file.archive)
        zip_discard(file.archive);
    free(file.views);
    folder_close(&images);
    free(cameras);
    free(root);
}

/* sdfstudio's scenes keep the cameras.npz that they were made from, but not its folder of images.
 */
static bool recognizes_idr(const char *path) {
    if (is_file(path))
        return strcasecmp(path_extension(path), ".npz") == 0;
    return (has_file(path, camera_files[0]) || has_file(path, camera_files[1])) &&
           (has_folder(path, "image") || has_folder(path, "images") ||
            !sdfstudio_format.recognizes(path));
}

const dataset_format idr_format = {"idr", "an IDR/NeuS .npz", recognizes_idr, read_idr};
