/* transforms.json as Blender exporters, instant-ngp and nerfstudio write it, and its kin from
 * NeuS2, sdfstudio and MatrixCity. */
#include "transforms.h"

#include "alloc.h"
#include "format.h"
#include "locate.h"
#include "paths.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static int by_path(const void *a, const void *b) {
    return strcmp(((const frame *)a)->name, ((const frame *)b)->name);
}

static int by_natural_path(const void *a, const void *b) {
    return strverscmp(((const frame *)a)->name, ((const frame *)b)->name);
}

#define USUAL_KEYS .image_key = "file_path", .pose_key = "transform_matrix"

static const transforms_dialect blender = {
    "blender", USUAL_KEYS, POSE_OPENGL, .centered_on_origin = true, .near = 2, .far = 6};
static const transforms_dialect instant_ngp = {"instant-ngp", USUAL_KEYS, POSE_OPENGL,
                                               .compare_frames = by_natural_path};
static const transforms_dialect nerfstudio = {"nerfstudio", USUAL_KEYS, POSE_OPENGL,
                                              .compare_frames = by_path, .top_level_wins = true};
static const transforms_dialect neus2 = {"neus2", USUAL_KEYS, POSE_OPENCV, .matrix_wins = true,
                                         .compare_frames = by_natural_path};
static const transforms_dialect sdfstudio = {"sdfstudio", "rgb_path", "camtoworld", POSE_OPENCV,
                                             .matrix_wins = true};
static const transforms_dialect matrixcity = {
    "matrixcity",           "file_path",         "rot_mat", POSE_OPENGL,
    .numbers_images = true, .shrinks_axes = true};
static const transforms_dialect plain = {"transforms", USUAL_KEYS, .axes = POSE_OPENGL};

/* Keys that give a dialect away, the most telling first.  */
static const struct {
    const char *key;
    const transforms_dialect *dialect;
} telltales[] = {
    {"camera_model", &nerfstudio},
    {"applied_transform", &nerfstudio},
    {"orientation_override", &nerfstudio},
    {"distortion_params", &nerfstudio},
    {"train_filenames", &nerfstudio},
    {"ply_file_path", &nerfstudio},
    {"colmap_im_id", &nerfstudio},
    {"aabb_scale", &instant_ngp},
    {"sharpness", &instant_ngp},
    {"is_fisheye", &instant_ngp},
    {"latlong", &instant_ngp},
    {"integer_depth_scale", &instant_ngp},
    {"fl_x", &instant_ngp},
    {"fl_y", &instant_ngp},
    {"x_fov", &instant_ngp},
    {"y_fov", &instant_ngp},
    {"scale", &instant_ngp},
    {"offset", &instant_ngp},
    {"camera_angle_x", &blender},
    {"camera_angle_y", &blender},
};

/* A folder's files are STEM.json, or STEM_train.json and its kin. NeuS2 leaves out the s. */
static const char usual_stem[] = "transforms", neus2_stem[] = "transform";
static const char *const endings[RF_SPLIT_ALL + 1] = {"_train.json", "_val.json", "_test.json",
                                                      ".json"};
static const char sdfstudio_file[] = "meta_data.json";

static bool has_key(const transforms_file *file, const char *key) {
    bool found = json_member(file->root, key) != NULL;
    for (size_t i = 0; !found && i < json_length(file->frames); i++)
        found = json_member(json_object_array_get_idx(file->frames, i), key) != NULL;
    return found;
}

static const transforms_dialect *find_dialect(const transforms_file *file) {
    if (key_is_in_use(json_member(file->root, "from_na")))
        return &neus2;
    if (!has_key(file, "transform_matrix") && has_key(file, sdfstudio.pose_key))
        return &sdfstudio;
    if (!has_key(file, "transform_matrix") && has_key(file, matrixcity.pose_key))
        return &matrixcity;
    for (size_t i = 0; i < CLI_COUNT(telltales); i++)
        if (has_key(file, telltales[i].key))
            return telltales[i].dialect;
    return &plain;
}

static void keep_first_frames(const transforms_file *file, size_t first_frame) {
    json_object *value = json_member(file->root, "n_frames");
    if (!value)
        return;
    dataset *set = file->set;
    double wanted = json_finite(value);
    if (!(wanted >= 1)) {
        dataset_fail(set, "%s: \"n_frames\" is %.40s; make it 1 or more", file->path,
                     json_quote(value));
    } else if (wanted < (double)(set->frame_count - first_frame)) {
        for (size_t i = first_frame + (size_t)wanted; i < set->frame_count; i++)
            set->frames[i].state = FRAME_LEFT_OUT;
        cli_warn("%s: \"n_frames\" keeps only the first %zu frames", file->path, (size_t)wanted);
    }
}

static bool is_named(const char *path, const char *stem, const char *ending) {
    const char *name = path_name(path);
    return strncasecmp(name, stem, strlen(stem)) == 0 &&
           strcasecmp(name + strlen(stem), ending) == 0;
}

/* RF_SPLIT_ALL if the name does not say. */
static rf_split split_of_file(const char *path) {
    rf_split split = RF_SPLIT_TRAIN;
    while (split < RF_SPLIT_ALL && !is_named(path, usual_stem, endings[split]) &&
           !is_named(path, neus2_stem, endings[split]))
        split++;
    return split;
}

static double read_applied_scale(const transforms_file *file) {
    json_object *value = json_member(file->root, "applied_scale");
    if (json_finite(value) > 0)
        return json_finite(value);
    if (value)
        dataset_fail(file->set, "%s: \"applied_scale\" is %.40s; make it a number above 0",
                     file->path, json_quote(value));
    return 1;
}

