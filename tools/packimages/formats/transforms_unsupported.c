/* What other readers of transforms.json act on and this one cannot. None of it passes silently. */
#include "transforms.h"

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
