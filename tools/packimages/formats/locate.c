#include "locate.h"

#include "alloc.h"
#include "files/image_files.h"
#include "paths.h"

#include <stdlib.h>
#include <string.h>

/* The length of the leading folders that all names share, with the last slash. */
static size_t shared_folder_length(const dataset *set) {
    const char *first = NULL;
    size_t length = 0;
    for (size_t i = 0; i < set->frame_count; i++) {
        const char *name = set->frames[i].name;
        if (!*name)
            continue;
        if (!first) {
            first = name;
            length = strlen(name);
        }
        while (length > 0 && (first[length - 1] != '/' || strncmp(first, name, length) != 0))
            length--;
    }
    return length;
}

static bool is_sought(const frame *view) {
    return *view->name && view->state != FRAME_LEFT_OUT;
}

/* How much of each name --images stands for: the shared folders, or a parent of some of them. The
 * first image that is found decides for all, so that they come from one folder. */
static size_t replaced_length(const dataset *set, file_finder *finder) {
    const size_t shared = shared_folder_length(set);
    size_t length = 0;
    char *first = NULL;
    for (size_t i = 0; !first && i < set->frame_count; i++) {
        const char *name = set->frames[i].name;
        for (size_t cut = 0; is_sought(&set->frames[i]) && cut <= shared; cut++) {
            if ((cut > 0 && name[cut - 1] != '/') || name[cut] == '/' ||
                strncmp(name + cut, "../", 3) == 0)
                continue;
            char *path = find_image(finder, set->options->images, name + cut);
            if (path && !first) {
                first = path;
                length = cut;
                continue;
            }
            if (path)
                cli_warn("reading %s, not %s, and the other images likewise; if that is wrong, "
                         "give --images a folder that has only the right ones",
                         first, path);
            free(path);
        }
    }
    free(first);
    return first ? length : shared;
}

/* The way from `folder` to a path that starts with it. Any other path stays whole. */
static char *relative_name(const char *path, const char *folder) {
    char *start = path_join(folder, "");
    const size_t length = strncmp(path, start, strlen(start)) == 0 ? strlen(start) : 0;
    free(start);
    return copy_text(path + length);
}

static void report_missing(dataset *set, const char *folder, size_t found) {
    size_t left_out = 0;
    const char *example = NULL;
    for (size_t i = 0; i < set->frame_count; i++) {
        frame *view = &set->frames[i];
        if (view->path || !is_sought(view))
            continue;
        example = example ? example : view->name;
        if (view->may_be_missing || !found) {
            view->state = FRAME_LEFT_OUT;
            left_out++;
        } else {
            frame_reject(view, "there is no such image in %s; restore it, or use --images", folder);
        }
    }
    if (left_out && !found)
        dataset_fail(set,
                     "%s has none of the listed images, such as %s; name their folder with "
                     "--images",
                     folder, example);
    else if (left_out)
        cli_warn("left out %zu of %zu listed frames that have no image, such as %s", left_out,
                 set->frame_count, example);
}

void locate_images(dataset *set, const char *folder) {
    file_finder finder = {0};
    const size_t cut = set->options->images ? replaced_length(set, &finder) : 0;
    folder = set->options->images ? set->options->images : folder;
    char *absolute_folder = realpath(folder, NULL);
    size_t found = 0;
    for (size_t i = 0; i < set->frame_count; i++) {
        frame *view = &set->frames[i];
        if (!is_sought(view) || (set->options->images && view->name[cut] == '/'))
            continue;
        char *path = find_image(&finder, folder, view->name + cut);
        if (!path)
            continue;
        /* An absolute name that leads into the dataset must not tie the store to this place. */
        const bool is_absolute = view->name[cut] == '/' && absolute_folder;
        free(view->name);
        view->name = relative_name(path, is_absolute ? absolute_folder : folder);
        view->path = path;
        found++;
    }
    report_missing(set, folder, found);
    finder_free(&finder);
    free(absolute_folder);
}
