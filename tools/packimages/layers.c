#include "layers.h"

#include "layer_files.h"
#include "paths.h"

#include <stdlib.h>

/* Takes `path`, which may be NULL. */
static void replace_layer(layer *old, char *path) {
    free(old->path);
    *old = (layer){.path = path};
}

/* `named` has the frame's files from --masks and --silhouettes, and gives them up. */
static void choose_for_frame(const pack_options *options, frame *view, char *const named[2]) {
    /* With folders of the user's own, the dataset's layers are not what is the wrong way round. */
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

/* How many good frames have such a layer. `example` becomes one of them. */
static size_t count_layers(const dataset *set, layer_kind kind, bool inverted,
                           const frame **example) {
    size_t count = 0;
    for (size_t i = 0; i < set->frame_count; i++) {
        const frame *view = &set->frames[i];
        if (view->state == FRAME_GOOD && view->layers[kind].path &&
            view->layers[kind].inverted == inverted && count++ == 0)
            *example = view;
    }
    return count;
}

static bool has_circle(const dataset *set, const frame *view) {
    (void)set;
    return view->calibration.circle_radius_px > 0;
}

void note_layers(dataset *set) {
    const frame *example = NULL;
    for (int inverted = 0; inverted < 2; inverted++) {
        const size_t masks = count_layers(set, LAYER_MASK, inverted, &example);
        const size_t silhouettes = count_layers(set, LAYER_SILHOUETTE, inverted, &example);
        if (masks)
            dataset_note(set, "masks", "%s: %s pixels are ignored",
                         cli_format_quantity(masks, "mask").text, inverted ? "white" : "black");
        if (silhouettes)
            dataset_note(set, "alpha", "%s: %s is the object, to be learned",
                         cli_format_quantity(silhouettes, "silhouette").text,
                         inverted ? "black" : "white");
    }
    const size_t depths = count_layers(set, LAYER_DEPTH, false, &example);
    if (depths)
        dataset_note(set, "depth", "%s: a value of 1 is %g in scene units, and 0 is unknown",
                     cli_format_quantity(depths, "depth map").text, example->image.depth_scale);

    const tally cropped = count_frames(set, has_circle);
    if (cropped.first)
        dataset_note(set, "circle", "%s: pixels outside the fisheye's circle are ignored",
                     cli_format_quantity(cropped.count, "image").text);
}
