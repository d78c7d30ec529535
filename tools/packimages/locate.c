#include "locate.h"

#include "alloc.h"

#include <stdlib.h>
#include <string.h>

static const char *const readable[] = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", NULL};

/* These have no codec. They are found, where there is nothing better, to be refused by name. */
static const char *const unreadable[] = {".exr", ".bmp", ".tga", ".heic", ".heif", ".avif",
                                         ".dng", ".cr2", ".cr3", ".nef",  ".arw",  NULL};

listing list_images(const char *folder) {
    listing images = list_files(folder, readable);
    if (images.count)
        return images;
    listing_free(&images);
    return list_files(folder, unreadable);
}

static char *find_with_extension(file_finder *finder, const char *folder, const char *name,
                                 const char *const *extensions) {
    char *spelling = NULL;
    for (; !spelling && *extensions; extensions++) {
        char *candidate = format_text("%s%s", name, *extensions);
        spelling = finder_find(finder, folder, candidate);
        free(candidate);
    }
    return spelling;
}

char *find_image(file_finder *finder, const char *folder, const char *name) {
    char *spelling = finder_find(finder, folder, name);
    spelling = spelling ? spelling : find_with_extension(finder, folder, name, readable);
    return spelling ? spelling : find_with_extension(finder, folder, name, unreadable);
}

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

/* An absolute name that leads into the dataset must not tie the store to where it was packed. */
static void make_relative(char *name, const char *absolute_folder) {
    size_t length = strlen(absolute_folder);
    if (strncmp(name, absolute_folder, length) == 0 && name[length] == '/')
        memmove(name, name + length + 1, strlen(name) - length);
}

static void report_missing(dataset *set, const char *folder, size_t found) {
    size_t left_out = 0;
    const char *example = NULL;
    for (size_t i = 0; i < set->frame_count; i++) {
        frame *view = &set->frames[i];
        if (view->path || !*view->name || view->state == FRAME_LEFT_OUT)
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
    size_t replaced_length = 0;
    if (set->options->images) {
        folder = set->options->images;
        replaced_length = shared_folder_length(set);
    }
    char *absolute_folder = realpath(folder, NULL);
    file_finder finder = {0};
    size_t found = 0;
    for (size_t i = 0; i < set->frame_count; i++) {
        frame *view = &set->frames[i];
        if (!*view->name || view->state == FRAME_LEFT_OUT)
            continue;
        /* --images stands for the shared folders, or failing that for a parent of some of them. */
        char *name = NULL;
        for (size_t cut = replaced_length + 1; !name && cut-- > 0;) {
            bool at_folder = cut == 0 || view->name[cut - 1] == '/';
            bool escapes_option = set->options->images && view->name[cut] == '/';
            if (at_folder && !escapes_option)
                name = find_image(&finder, folder, view->name + cut);
        }
        if (!name)
            continue;
        if (absolute_folder)
            make_relative(name, absolute_folder);
        free(view->name);
        view->name = name;
        view->path = path_join(folder, name);
        found++;
    }
    report_missing(set, folder, found);
    finder_free(&finder);
    free(absolute_folder);
}
