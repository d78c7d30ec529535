/* The layers that a frame lists: under rayfeed's own key, or as normals and monocular depth. */
#include "transforms.h"

#include "paths.h"

#include <stdlib.h>

/* `rayfeed export` writes this key, for arrays of rows, columns and channels. */
static void read_layer_paths(const key_scope *keys) {
    json_object *paths = json_member(keys->entry, "layer_paths");
    bool sound = !paths || json_object_is_type(paths, json_type_object);
    if (paths && sound) {
        json_object_object_foreach(paths, name, value) {
            sound &= rf_layer_name_check(name) == RF_OK && json_name(value);
            if (!sound)
                break;
            char *path = transforms_find_file(keys->file, json_name(value));
            layer_file *layer = frame_add_layer(
                keys->view, name, path ? path : path_join(keys->file->folder, json_name(value)));
            layer->axes = AXES_CHANNELS_LAST;
            layer->may_be_stretched = true;
        }
    }
    if (!sound)
        key_refuse(keys, "layer_paths",
                   "an object of paths, each under a name that --layer would take");
}

/* sdfstudio's keys, and those of the trainers that are built on nerfstudio. */
static const struct {
    const char *name, *keys[4];
} layers[] = {
    {"normal", {"mono_normal_path", "normal_file_path", "normal_path"}},
    {"mono_depth", {"mono_depth_path", "mono_depth_file_path"}},
};

static void read_priors(const key_scope *keys) {
    transforms_file *file = keys->file;
    /* sdfstudio's converters list the files even where they do not make them. */
    if (key_is_off(keys, "has_mono_prior"))
        return;
    for (size_t i = 0; i < CLI_COUNT(layers); i++) {
        const char *key = key_first(keys, layers[i].keys);
        if (!key || layers_find(&keys->view->layers, layers[i].name))
            continue;
        const char *listed = json_name(key_lookup(keys, key));
        char *path = listed ? transforms_find_file(file, listed) : NULL;
        if (path)
            frame_add_layer(keys->view, layers[i].name, path);
        else if (key_lookup(keys, "has_mono_prior"))
            frame_reject(keys->view,
                         "its \"%s\", %.200s, is no file; restore it, or use --no-layers", key,
                         json_quote(key_lookup(keys, key)));
        else if (transforms_first_warning(file, WARNING_LAYER))
            cli_warn("%s: a frame has no layer %s if its \"%s\" is no file, such as %.200s",
                     file->path, layers[i].name, key, json_quote(key_lookup(keys, key)));
    }
}

void transforms_read_layers(const key_scope *keys) {
    if (keys->file->set->options->layers.without_own)
        return;
    read_layer_paths(keys);
    read_priors(keys);
}
