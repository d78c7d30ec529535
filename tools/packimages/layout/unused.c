#include "unused.h"

#include "advice.h"
#include "alloc.h"
#include "city.h"
#include "files/image_files.h"
#include "paths.h"
#include "place.h"
#include "split_lists.h"
#include "unused_folders.h"
#include "used.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* What the rest of a file's name says, if `key` is a part of it: a_mask.png or depth-a.npy. */
static content content_beside(const char *name, const char *key) {
    const char *start = strstr(name, key), *end = start ? start + strlen(key) : NULL;
    if (!start || (start > name && isalnum((unsigned char)start[-1])) ||
        isalnum((unsigned char)*end) || !(is_image_name(name) || is_unreadable_array(name)))
        return NOTHING;
    char *rest = format_text("%.*s%s", (int)(start - name), name, end + (*end != '\0'));
    rest[path_stem_length(rest)] = '\0';
    const content holds = content_of_folder(rest);
    free(rest);
    return holds < POINTS ? holds : NOTHING;
}

/* sdfstudio has 0_depth.npy beside 0_rgb.png. */
static void look_beside_image(adviser *advice, const char *image) {
    char *folder = path_folder(image);
    char *key = format_text("%.*s", path_stem_length(path_name(image)), path_name(image));
    if (fnmatch("?*_@(rgb|color)", key, FNM_EXTMATCH) == 0)
        *strrchr(key, '_') = '\0';
    file_finder finder = {0};
    listing entries = list_if_readable(folder);
    for (size_t i = 0; i < entries.count; i++) {
        const content holds = content_beside(entries.names[i], key);
        if (is_settled(advice, holds, ""))
            continue;
        char *path = path_join(folder, entries.names[i]);
        char *paired = holds > DEPTH ? NULL
                                     : find_marked(&finder, folder, path_name(image),
                                                   holds == MASKS ? "mask" : "depth");
        if (!is_used_file(advice->set, path))
            pass_over(advice, holds, path, same_file(paired, path) ? folder : NULL);
        free(paired);
        free(path);
    }
    listing_free(&entries);
    finder_free(&finder);
    free(key);
    free(folder);
}

/* nerfstudio's converter names held-out images frame_eval_N, and others keep them in a folder. */
static void look_at_image_names(const adviser *advice) {
    const dataset *set = advice->set;
    size_t held_out = 0, total = 0;
    const char *example = NULL;
    for (const frame *view = set->frames; view < set->frames + set->frame_count; view++) {
        if (view->image.split != RF_SPLIT_TRAIN)
            return;
        if (!used_image(view))
            continue;
        const rf_split split = split_named_in(view->name);
        if ((split == RF_SPLIT_VAL || split == RF_SPLIT_TEST) && held_out++ == 0)
            example = view->name;
        total++;
    }
    if (example && held_out < total && !is_settled(advice, SPLITS, ""))
        cli_warn("all images are for training, though the names of %zu suggest that they are held "
                 "out, such as %s; to hold them out, list them in a file and add --splits FILE",
                 held_out, example);
}

/* Tidy datasets have images without poses and copies in other sizes, so these get no warning. */
static void note_other_images(dataset *set, const char *images, const char *parent) {
    size_t listed = 0, present = 0;
    for (size_t i = 0; i < set->frame_count; i++)
        listed += set->frames[i].path != NULL;
    listing entries = list_if_readable(images);
    for (size_t i = 0; i < entries.count; i++)
        present +=
            is_image_name(entries.names[i]) && content_of_folder(entries.names[i]) == NOTHING;
    listing_free(&entries);
    if (present > listed)
        dataset_note(set, "unposed", "%s in %s",
                     cli_format_quantity(present - listed, "more image").text, images);

    const char *name = path_name(images);
    char *others = NULL;
    entries = list_subfolders(parent, 1);
    for (size_t i = 0; i < entries.count; i++) {
        const char *other = entries.names[i];
        const int length = length_without_factor(name);
        if (strcmp(other, name) == 0 || length_without_factor(other) != length ||
            strncmp(other, name, (size_t)length) != 0)
            continue;
        char *longer = others ? format_text("%s, %s", others, other) : copy_text(other);
        free(others);
        others = longer;
    }
    if (others && fnmatch("image*", name, FNM_CASEFOLD) == 0)
        dataset_note(set, "also", "%s, which --images would take in place of %s", others, name);
    free(others);
    listing_free(&entries);
}

void warn_of_unused_files(dataset *set, const dataset *earlier) {
    adviser advice = {.set = set, .earlier = earlier};
    if (set->place.is_city)
        name_unused_city_folders(&advice);
    char *images = folder_of_images(set);
    look_through_folders(&advice, images);
    if (!images)
        return;
    char *beside = parent_folder(images);
    note_other_images(set, images, beside);
    free(beside);
    free(images);

    const frame *view = set->frames;
    while (!used_image(view))
        view++;
    look_beside_image(&advice, view->path);
    look_at_image_names(&advice);
}
