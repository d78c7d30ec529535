#include "companions.h"

#include "companion_files.h"
#include "paths.h"

#include <stdlib.h>

/* Takes `path`, which may be NULL. */
static void replace_companion(companion *old, char *path) {
    free(old->path);
    *old = (companion){.path = path};
}

/* `named` has the frame's files from --masks and --silhouettes, which move to the frame. */
static void choose_for_frame(const pack_options *options, frame *view, char *const named[2]) {
    /* If --masks or --silhouettes is given, --invert-masks applies to those folders alone. */
    const bool inverts_own = !options->masks && !options->silhouettes;
    for (companion_kind kind = COMPANION_MASK; kind <= COMPANION_SILHOUETTE; kind++) {
        companion *own = &view->companions[kind];
        const bool means_the_other = same_file(own->path, named[!kind]);
        if (named[kind] || options->no_masks || means_the_other)
            replace_companion(own, named[kind]);
        own->inverted ^= options->invert_masks && (named[kind] || inverts_own);
    }
    if (options->no_depth)
        replace_companion(&view->companions[COMPANION_DEPTH], NULL);
    if (options->depth_scale > 0)
        view->image.depth_scale = options->depth_scale;
}

void choose_companions(dataset *set) {
    const pack_options *options = set->options;
    char **masks = find_companion_files(set, (companion_folder){options->masks, "mask", "--masks"});
    char **shapes = find_companion_files(
        set, (companion_folder){options->silhouettes, "silhouette", "--silhouettes"});
    for (size_t i = 0; i < set->frame_count; i++)
        choose_for_frame(options, &set->frames[i], (char *[]){masks[i], shapes[i]});
    free(masks);
    free(shapes);
}
