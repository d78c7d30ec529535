/* Polycam's raw export: a JSON file for each image in keyframes. */
#include "format.h"

#include "alloc.h"
#include "image_folder.h"
#include "json_fields.h"
#include "locate.h"
#include "paths.h"
#include "stated_camera.h"
#include "unread_keys.h"

#include <stdlib.h>
#include <string.h>

static const char *const json_files[] = {".json", NULL};

/* "center_depth" is the distance to the middle of the picture, which the depth map has too. */
static const char known_keys[] = "fx fy cx cy center_depth";

static void read_camera(json_fields *camera) {
    double pose[16] = {0};
    for (int i = 0; i < 12; i++) {
        const char key[] = {'t', '_', (char)('0' + i / 4), (char)('0' + i % 4), '\0'};
        pose[i] = field_number(camera, key);
    }
    set_pose(camera->view, pose, POSE_OPENGL, "t_00");
    set_calibrated_size(camera->view, field_number(camera, "width"),
                        field_number(camera, "height"));
    set_pinhole(camera->view, field_number(camera, "fx"), field_number(camera, "fy"),
                field_number(camera, "cx"), field_number(camera, "cy"));
}

/* Sessions that are too large for the phone to optimise have no corrected files. */
static bool is_corrected(const char *keyframes) {
    return has_folder(keyframes, "corrected_cameras") &&
           (has_folder(keyframes, "corrected_images") || !has_folder(keyframes, "cameras"));
}

static file_folder open_cameras(const char *keyframes) {
    const char *name = is_corrected(keyframes) ? "corrected_cameras" : "cameras";
    return folder_open(keyframes, (const char *[]){name, NULL}, json_files);
}

static void read_polycam(dataset *set, const char *root) {
    const double millimetres = 0.001;
    char *inner = find_folder(root, "keyframes"); /* that folder itself may be named */
    const char *keyframes = inner ? inner : root;
    const bool corrected = is_corrected(keyframes);
    file_folder cameras = open_cameras(keyframes);
    char *images = path_join(inner ? "keyframes" : "", corrected ? "corrected_images" : "images");
    dataset_uses(set, ORIGIN_POSES, cameras.path);
    dataset_note(set, "polycam", "%s",
                 corrected ? "the corrected images, whose black rims are kept; --masks hides them"
                           : "ARKit's own poses, which may drift: nothing was corrected");
    unread_keys unread = {0};
    for (size_t i = 0; i < cameras.files.count; i++) {
        frame *view = folder_add_camera(set, &cameras, i, images, strlen(".json"));
        if (!view)
            break;
        char *path = path_join(cameras.path, cameras.files.names[i]);
        json_fields camera = fields_open(set, view, path);
        read_camera(&camera);
        unread_keys_add(&unread, camera.object, known_keys);
        fields_close(&camera);
        free(path);
    }
    unread_keys_warn(&unread, cameras.path);
    locate_images(set, root);
    folder_warn_of_unposed(set, root, images, &cameras, set->frame_count);
    folder_attach_depth(set, keyframes, "depth", ".png", millimetres);
    free(images);
    folder_close(&cameras);
    free(inner);
}

static bool recognizes_polycam(const char *path) {
    char *keyframes = find_folder(path, "keyframes");
    file_folder cameras = open_cameras(keyframes ? keyframes : path);
    /* Alone, a folder of "cameras" could be anyone's. */
    const bool found =
        cameras.path && (keyframes || is_corrected(path) || has_folder(path, "confidence"));
    folder_close(&cameras);
    free(keyframes);
    return found;
}

const dataset_format polycam_format = {"polycam", "Polycam's keyframes", recognizes_polycam,
                                       read_polycam};
