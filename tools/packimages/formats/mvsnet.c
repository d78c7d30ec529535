/* MVSNet's layout, which BlendedMVS comes in: a text file for each image in cams. */
#include "format.h"

#include "image_folder.h"
#include "locate.h"
#include "paths.h"
#include "stated_camera.h"
#include "text_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char suffix[] = "_cam.txt";

/* MVSNet splits the file at any white space, so lines mean nothing. */
static bool has_more(text_file *text) {
    return *text->rest || text_next_line(text);
}

static double next_number(text_file *text, const char *what) {
    if (!has_more(text))
        text_fail(text, "the file ends within %s; complete it", what);
    const double number = text_number(text, what);
    if (!isfinite(number))
        text_fail(text, "%s holds %g; give finite numbers", what, number);
    return number;
}

static void read_matrix(text_file *text, const char *heading, size_t count, double *numbers) {
    if (!has_more(text) || strcasecmp(text_word(text, heading), heading) != 0)
        text_fail(text,
                  "the word \"%s\" is not in its place; write \"extrinsic\" and 4 rows of 4 "
                  "numbers, then \"intrinsic\" and 3 rows of 3",
                  heading);
    for (size_t i = 0; i < count; i++)
        numbers[i] = next_number(text, "a matrix");
}

/* The least depth and the step between planes, then perhaps their count, then the greatest depth.
 * BlendedMVS has a few depths of 0 or less, where a view saw nothing. */
static void read_depth_range(text_file *text, rf_image *image) {
    enum { LEAST, STEP, PLANES, GREATEST, FIELDS };
    double fields[FIELDS] = {0};
    size_t count = 0;
    for (; count < FIELDS && has_more(text); count++)
        fields[count] = next_number(text, "the depth range");
    if (has_more(text))
        text_fail(text, "more than 4 numbers follow the intrinsic matrix; make that 3 rows of 3");
    const double far = count == PLANES + 1 ? fields[LEAST] + fields[STEP] * (fields[PLANES] - 1)
                                           : fields[GREATEST];
    image->near = fmax(fields[LEAST], 0);
    image->far = far > image->near ? far : 0;
}

static void read_camera(dataset *set, frame *view, const char *path) {
    text_file text = text_open_for(set, view, path);
    double pose[16], k[9];
    read_matrix(&text, "extrinsic", CLI_COUNT(pose), pose);
    read_matrix(&text, "intrinsic", CLI_COUNT(k), k);
    read_depth_range(&text, &view->image);
    if (!text_close(&text))
        return;
    set_pose(view, pose, POSE_WORLD_TO_CAMERA, "extrinsic");
    set_camera_matrix(view, k, "intrinsic");
}

static bool is_camera_file(const char *name) {
    const size_t length = strlen(name);
    return length > strlen(suffix) && strcasecmp(name + length - strlen(suffix), suffix) == 0;
}

static file_folder open_cameras(const char *root) {
    return folder_open(root, (const char *[]){"cams", NULL}, (const char *[]){".txt", NULL});
}

static void read_mvsnet(dataset *set, const char *root) {
    file_folder cameras = open_cameras(root);
    const char *images = has_folder(root, "blended_images") ? "blended_images" : "images";
    dataset_uses(set, ORIGIN_POSES, cameras.path);
    for (size_t i = 0; i < cameras.files.count; i++) {
        if (!is_camera_file(cameras.files.names[i]))
            continue;
        char *path = path_join(cameras.path, cameras.files.names[i]);
        frame *view = folder_add_camera(set, &cameras, i, images, strlen(suffix));
        if (view)
            read_camera(set, view, path);
        free(path);
    }
    locate_images(set, root);
    folder_warn_of_unposed(set, root, images, &cameras, set->frame_count);
    folder_attach_depth(set, root, "rendered_depth_maps", ".pfm", 1);
    folder_close(&cameras);
}

static bool recognizes_mvsnet(const char *path) {
    file_folder cameras = open_cameras(path);
    bool found = false;
    for (size_t i = 0; !found && i < cameras.files.count; i++)
        found = is_camera_file(cameras.files.names[i]);
    folder_close(&cameras);
    return found;
}

const dataset_format mvsnet_format = {"mvsnet", "MVSNet's cams folder", recognizes_mvsnet,
                                      read_mvsnet};