static void read_contents(transforms_file *file) {
    dataset *set = file->set;
    file->dialect = find_dialect(file);
    file->applied_scale = read_applied_scale(file);
    size_t first = set->frame_count;
    transforms_refuse_keys(file);
    const rf_split split = split_of_file(file->path);
    transforms_read_frames(file, split == RF_SPLIT_ALL ? RF_SPLIT_TRAIN : split);
    transforms_warn_of_unread_keys(file);
    dataset_uses(set, ORIGIN_POSES, file->path);
    if (split != RF_SPLIT_ALL || file->states_splits)
        dataset_uses(set, ORIGIN_SPLITS, file->path);
    if (first == 0) {
        snprintf(set->scene.source, sizeof set->scene.source, "%s", file->dialect->name);
        transforms_read_scene(file);
    }
    if (file->dialect->compare_frames &&
        !key_is_in_use(json_member(file->root, "keep_frame_order")))
        qsort(set->frames + first, set->frame_count - first, sizeof(frame),
              file->dialect->compare_frames);
    keep_first_frames(file, first);
    transforms_read_splits(file, first);
}

static void read_file(dataset *set, const char *path) {
    transforms_file file = {.set = set, .path = path, .root = json_file_read(set, path)};
    file.folder = path_folder(path);
    file.frames = transforms_gather_frames(&file);
    if (file.root && !file.frames)
        dataset_fail(set, "%s has no \"frames\" list; name a transforms.json", path);
    else if (json_length(file.frames) > 0)
        read_contents(&file);
    json_object_put(file.frames);
    json_object_put(file.root);
    finder_free(&file.finder);
    free(file.folder);
}

static char *find_pose_file(const char *folder, const char *stem, size_t split) {
    char *name = format_text("%s%s", stem, endings[split]);
    char *path = find_file(folder, name);
    free(name);
    return path;
}

/* Files for each split say more than a transforms.json beside them, so they come first. */
static void read_folder(dataset *set, const char *folder, const char *stem) {
    char *single = find_pose_file(folder, stem, RF_SPLIT_ALL);
    char *splits[RF_SPLIT_ALL];
    for (size_t i = 0; i < RF_SPLIT_ALL; i++)
        splits[i] = find_pose_file(folder, stem, i);

    bool by_split = splits[RF_SPLIT_TRAIN] || !single;
    if (!by_split)
        read_file(set, single);
    else if (single)
        cli_warn("%s is not read, since %s_train.json is there; to pack it, name it", single, stem);
    for (size_t i = 0; i < RF_SPLIT_ALL; i++) {
        if (splits[i] && by_split)
            read_file(set, splits[i]);
        else if (splits[i])
            cli_warn("%s is not read, since there is no %s_train.json", splits[i], stem);
        free(splits[i]);
    }
    free(single);
}

static void read_with_stem(dataset *set, const char *path, const char *stem) {
    char *folder = path_nearest_folder(path);
    if (is_folder(path))
        read_folder(set, path, stem);
    else
        read_file(set, path);
    locate_images(set, folder);
    transforms_read_sidecars(set);
    transforms_read_matrixcity_depth(set, folder);
    free(folder);
}

/* Other tools write files of these names too, so a key near the start must give them away. */
static bool has_file_with_key(const char *folder, const char *name, const char *const *keys) {
    char *path = is_folder(folder) ? find_file(folder, name) : NULL;
    bool found = false;
    for (; path && !found && *keys; keys++)
        found = json_file_mentions_early(path, *keys);
    free(path);
    return found;
}

static void read_neus2(dataset *set, const char *path) {
    read_with_stem(set, path, neus2_stem);
}

static bool recognizes_neus2(const char *path) {
    bool found = false;
    for (size_t i = 0; !found && i < CLI_COUNT(endings); i++) {
        char *name = format_text("%s%s", neus2_stem, endings[i]);
        found = has_file_with_key(path, name, (const char *[]){"frames", "from_na", NULL});
        free(name);
    }
    return found;
}

static void read_sdfstudio(dataset *set, const char *folder) {
    char *path = find_file(folder, sdfstudio_file);
    read_with_stem(set, path, usual_stem);
    free(path);
}

static bool recognizes_sdfstudio(const char *path) {
    return has_file_with_key(path, sdfstudio_file,
                             (const char *[]){"scene_box", "camtoworld", NULL});
}

static void read_transforms(dataset *set, const char *path) {
    read_with_stem(set, path, usual_stem);
}

/* Any JSON file that is named is taken for one, unless another format knows it as its own. */
static bool recognizes_transforms(const char *path) {
    if (!is_folder(path))
        return is_file(path) && strcasecmp(path_extension(path), ".json") == 0 &&
               !eyeful_format.recognizes(path) && !nerfies_format.recognizes(path);
    bool found = false;
    for (size_t i = 0; !found && i < CLI_COUNT(endings); i++) {
        char *file = find_pose_file(path, usual_stem, i);
        found = file != NULL;
        free(file);
    }
    return found;
}

const dataset_format transforms_format = {"transforms", "a transforms.json", recognizes_transforms,
                                          read_transforms};
const dataset_format neus2_format = {"neus2", "NeuS2's transform.json", recognizes_neus2,
                                     read_neus2};
const dataset_format sdfstudio_format = {"sdfstudio", "sdfstudio's meta_data.json",
                                         recognizes_sdfstudio, read_sdfstudio};
