/* What other readers of transforms.json act on and this one cannot. None of it passes silently. */
#include "transforms.h"

#include "alloc.h"
#include "unread_keys.h"

#include <stdlib.h>

static const char undistort[] = "undistort the images to a pinhole or OpenCV lens";
static const char one_pose[] = "remove the key, and give one \"transform_matrix\" for each frame";
static const char convert_poses[] = "convert the poses to OpenGL's axes, and remove the key";
static const char use_alpha[] = "put the transparency into the images' alpha, and remove the key";

static const struct {
    const char *key, *meaning, *remedy;
} refused_keys[] = {
    {"equirectangular", "an equal-area panorama",
     "if its rows are evenly spaced in latitude, write \"latlong\" instead"},
    {"orthographic", "an orthographic camera", "use perspective images"},
    {"ftheta_p0", "an f-theta lens", undistort},
    {"ftheta_p1", "an f-theta lens", undistort},
    {"ftheta_p2", "an f-theta lens", undistort},
    {"ftheta_p3", "an f-theta lens", undistort},
    {"ftheta_p4", "an f-theta lens", undistort},
    {"sk_y", "skew along y", undistort},
    {"sharpness_discard_threshold", "a filter for blurry frames",
     "remove the key to pack all frames"},
    {"white_transparent", "a colour key", use_alpha},
    {"black_transparent", "a colour key", use_alpha},
    {"rolling_shutter", "a rolling shutter", one_pose},
    {"transform_matrix_start", "a moving camera", one_pose},
    {"transform_matrix_end", "a moving camera", one_pose},
    {"from_mitsuba", "Mitsuba's axes", convert_poses},
    {"normal_mts_args", "Mitsuba's axes", convert_poses},
};

static bool uses_key(const transforms_file *file, const char *key) {
    bool used = key_is_in_use(json_member(file->root, key));
    for (size_t i = 0; !used && i < json_length(file->frames); i++)
        used = key_is_in_use(json_member(json_object_array_get_idx(file->frames, i), key));
    return used;
}

void transforms_refuse_keys(const transforms_file *file) {
    for (size_t i = 0; i < CLI_COUNT(refused_keys); i++)
        if (uses_key(file, refused_keys[i].key))
            dataset_fail(file->set, "%s: \"%s\" (%s) is not supported; %s", file->path,
                         refused_keys[i].key, refused_keys[i].meaning, refused_keys[i].remedy);
}

/* Of the keys whose names sound as if they matter, those that are read or refused. Blender's
 * "rotation" is only the step of the turntable. */
static const char known_keys[] =
    "transform_matrix_start transform_matrix_end rotation applied_transform "
    "fl_x fl_y fx fy cx cy x_fov y_fov camera_angle_x camera_angle_y skew K intrinsics "
    "intrinsic_matrix camera_matrix camera_intrinsics "
    "camera_model camera_type lens_model distortion_model is_fisheye fisheye_crop_radius "
    "distortion_params k1 k2 k3 k4 k5 k6 rolling_shutter normal_mts_args "
    "near far aabb aabb_scale aabb_range sphere_center sphere_radius ply_file_path "
    "split train_frames val_frames test_frames train_filenames val_filenames test_filenames "
    "has_mask mask_path has_foreground_mask foreground_mask is_premultiplied "
    "depth_path depth_file_path depth_unit_scale_factor integer_depth_scale enable_depth_loading "
    "has_sensor_depth sensor_depth_path "
    "layer_paths mono_normal_path normal_file_path normal_path mono_depth_path "
    "mono_depth_file_path";

static bool has_division_lens(const dataset *set, const frame *view) {
    (void)set;
    return view->image.camera.lens == RF_LENS_DIVISION;
}

void transforms_warn_of_unread_keys(const transforms_file *file) {
    const bool reads_k = count_frames(file->set, has_division_lens).count > 0;
    const bool reads_box = json_member(json_member(file->root, "scene_box"), "aabb");
    char *known = format_text("%s %s%s%s", known_keys, file->dialect->pose_key, reads_k ? " k" : "",
                              reads_box ? " scene_box" : "");
    unread_keys unread = {0};
    unread_keys_add(&unread, file->root, known);
    for (size_t i = 0; i < json_length(file->frames); i++)
        unread_keys_add(&unread, json_object_array_get_idx(file->frames, i), known);
    unread_keys_warn(&unread, file->path);
    free(known);
}
