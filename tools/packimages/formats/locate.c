#include "locate.h"

#include "alloc.h"
#include "files/image_files.h"
#include "layout/nearby.h"
#include "paths.h"

#include <stdlib.h>
#include <string.h>

/* The way from `folder` to a path that starts with it. Any other path stays whole. */
static char *relative_name(const char *path, const char *folder) {
    char *start = path_join(folder, "");
    const size_t length = strncmp(path, start, strlen(start)) == 0 ? strlen(start) : 0;
    free(start);
    return copy_text(path + length);
}

/* Returns how many images it found. */
static size_t take_images(dataset *set, file_finder *finder, image_place place, bool is_moved) {
    char *absolute_folder = realpath(place.folder, NULL);
    size_t found = 0;
    for (size_t i = 0; i < set->frame_count; i++) {
        frame *view = &set->frames[i];
        if (!is_sought(view) || (is_moved && view->name[place.cut] == '/'))
            continue;
        char *path = find_image(finder, place.folder, view->name + place.cut);
        if (!path)
            continue;
        /* An absolute name that leads into the dataset must not tie the store to this place. */
        const bool is_absolute = view->name[place.cut] == '/' && absolute_folder;
        free(view->name);
        view->name = relative_name(path, is_absolute ? absolute_folder : place.folder);
        view->path = path;
        view->is_shrunken_copy |=
            is_moved && !set->options->images && place.folder[length_without_factor(place.folder)];
        found++;
    }
    free(absolute_folder);
    return found;
}

static const frame *first_sought(const dataset *set) {
    for (size_t i = 0; i < set->frame_count; i++)
        if (is_sought(&set->frames[i]))
            return &set->frames[i];
    return NULL;
}

/* Returns the folder that has the images, or else the remedy for having none. */
static image_place find_images(dataset *set, file_finder *finder, const char *folder) {
    const bool is_named = set->options->images != NULL;
    const image_place place = {.folder = copy_text(folder),
                               .cut = is_named ? choose_cut(set, finder, folder) : 0};
    if (take_images(set, finder, place, is_named))
        return place;
    free(place.folder);
    const image_place nearby =
        is_named ? (image_place){0} : find_images_nearby(set, finder, folder);
    if (nearby.folder)
        take_images(set, finder, nearby, true);
    return nearby;
}

/* Images are often converted after they were calibrated, as from JPEG to PNG. */
static char *find_converted(dataset *set, file_finder *finder, const char *folder) {
    for (size_t i = 0; i < set->frame_count; i++) {
        char *name = set->frames[i].name;
        if (is_image_name(name) && path_stem_length(path_name(name)) > 0)
            name[path_stem_length(name)] = '\0';
    }
    const image_place place = find_images(set, finder, folder);
    if (place.folder)
        cli_warn("no image has the extension that the poses give, so those in %s are read with "
                 "the one that they have",
                 place.folder);
    free(place.remedy);
    return place.folder;
}

void locate_images(dataset *set, const char *folder) {
    if (!first_sought(set))
        return;
    file_finder finder = {0};
    folder = set->options->images ? set->options->images : folder;
    char *example = copy_text(first_sought(set)->name);
    image_place place = find_images(set, &finder, folder);
    if (!place.folder && !place.remedy)
        place.folder = find_converted(set, &finder, folder);
    if (!place.folder)
        set->place.no_images =
            format_text("%s has none of the listed images, such as %s; %s with --images", folder,
                        example, place.remedy ? place.remedy : "name their folder");
    set->place.searched = place.folder ? place.folder : copy_text(folder);
    free(place.remedy);
    free(example);
    finder_free(&finder);
}

/* Benchmarks list the poses of their test views, and keep the images to themselves. */
static void leave_out_if_withheld(dataset *set, rf_split split) {
    size_t count = 0;
    const char *example = NULL;
    for (size_t i = 0; i < set->frame_count; i++) {
        const frame *view = &set->frames[i];
        if (view->image.split == split && view->path)
            return;
        if (view->image.split == split && is_sought(view) && count++ == 0)
            example = view->name;
    }
    for (size_t i = 0; i < set->frame_count; i++)
        if (set->frames[i].image.split == split && is_sought(&set->frames[i]))
            set->frames[i].state = FRAME_LEFT_OUT;
    if (count)
        cli_warn("left out the %s split of %s, since %s has none of its images, such as %s",
                 cli_split_name(split), cli_format_quantity(count, "frame").text,
                 set->place.searched, example);
}

void report_missing_images(dataset *set) {
    if (!set->place.searched)
        return;
    /* One of several datasets may be all test views. */
    if (!set->place.no_images || set->place.label) {
        leave_out_if_withheld(set, RF_SPLIT_VAL);
        leave_out_if_withheld(set, RF_SPLIT_TEST);
    }
    if (set->place.no_images && first_sought(set))
        dataset_fail(set, "%s", set->place.no_images);
    /* That is one problem, not one for each frame. */
    for (size_t i = 0; set->place.no_images && i < set->frame_count; i++)
        if (is_sought(&set->frames[i]))
            set->frames[i].state = FRAME_LEFT_OUT;
    size_t left_out = 0;
    const char *example = NULL;
    for (size_t i = 0; i < set->frame_count; i++) {
        frame *view = &set->frames[i];
        if (view->path || !is_sought(view))
            continue;
        if (view->may_be_missing) {
            view->state = FRAME_LEFT_OUT;
            example = left_out++ ? example : view->name;
        } else {
            frame_reject(view, "there is no such image in %s; restore it, or use --images",
                         set->place.searched);
        }
    }
    if (left_out)
        cli_warn("left out %zu of %zu listed frames that have no image, such as %s", left_out,
                 set->frame_count, example);
}

char *locate_moved_companion(const dataset *set, file_finder *finder, const char *folder,
                             const char *listed, companion_kind kind) {
    char *name = path_tidy(listed), *path = NULL;
    if (kind == COMPANION_MASK && set->place.masks)
        path = finder_find(finder, set->place.masks, name);
    char *slash = strchr(name, '/');
    if (!path && slash && slash > name) {
        *slash = '\0';
        char *copy = find_image_folder(finder, folder, name);
        path = copy ? finder_find(finder, copy, slash + 1) : NULL;
        free(copy);
    }
    free(name);
    return path;
}
