/* transforms.json as Blender exporters, instant-ngp and nerfstudio write it. */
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

static const transforms_dialect blender = {
    .name = "blender", .centered_on_origin = true, .near = 2, .far = 6};
static const transforms_dialect instant_ngp = {.name = "instant-ngp",
                                               .compare_frames = by_natural_path};
static const transforms_dialect nerfstudio = {
    .name = "nerfstudio", .compare_frames = by_path, .top_level_wins = true};

/* Keys that give a dialect away, the most telling first. A file with none is Blender's. */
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
};

static const char *const split_files[RF_SPLIT_ALL] = {
    "transforms_train.json", "transforms_val.json", "transforms_test.json"};

static bool has_key(const transforms_file *file, const char *key) {
    bool found = json_member(file->root, key) != NULL;
    for (size_t i = 0; !found && i < json_length(file->frames); i++)
        found = json_member(json_object_array_get_idx(file->frames, i), key) != NULL;
    return found;
}

static const transforms_dialect *find_dialect(const transforms_file *file) {
    for (size_t i = 0; i < CLI_COUNT(telltales); i++)
        if (has_key(file, telltales[i].key))
            return telltales[i].dialect;
    return &blender;
}

static void read_frames(transforms_file *file, rf_split split) {
    /* instant-ngp's converter lists blurry frames too, and leaves it to users to delete them. */
    bool may_be_missing = json_member(json_object_array_get_idx(file->frames, 0), "sharpness");
    for (size_t i = 0; i < json_length(file->frames); i++) {
        json_object *entry = json_object_array_get_idx(file->frames, i);
        const char *name = json_name(json_member(entry, "file_path"));
        frame *view = dataset_add_frame(file->set, name ? name : "",
                                        format_text("%s, frame %zu", path_name(file->path), i));
        if (!view)
            return;
        view->image.split = split;
        view->may_be_missing = may_be_missing;
        if (!*view->name) {
            frame_reject(view, "there is no \"file_path\"; give the image's path as a string");
            continue;
        }
        const key_scope keys = {.file = file, .view = view, .entry = entry, .top = file->root};
        transforms_read_camera(&keys);
        transforms_read_companions(&keys);
    }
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

static rf_split split_of_file(const char *path) {
    for (rf_split split = RF_SPLIT_TRAIN; split < RF_SPLIT_ALL; split++)
        if (strcasecmp(path_name(path), split_files[split]) == 0)
            return split;
    return RF_SPLIT_TRAIN;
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
    if (first == 0) {
        snprintf(set->scene.source, sizeof set->scene.source, "%s", file->dialect->name);
        transforms_read_scene(file);
    }
    transforms_refuse_keys(file);
    read_frames(file, split_of_file(file->path));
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
    file.frames = json_member(file.root, "frames");
    if (file.root && !json_object_is_type(file.frames, json_type_array))
        dataset_fail(set, "%s has no \"frames\" list; name a transforms.json", path);
    else if (json_length(file.frames) > 0)
        read_contents(&file);
    json_object_put(file.root);
    finder_free(&file.finder);
    free(file.folder);
}

/* Files for each split say more than a transforms.json beside them, so they come first. */
static void read_folder(dataset *set, const char *folder) {
    char *single = find_file(folder, "transforms.json");
    char *splits[RF_SPLIT_ALL];
    for (size_t i = 0; i < RF_SPLIT_ALL; i++)
        splits[i] = find_file(folder, split_files[i]);

    bool by_split = splits[RF_SPLIT_TRAIN] || !single;
    if (!by_split)
        read_file(set, single);
    else if (single)
        cli_warn("%s is not read, since %s is there; to pack it, name it", single,
                 split_files[RF_SPLIT_TRAIN]);
    for (size_t i = 0; i < RF_SPLIT_ALL; i++) {
        if (splits[i] && by_split)
            read_file(set, splits[i]);
        else if (splits[i])
            cli_warn("%s is not read, since there is no %s", splits[i],
                     split_files[RF_SPLIT_TRAIN]);
        free(splits[i]);
    }
    free(single);
}

static void read_transforms(dataset *set, const char *path) {
    char *folder = path_nearest_folder(path);
    if (is_folder(path))
        read_folder(set, path);
    else
        read_file(set, path);
    locate_images(set, folder);
    transforms_read_sidecars(set);
    free(folder);
}

static bool recognizes_transforms(const char *path) {
    if (!is_folder(path))
        return is_file(path) && strcasecmp(path_extension(path), ".json") == 0;
    bool found = has_file(path, "transforms.json");
    for (size_t i = 0; !found && i < RF_SPLIT_ALL; i++)
        found = has_file(path, split_files[i]);
    return found;
}

const dataset_format transforms_format = {"transforms", "a transforms.json", recognizes_transforms,
                                          read_transforms};
