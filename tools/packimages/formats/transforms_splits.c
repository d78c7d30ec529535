/* nerfstudio's lists of the images in each split. */
#include "transforms.h"

#include "json_output.h"
#include "paths.h"

#include <stdlib.h>

/* An image in several lists takes the last of these: what is trained on is not held out. */
static const struct {
    const char *key;
    rf_split split;
} split_lists[] = {
    {"val_filenames", RF_SPLIT_VAL},
    {"test_filenames", RF_SPLIT_TEST},
    {"train_filenames", RF_SPLIT_TRAIN},
};

enum { UNLISTED = RF_SPLIT_ALL };

/* `splits` maps the name of each frame to its split. Returns how many changed from another. */
static size_t apply_list(const transforms_file *file, const char *key, rf_split split,
                         json_object *splits) {
    json_object *list = json_member(file->root, key);
    if (list && !json_object_is_type(list, json_type_array))
        dataset_fail(file->set, "%s: \"%s\" is not a list; make it one of paths", file->path, key);
    if (list)
        dataset_uses(file->set, ORIGIN_SPLITS, file->path);
    size_t moved = 0;
    for (size_t i = 0; i < json_length(list); i++) {
        json_object *item = json_object_array_get_idx(list, i);
        char *name = path_tidy(json_name(item) ? json_name(item) : "");
        json_object *slot = json_member(splits, name);
        if (slot) {
            int before = json_object_get_int(slot);
            moved += before != UNLISTED && before != (int)split;
            json_object_set_int(slot, (int)split);
        } else {
            dataset_fail(file->set,
                         "%s: \"%s\" lists %.200s, which is no frame's \"file_path\"; "
                         "correct or remove it",
                         file->path, key, json_quote(item));
        }
        free(name);
    }
    return moved;
}

void transforms_read_splits(const transforms_file *file, size_t first_frame) {
    dataset *set = file->set;
    json_object *splits = cli_json_object();
    for (size_t i = first_frame; i < set->frame_count; i++)
        cli_json_set_count(splits, set->frames[i].name, UNLISTED);
    size_t moved = 0;
    for (size_t i = 0; i < CLI_COUNT(split_lists); i++)
        moved += apply_list(file, split_lists[i].key, split_lists[i].split, splits);

    size_t left_out = 0;
    bool lists_training = json_member(file->root, "train_filenames");
    for (size_t i = first_frame; i < set->frame_count; i++) {
        frame *view = &set->frames[i];
        int split = json_object_get_int(json_member(splits, view->name));
        if (split != UNLISTED) {
            view->image.split = (rf_split)split;
        } else if (lists_training &&
                   (view->image.split == RF_SPLIT_TRAIN || !file->states_splits)) {
            view->state = FRAME_LEFT_OUT;
            left_out++;
        }
    }
    json_object_put(splits);
    if (moved)
        cli_warn("%s: split lists overlap %zu times; train comes before test, and test before val",
                 file->path, moved);
    if (left_out)
        cli_warn("%s: left out the frames that no split lists (%zu)", file->path, left_out);
}
