#include "companions.h"

#include "alloc.h"
#include "companion_files.h"
#include "files/image_files.h"
#include "layout/place.h"
#include "paths.h"

#include <stdlib.h>

/* Takes `path`, which may be NULL. */
static void replace_companion(companion *old, char *path) {
    free(old->path);
    *old = (companion){.path = path, .unknown_value = old->unknown_value};
}

/* `named` has the frame's files from the options' folders, which move to the frame. */
static void choose_for_frame(const pack_options *options, frame *view,
                             char *const named[COMPANION_KINDS]) {
    /* If --masks or --silhouettes is given, --invert-masks applies to those folders alone. */
    const bool inverts_own = !options->masks && !options->silhouettes;
    for (companion_kind kind = COMPANION_MASK; kind <= COMPANION_SILHOUETTE; kind++) {
        companion *own = &view->companions[kind];
        const bool means_the_other = same_file(own->path, named[!kind]);
        if (named[kind] || options->no_masks || means_the_other)
            replace_companion(own, named[kind]);
        own->inverted ^= options->invert_masks && (named[kind] || inverts_own);
    }
    if (options->no_depth || options->depths)
        replace_companion(&view->companions[COMPANION_DEPTH], named[COMPANION_DEPTH]);
    if (options->depth_scale > 0)
        view->image.depth_scale = options->depth_scale;
}

/* No other tool names a file a.jpg.mask.png, so its meaning is known in any format. */
static char *find_realityscan_mask(file_finder *finder, const frame *view, const char *masks) {
    char *beside = format_text("%s.mask", view->path);
    char *inside = format_text("%s.mask", path_name(view->path));
    char *path = find_by_stem(finder, ".", beside, false);
    path = path || !masks ? path : find_by_stem(finder, masks, inside, false);
    free(inside);
    free(beside);
    return path;
}

static void add_realityscan_masks(dataset *set) {
    if (set->options->no_masks || set->options->masks || set->options->silhouettes)
        return;
    file_finder finder = {0};
    char *masks = find_own_folder(set, "masks");
    char **files = allocate(set->frame_count, sizeof *files);
    for (size_t i = 0; i < set->frame_count; i++) {
        frame *view = &set->frames[i];
        companion *mask = &view->companions[COMPANION_MASK];
        if (view->path && !mask->path && !view->companions[COMPANION_SILHOUETTE].path)
            mask->path = files[i] = find_realityscan_mask(&finder, view, masks);
    }
    reject_shared_files(set, "mask", files);
    free(files);
    free(masks);
    finder_free(&finder);
}

void choose_companions(dataset *set) {
    const pack_options *options = set->options;
    const companion_folder folders[COMPANION_KINDS] = {
        [COMPANION_MASK] = {options->masks, "mask", "--masks", "mask"},
        [COMPANION_SILHOUETTE] = {options->silhouettes, "silhouette", "--silhouettes", "mask"},
        [COMPANION_DEPTH] = {options->depths, "depth map", "--depths", "depth"},
    };
    add_realityscan_masks(set);
    char **files[COMPANION_KINDS];
    for (companion_kind kind = 0; kind < COMPANION_KINDS; kind++)
        files[kind] = find_companion_files(set, folders[kind]);
    for (size_t i = 0; i < set->frame_count; i++)
        choose_for_frame(options, &set->frames[i],
                         (char *[]){files[0][i], files[1][i], files[2][i]});
    for (companion_kind kind = 0; kind < COMPANION_KINDS; kind++)
        free(files[kind]);
}
