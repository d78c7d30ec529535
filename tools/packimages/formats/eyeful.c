/* Eyeful Tower's own cameras: the list "KRT" of a cameras.json. */
#include "format.h"

#include "alloc.h"
#include "files/finder.h"
#include "json_fields.h"
#include "locate.h"
#include "paths.h"
#include "stated_camera.h"
#include "unread_keys.h"

#include <stdlib.h>
#include <string.h>

/* The JPEG files come first, largest first. The last three are of high dynamic range, in EXR. */
static const char *const image_folders[] = {"images-jpeg",    "images-jpeg-4k", "images-jpeg-2k",
                                            "images-jpeg-1k", "images-4k",      "images-2k",
                                            "images-1k"};

static void read_lens(json_fields *camera) {
    const char *model = json_name(json_member(camera->object, "distortionModel"));
    rf_camera *stored = &camera->view->image.camera;
    double d[8];
    if (model && strcmp(model, "RadialAndTangential") == 0) {
        field_numbers(camera, "distortion", 5, d);
        set_lens(stored, RF_LENS_OPENCV, d, 5);
    } else if (model && strcmp(model, "Fisheye") == 0) {
        field_numbers(camera, "distortion", 8, d); /* k1, k2, k3, three unused, p1, p2 */
        set_lens(stored, RF_LENS_FISHEYE, (double[]){d[0], d[1], d[2], 0, d[6], d[7]}, 6);
    } else {
        field_refuse(camera, "distortionModel", "\"RadialAndTangential\" or \"Fisheye\"");
    }
}

/* Both matrices are written column by column. */
static void read_camera(json_fields *camera) {
    double k[9], pose[16];
    field_matrix(camera, "K", 3, 3, k);
    field_matrix(camera, "T", 4, 4, pose);
    transpose(k, 3);
    transpose(pose, 4);
    set_calibrated_size(camera->view, field_number(camera, "width"),
                        field_number(camera, "height"));
    set_camera_matrix(camera->view, k, "K");
    set_pose(camera->view, pose, POSE_WORLD_TO_CAMERA, "T");
    read_lens(camera);
}

static const char *choose_images(dataset *set, const char *root) {
    const char *chosen = NULL;
    for (size_t i = 0; !set->options->images && i < CLI_COUNT(image_folders); i++) {
        if (!has_folder(root, image_folders[i]))
            continue;
        if (chosen)
            dataset_note(set, "also", "%s, which --images would take in place of %s",
                         image_folders[i], chosen);
        else
            chosen = image_folders[i];
    }
    return chosen ? chosen : "";
}

static void read_cameras(json_fields *file, const char *images) {
    json_object *list = json_member(file->object, "KRT");
    if (json_length(list) == 0)
        field_refuse(file, "KRT", "a list of cameras");
    unread_keys unread = {0};
    for (size_t i = 0; i < json_length(list); i++) {
        json_fields camera = {.set = file->set, .object = json_object_array_get_idx(list, i)};
        const char *id = json_name(json_member(camera.object, "cameraId"));
        char *name = id ? path_join(images, id) : copy_text("");
        camera.view = dataset_add_frame(file->set, name,
                                        format_text("%s, camera %zu", path_name(file->path), i));
        free(name);
        if (!camera.view)
            break;
        if (!id)
            field_refuse(&camera, "cameraId", "the image's name, without its extension");
        read_camera(&camera);
        unread_keys_add(&unread, camera.object, "K T distortion distortionModel");
    }
    unread_keys_add(&unread, file->object, "KRT");
    unread_keys_warn(&unread, file->path);
}

static char *find_cameras(const char *path) {
    return is_folder(path) ? find_file(path, "cameras.json") : copy_text(path);
}

static void read_eyeful(dataset *set, const char *path) {
    char *root = path_nearest_folder(path), *cameras = find_cameras(path);
    dataset_uses(set, ORIGIN_POSES, cameras);
    json_fields file = fields_open(set, NULL, cameras);
    read_cameras(&file, choose_images(set, root));
    locate_images(set, root);
    for (size_t i = 0; i < set->frame_count; i++) /* the cameras are for the largest download */
        set->frames[i].is_shrunken_copy = true;
    fields_close(&file);
    free(cameras);
    free(root);
}

/* Many tools write a cameras.json. */
static bool recognizes_eyeful(const char *path) {
    char *cameras = find_cameras(path);
    const bool found = cameras && json_file_mentions_early(cameras, "KRT");
    free(cameras);
    return found;
}

const dataset_format eyeful_format = {"eyeful", "Eyeful Tower's cameras.json", recognizes_eyeful,
                                      read_eyeful};
