/* What other readers of transforms.json act on and this one cannot. None of it passes silently. */
#include "transforms.h"

#include "alloc.h"
#include "paths.h"

#include <stdlib.h>

static const char undistort[] = "undistort the images to a pinhole or OpenCV lens";
static const char use_all_pixels[] = "remove the key to pack all pixels";
static const char one_pose[] = "remove the key, and give one \"transform_matrix\" for each frame";
static const char convert_poses[] = "convert the poses to OpenGL's axes, and remove the key";
static const char use_alpha[] = "put the transparency into the images' alpha, and remove the key";

static const struct {
    const char *key, *meaning, *remedy;
} refused_keys[] = {
    {"is_fisheye", "a fisheye lens", undistort},
    {"latlong", "a panorama", undistort},
    {"equirectangular", "a panorama", undistort},
    {"orthographic", "an orthographic camera", "use perspective images"},
    {"ftheta_p0", "an f-theta lens", undistort},
    {"ftheta_p1", "an f-theta lens", undistort},
    {"ftheta_p2", "an f-theta lens", undistort},
    {"ftheta_p3", "an f-theta lens", undistort},
    {"ftheta_p4", "an f-theta lens", undistort},
    {"skew", "skew", undistort},
    {"sk_x", "skew", undistort},
    {"sk_y", "skew", undistort},
    {"mask_path", "a mask", use_all_pixels},
    {"fisheye_crop_radius", "a circular mask", use_all_pixels},
    {"sharpness_discard_threshold", "a filter for blurry frames", use_all_pixels},
    {"white_transparent", "a colour key", use_alpha},
    {"black_transparent", "a colour key", use_alpha},
    {"rolling_shutter", "a rolling shutter", one_pose},
    {"transform_matrix_start", "a moving camera", one_pose},
    {"transform_matrix_end", "a moving camera", one_pose},
    {"from_mitsuba", "Mitsuba's axes", convert_poses},
    {"normal_mts_args", "Mitsuba's axes", convert_poses},
};

/* These change no ray and no colour, so a warning is enough. */
static const struct {
    const char *key, *meaning;
} unread_keys[] = {
    {"depth_path", "depth maps"},
    {"depth_file_path", "depth maps"},
    {"ply_file_path", "points from a PLY file"},
};

static bool is_zero(json_object *value) {
    return json_finite(value) == 0 ||
           (json_object_is_type(value, json_type_boolean) && !json_object_get_boolean(value));
}

/* Converters write false, 0 or a list of zeros for what is not in use. */
static bool is_in_use(json_object *value) {
    if (!json_object_is_type(value, json_type_array))
        return value && !is_zero(value);
    for (size_t i = 0; i < json_length(value); i++)
        if (!is_zero(json_object_array_get_idx(value, i)))
            return true;
    return false;
}

static bool uses_key(const transforms_file *file, const char *key) {
    bool used = is_in_use(json_member(file->root, key));
    for (size_t i = 0; !used && i < json_length(file->frames); i++)
        used = is_in_use(json_member(json_object_array_get_idx(file->frames, i), key));
    return used;
}

void transforms_refuse_keys(const transforms_file *file) {
    for (size_t i = 0; i < CLI_COUNT(refused_keys); i++)
        if (uses_key(file, refused_keys[i].key))
            dataset_fail(file->set, "%s: \"%s\" (%s) is not supported; %s", file->path,
                         refused_keys[i].key, refused_keys[i].meaning, refused_keys[i].remedy);
    for (size_t i = 0; i < CLI_COUNT(unread_keys); i++)
        if (uses_key(file, unread_keys[i].key))
            cli_warn("%s: \"%s\" is not read, so the store has no %s", file->path,
                     unread_keys[i].key, unread_keys[i].meaning);
}

/* instant-ngp looks for these beside each image. */
static bool refuse_sidecars_of(dataset *set, const char *path) {
    const char *name = path_name(path);
    const char *extension = path_extension(path);
    int folder = (int)(name - path);
    int stem = (int)(extension - name);
    struct {
        char *path;
        const char *meaning;
    } sidecars[] = {
        {format_text("%.*sdynamic_mask_%.*s.png", folder, path, stem, name), "a mask"},
        {format_text("%.*srays_%.*s.dat", folder, path, stem, name), "a file of rays"},
        {format_text("%s.alpha%s", path, extension), "separate alpha"},
        {format_text("%.*s.alpha%s", folder + stem, path, extension), "separate alpha"},
    };
    bool refused = false;
    for (size_t i = 0; i < CLI_COUNT(sidecars); i++) {
        if (is_file(sidecars[i].path)) {
            dataset_fail(set, "%s (%s) is not supported; move such files away to pack without them",
                         sidecars[i].path, sidecars[i].meaning);
            refused = true;
        }
        free(sidecars[i].path);
    }
    return refused;
}

void transforms_refuse_sidecars(dataset *set) {
    for (size_t i = 0; i < set->frame_count; i++)
        if (set->frames[i].path && refuse_sidecars_of(set, set->frames[i].path))
            break;
}
