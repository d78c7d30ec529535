#include "layers.h"

#include "layer_files.h"
#include "paths.h"

#include <stdlib.h>

/* Takes `path`, which may be NULL. */
static void replace_layer(layer *old, char *path) {
    free(old->path);
    *old = (layer){.path = path};
}

/* `named` has the frame's files from --masks and --silhouettes, which move to the frame. */
static void choose_for_frame(const pack_options *options, frame *view, char *const named[2]) {
    /* If --masks or --silhouettes is given, --invert-masks applies to those folders alone. */
    const bool inverts_own = !options->masks && !options->silhouettes;
    for (layer_kind kind = LAYER_MASK; kind <= LAYER_SILHOUETTE; kind++) {
        layer *own = &view->layers[kind];
        const bool means_the_other = same_file(own->path, named[!kind]);
        if (named[kind] || options->no_masks || means_the_other)
            replace_layer(own, named[kind]);
        own->inverted ^= options->invert_masks && (named[kind] || inverts_own);
    }
    if (options->no_depth)
        replace_layer(&view->layers[LAYER_DEPTH], NULL);
    if (options->depth_scale > 0)
        view->image.depth_scale = options->depth_scale;
}

void choose_layers(dataset *set) {
    const pack_options *options = set->options;
    char **masks = find_layer_files(set, LAYER_MASK, "--masks", options->masks);
    char **shapes = find_layer_files(set, LAYER_SILHOUETTE, "--silhouettes", options->silhouettes);
    for (size_t i = 0; i < set->frame_count; i++)
        choose_for_frame(options, &set->frames[i], (char *[]){masks[i], shapes[i]});
    free(masks);
    free(shapes);
}
