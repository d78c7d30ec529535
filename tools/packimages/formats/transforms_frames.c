/* The lists of frames in a transforms.json, and what a frame says of its image and its split. */
#include "transforms.h"

#include "alloc.h"
#include "json_output.h"
#include "layout/split_lists.h"
#include "paths.h"

#include <math.h>
#include <stdlib.h>

/* A frame of "frames" has the split of its file. ScanNet++ keeps held-out frames apart. */
static const struct {
    const char *key;
    rf_split split;
} frame_lists[] = {
    {"frames", RF_SPLIT_ALL},
    {"train_frames", RF_SPLIT_TRAIN},
    {"val_frames", RF_SPLIT_VAL},
    {"test_frames", RF_SPLIT_TEST},
};

/* NULL for a list of something else, such as names or indices. */
static json_object *list_of_frames(const transforms_file *file, size_t number) {
    json_object *list = json_member(file->root, frame_lists[number].key);
    if (!json_object_is_type(list, json_type_array))
        return NULL;
    const bool has_frames =
        json_object_is_type(json_object_array_get_idx(list, 0), json_type_object);
    return number == 0 || has_frames ? list : NULL;
}

json_object *transforms_gather_frames(const transforms_file *file) {
    json_object *all = NULL;
    for (size_t number = 0; number < CLI_COUNT(frame_lists); number++) {
        json_object *list = list_of_frames(file, number);
        if (list && !all)
            all = cli_json_array();
        for (size_t i = 0; i < json_length(list); i++)
            cli_json_append(all, json_object_get(json_object_array_get_idx(list, i)));
        json_object *value = json_member(file->root, frame_lists[number].key);
        if (!list && number > 0 && (key_is_in_use(value) || json_length(value) > 0))
            cli_warn("%s: \"%s\" is no list of frames, and is not read; list the images' paths in "
                     "\"train_filenames\", \"val_filenames\" or \"test_filenames\"",
                     file->path, frame_lists[number].key);
    }
    return all;
}

/* "" if the frame names none. MatrixCity numbers its images. */
static char *image_of(const transforms_file *file, json_object *entry) {
    const char *name = json_name(json_member(entry, file->dialect->image_key));
    const double number = json_finite(json_member(entry, "frame_index"));
    if (!name && file->dialect->numbers_images && number >= 0 && number == floor(number))
        return format_text("%04.0f", number);
    return path_tidy(name ? name : "");
}

static void read_own_split(const key_scope *keys) {
    json_object *value = key_lookup(keys, "split");
    const rf_split split = json_name(value) ? split_named_in(json_name(value)) : RF_SPLIT_ALL;
    if (split != RF_SPLIT_ALL) {
        keys->view->image.split = split;
        keys->file->states_splits = true;
        return;
    }
    if (value && transforms_first_warning(keys->file, WARNING_SPLIT))
        cli_warn("%s: \"split\" is %.40s and is not read; make it \"train\", \"val\" or \"test\"",
                 keys->file->path, json_quote(value));
}

/* `rayfeed export` writes this key, since a .npy file cannot say if it is premultiplied. */
static void read_alpha_kind(const key_scope *keys) {
    json_object *value = key_lookup(keys, "is_premultiplied");
    if (value && !json_object_is_type(value, json_type_boolean))
        key_refuse(keys, "is_premultiplied", "true or false");
    keys->view->states_alpha_kind = value != NULL;
    keys->view->image.is_premultiplied = key_is_in_use(value);
}

static void read_frame(const key_scope *keys) {
    if (!*keys->view->name) {
        frame_reject(keys->view, "there is no \"%s\"; give the image's path as a string",
                     keys->file->dialect->image_key);
        return;
    }
    read_own_split(keys);
    read_alpha_kind(keys);
    transforms_read_camera(keys);
    transforms_read_companions(keys);
    transforms_read_layers(keys);
}

/* As in nerfstudio, an image of "frames" that another list has too belongs to that list. */
static json_object *names_in_other_lists(const transforms_file *file) {
    json_object *names = cli_json_object();
    for (size_t i = json_length(list_of_frames(file, 0)); i < json_length(file->frames); i++) {
        char *name = image_of(file, json_object_array_get_idx(file->frames, i));
        if (*name)
            cli_json_set_flag(names, name, true);
        free(name);
    }
    return names;
}

static void warn_of_bad_frames(const transforms_file *file) {
    size_t count = 0;
    for (size_t i = 0; i < json_length(file->frames); i++)
        count += key_is_in_use(json_member(json_object_array_get_idx(file->frames, i), "is_bad"));
    if (count)
        cli_warn("%s: \"is_bad\" marks %s; as in nerfstudio they are kept, so remove them from the "
                 "file to leave them out",
                 file->path, cli_format_quantity(count, "frame").text);
}

void transforms_read_frames(transforms_file *file, rf_split split_of_file) {
    /* instant-ngp's converter lists blurry frames too, and leaves it to users to delete them. */
    bool may_be_missing = json_member(json_object_array_get_idx(file->frames, 0), "sharpness");
    json_object *elsewhere = names_in_other_lists(file);
    for (size_t number = 0; number < CLI_COUNT(frame_lists); number++) {
        json_object *list = list_of_frames(file, number);
        file->states_splits |= number > 0 && list;
        for (size_t i = 0; i < json_length(list); i++) {
            key_scope keys = {file, .entry = json_object_array_get_idx(list, i), .top = file->root};
            char *name = image_of(file, keys.entry);
            if (number > 0 || !json_member(elsewhere, name))
                keys.view = dataset_add_frame(
                    file->set, name,
                    format_text("%s, %s %zu", path_name(file->path),
                                number > 0 ? frame_lists[number].key : "frame", i));
            free(name);
            if (!keys.view)
                continue;
            keys.view->image.split = number > 0 ? frame_lists[number].split : split_of_file;
            keys.view->may_be_missing = may_be_missing;
            read_frame(&keys);
        }
    }
    json_object_put(elsewhere);
    warn_of_bad_frames(file);
}
