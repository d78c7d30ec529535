#include "layer_options.h"

#include <string.h>

const char *parse_layer(const char *text, void *target) {
    layer_options *options = target;
    const size_t length = strcspn(text, "=");
    if (!text[length] || !text[length + 1])
        return "a name and a folder, such as normal=normals";
    layer_folder folder = {.path = text + length + 1};
    if (length < sizeof folder.name)
        memcpy(folder.name, text, length);
    if (rf_layer_name_check(folder.name) != RF_OK)
        return "a name of up to 63 letters, digits and underscores that starts with a letter and "
               "that no field of a batch has, such as mono_depth for depth";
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
