#include "used.h"

#include "alloc.h"
#include "paths.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Kinds of companion, then the image, and then its layers. */
enum { IMAGE = COMPANION_KINDS, FIRST_LAYER };

static const char *file_of(const frame *view, int kind) {
    if (view->state == FRAME_LEFT_OUT || !view->path)
        return NULL;
    if (kind >= FIRST_LAYER) {
        const size_t layer = (size_t)kind - FIRST_LAYER;
        return layer < view->layers.count ? view->layers.files[layer].path : NULL;
    }
    return kind == IMAGE ? view->path : view->companions[kind].path;
}

/* The deepest folder that has all files of a kind, or NULL if there are none. */
static char *shared_folder(const dataset *set, int kind) {
    const char *first = NULL;
    size_t length = 0;
    for (size_t i = 0; i < set->frame_count; i++) {
        const char *path = file_of(&set->frames[i], kind);
        if (path && !first) {
            first = path;
            length = strlen(path);
        }
        while (path && length > 0 &&
               (first[length - 1] != '/' || strncmp(first, path, length) != 0))
            length--;
    }
    if (!first)
        return NULL;
    return length ? format_text("%.*s", (int)length - (length > 1), first) : copy_text(".");
}

void record_frame_origins(dataset *set) {
    static const origin_kind origins[] = {[COMPANION_MASK] = ORIGIN_MASKS,
                                          [COMPANION_SILHOUETTE] = ORIGIN_SILHOUETTES,
                                          [COMPANION_DEPTH] = ORIGIN_DEPTH,
                                          [IMAGE] = ORIGIN_IMAGES};
    for (int kind = 0; kind <= IMAGE; kind++) {
        char *folder = shared_folder(set, kind);
        if (folder)
            dataset_uses(set, origins[kind], folder);
        free(folder);
    }
}

const char *used_image(const frame *view) {
    return file_of(view, IMAGE);
}

char *folder_of_images(const dataset *set) {
    return shared_folder(set, IMAGE);
}

static bool share_stem(const char *a, const char *b) {
    const int length = path_stem_length(path_name(a));
    if (length != path_stem_length(path_name(b)) ||
        strncmp(path_name(a), path_name(b), (size_t)length) != 0)
        return false;
    char *folders[] = {path_folder(a), path_folder(b)};
    const bool same = same_file(folders[0], folders[1]);
    free(folders[1]);
    free(folders[0]);
    return same;
}

/* a_depth.png beside a_depth.npy is a picture of it, and counts as used with it. */
bool is_used_file(const dataset *set, const char *path) {
    for (const frame *view = set->frames; view < set->frames + set->frame_count; view++) {
        for (int kind = 0; kind < FIRST_LAYER + (int)view->layers.count; kind++) {
            const char *used = file_of(view, kind);
            if (used && share_stem(used, path))
                return true;
        }
    }
    return false;
}

static bool share_folder(const char *a, const char *b) {
    const size_t length = (size_t)(path_name(a) - a);
    return length == (size_t)(path_name(b) - b) && strncmp(a, b, length) == 0;
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(a, b);
}

static void add_folders_of(used_folders *used, const char *file) {
    char *parent = path_folder(file), *path = realpath(parent, NULL);
    while (path && *path && !tfind(path, &used->real_paths, compare_paths)) {
        require_memory(tsearch(copy_text(path), &used->real_paths, compare_paths));
        *strrchr(path, '/') = '\0';
    }
    free(path);
    free(parent);
}

used_folders find_used_folders(const dataset *set) {
    used_folders used = {0};
    size_t most_layers = 0;
    for (size_t i = 0; i < set->frame_count; i++)
        most_layers = MAX(most_layers, set->frames[i].layers.count);
    for (int kind = 0; kind < FIRST_LAYER + (int)most_layers; kind++) {
        const char *last = NULL;
        for (size_t i = 0; i < set->frame_count; i++) {
            const char *path = file_of(&set->frames[i], kind);
            if (path && !(last && share_folder(path, last)))
                add_folders_of(&used, last = path);
        }
    }
    return used;
}

bool is_used_folder(const used_folders *used, const char *folder) {
    char *path = realpath(folder, NULL);
    const bool found = path && tfind(path, &used->real_paths, compare_paths);
    free(path);
    return found;
}

void used_folders_free(used_folders *used) {
    tdestroy(used->real_paths, free);
}
