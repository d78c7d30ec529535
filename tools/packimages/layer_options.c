#include "layer_options.h"

#include <string.h>

/* A trainer finds a layer beside the fields of a batch or a view, so these would be hidden. */
static bool is_taken(const char *name) {
    static const char *const fields[] = {
        "origin", "direction",  "color",          "alpha",  "image",
        "pixel",  "pixel_area", "direction_norm", "depth",  "background",
        "mask",   "time",       "image_number",   "camera", "rect"};
    for (size_t i = 0; i < CLI_COUNT(fields); i++)
        if (strcmp(name, fields[i]) == 0)
            return true;
    return false;
}

const char *parse_layer(const char *text, void *target) {
    layer_options *options = target;
    const size_t length = strcspn(text, "=");
    if (!text[length] || !text[length + 1])
        return "a name and a folder, such as normal=normals";
    layer_folder folder = {.path = text + length + 1};
    if (length < sizeof folder.name)
        memcpy(folder.name, text, length);
    if (!is_layer_name(folder.name) || *folder.name == '_')
        return "a name of up to 63 letters, digits and underscores that starts with a letter";
    if (is_taken(folder.name))
        return "a name that no field of a batch has, such as mono_depth for depth";
    for (size_t i = 0; i < options->count; i++)
        if (strcmp(options->folders[i].name, folder.name) == 0)
            return "each name only once";
    if (options->count == RF_MAX_LAYERS)
        return "at most 64 layers";
    options->folders[options->count++] = folder;
    return NULL;
}

const char *parse_layer_channels(const char *text, void *target) {
    layer_options *options = target;
    const bool first = strcmp(text, "first") == 0;
    options->axes = first ? AXES_CHANNELS_FIRST : AXES_CHANNELS_LAST;
    return first || strcmp(text, "last") == 0 ? NULL : "first or last";
}
