#include "layers.h"

#include "alloc.h"
#include "companion_files.h"
#include "layer_samples.h"

#include <stdlib.h>
#include <string.h>

static void add_folder(dataset *set, const layer_folder *folder) {
    char *noun = format_text("file of the layer %s", folder->name);
    char **paths =
        find_companion_files(set, (companion_folder){folder->path, noun, "--layer", folder->name});
    for (size_t i = 0; i < set->frame_count; i++)
        if (paths[i])
            frame_add_layer(&set->frames[i], folder->name, paths[i]);
    free(paths);
    free(noun);
}

void choose_layers(dataset *set) {
    const layer_options *options = &set->options->layers;
    for (size_t i = 0; options->without_own && i < set->frame_count; i++)
        layers_free(&set->frames[i].layers);
    for (size_t i = 0; i < options->count; i++)
        add_folder(set, &options->folders[i]);
}

size_t tally_layers(const dataset *set, layer_tally tallies[RF_MAX_LAYERS + 1]) {
    size_t names = 0;
    for (size_t i = 0; i < set->frame_count; i++) {
        const frame *view = &set->frames[i];
        for (size_t j = 0; view->state == FRAME_GOOD && j < view->layers.count; j++) {
            const layer_file *file = &view->layers.files[j];
            size_t known = 0;
            while (known < names && strcmp(tallies[known].first->name, file->name) != 0)
                known++;
            if (known == names)
                tallies[names++] = (layer_tally){file, 0};
            if (names > RF_MAX_LAYERS)
                return names;
            tallies[known].count++;
        }
    }
    return names;
}

/* The first file may be the wrong one, so no frame can be blamed and --skip-bad does not apply. */
static void check_agreement(dataset *set, const layer_file *first) {
    for (size_t i = 0; i < set->frame_count; i++) {
        const layer_file *other = layers_find(&set->frames[i].layers, first->name);
        if (set->frames[i].state != FRAME_GOOD || !other ||
            (other->stored.type == first->stored.type &&
             other->stored.channels == first->stored.channels))
            continue;
        dataset_fail(set, "the layer %s has %s in %s, but %s in %s; save all its files alike",
                     first->name, cli_format_samples(&first->stored).text, first->path,
                     cli_format_samples(&other->stored).text, other->path);
        return;
    }
}

void check_layers_agree(dataset *set) {
    layer_tally tallies[RF_MAX_LAYERS + 1];
    const size_t names = tally_layers(set, tallies);
    if (names > RF_MAX_LAYERS)
        dataset_fail(set, "a store holds at most %d layers; leave some out, such as %s",
                     RF_MAX_LAYERS, tallies[RF_MAX_LAYERS].first->name);
    for (size_t i = 0; i < names; i++)
        check_agreement(set, tallies[i].first);
}

void warn_of_partial_layers(const dataset *set) {
    layer_tally tallies[RF_MAX_LAYERS + 1];
    const size_t names = tally_layers(set, tallies), good = dataset_count(set, FRAME_GOOD);
    for (size_t i = 0; i < names; i++) {
        if (tallies[i].count == good)
            continue;
        const char *name = tallies[i].first->name;
        const frame *lacking = set->frames;
        while (lacking->state != FRAME_GOOD || layers_find(&lacking->layers, name))
            lacking++;
        cli_warn("%zu of %zu images, such as %s, lack the layer %s; a stream that names it must "
                 "leave them out",
                 good - tallies[i].count, good, lacking->name, name);
    }
}
