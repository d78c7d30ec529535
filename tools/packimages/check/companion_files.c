#include "companion_files.h"

#include "alloc.h"
#include "files/image_files.h"
#include "layout/city.h"
#include "layout/place.h"
#include "paths.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool lies_in(const char *path, const char *folder) {
    char *parent = path ? path_folder(path) : NULL;
    const bool inside = same_file(parent, folder);
    free(parent);
    return inside;
}

static bool is_located(const frame *view) {
    return view->state == FRAME_GOOD && view->path;
}

/* ---- Finding a frame's file ----------------------------------------------------------------- */

typedef struct search {
    file_finder *finder;
    const char *folder;
    const char *mark;
    const frame *view; /* NULL before it is located */
} search;

static bool seeks_masks(const search *query) {
    return query->mark && strcmp(query->mark, "mask") == 0;
}

/* Frees `stem`. An image is never its own mask. */
static char *find_stem(search *query, char *stem) {
    char *path = find_by_stem(query->finder, query->folder, stem, !seeks_masks(query));
    free(stem);
    if (!path || !query->view || !same_file(path, query->view->path))
        return path;
    free(path);
    return NULL;
}

/* For a.jpg: a.jpg.png, as in COLMAP, then a.png, and then such as RealityScan's a.jpg.mask.png. */
static char *find_by_name(search *query, const char *name) {
    char *path = find_stem(query, copy_text(name));
    path = path ? path : find_stem(query, format_text("%.*s", path_stem_length(name), name));
    return path || !query->mark ? path
                                : find_marked(query->finder, query->folder, name, query->mark);
}

char *find_mask(file_finder *finder, const char *folder, const char *image_name) {
    return find_by_name(&(search){finder, folder, "mask", NULL}, image_name);
}

/* The only file with the same number, whatever its leading zeros. */
static char *find_by_number(search *query, const char *name) {
    enum { MAX_DIGITS = 8 };
    const int folder_length = (int)(path_name(name) - name);
    const int64_t number = number_of_file(path_name(name));
    if (number < 0)
        return NULL;
    char *only = NULL;
    for (int width = snprintf(NULL, 0, "%" PRId64, number); width <= MAX_DIGITS; width++) {
        char *path =
            find_stem(query, format_text("%.*s%0*" PRId64, folder_length, name, width, number));
        if (path && only) {
            free(path);
            free(only);
            return NULL;
        }
        only = path ? path : only;
    }
    return only;
}

/* The mark takes the place of the name's own word: depth_7.png for rgb_7.png. */
static char *find_by_marked_number(search *query, const char *name) {
    static const char DIGITS[] = "0123456789";
    const char *file = path_name(name), *mark = query->mark;
    const char *number = file + strcspn(file, DIGITS), *rest = number + strspn(number, DIGITS);
    const int folder_length = (int)(file - name), digits = (int)(rest - number);
    const char *end = file + path_stem_length(file);
    if (!mark || number >= end || rest + strcspn(rest, DIGITS) < end)
        return NULL;
    char *path =
        find_stem(query, format_text("%.*s%s_%.*s", folder_length, name, mark, digits, number));
    path = path ? path
                : find_stem(query,
                            format_text("%.*s%s%.*s", folder_length, name, mark, digits, number));
    return path ? path
                : find_stem(query,
                            format_text("%.*s%.*s_%s", folder_length, name, digits, number, mark));
}

/* Tries the image's name with fewer and fewer of its leading folders. */
static char *find_under_folders(search *query, char *(*find)(search *, const char *)) {
    char *path = NULL;
    for (const char *name = query->view->name; !path && *name; name++)
        if ((name == query->view->name || name[-1] == '/') && *name != '/' && !strstr(name, "../"))
            path = find(query, name);
    return path;
}

/* Where the format has paired the image with a file in this folder, that pairing stands. */
static char *find_for_frame(search *query) {
    for (companion_kind kind = COMPANION_MASK; seeks_masks(query) && kind <= COMPANION_SILHOUETTE;
         kind++)
        if (lies_in(query->view->companions[kind].path, query->folder))
            return copy_text(query->view->companions[kind].path);
    char *path = find_under_folders(query, find_by_name);
    path = path ? path : find_under_folders(query, find_by_number);
    return path ? path : find_under_folders(query, find_by_marked_number);
}

/* The folders of the block that was looked at last. */
typedef struct city_block {
    char *images, *maps;
} city_block;

/* MatrixCity's maps lie in a tree like that of its images, with a word after each block's name. */
static char *find_in_city(search query, const char *tree, city_block *block) {
    char *images = path_folder(query.view->path);
    if (!block->images || strcmp(images, block->images) != 0) {
        const bool is_normal = strstr(path_name(tree), "_normal") != NULL;
        const char *kind = is_normal ? "normal" : query.mark;
        free(block->maps);
        block->maps = find_block_maps(tree, images, kind);
    }
    free(block->images);
    block->images = images;
    query.folder = block->maps;
    return query.folder ? find_by_name(&query, path_name(query.view->path)) : NULL;
}

/* ---- A folder's files ----------------------------------------------------------------------- */

static int compare_files(const void *a, const void *b, void *files) {
    const size_t first = *(const size_t *)a, second = *(const size_t *)b;
    const int order = strcmp(((char **)files)[first], ((char **)files)[second]);
    return order ? order : (first > second) - (first < second);
}

/* Without their folders, train/0.png and test/0.png would both take 0.png. */
void reject_shared_files(dataset *set, const char *noun, char *const *files) {
    size_t *order = allocate(set->frame_count, sizeof *order);
    size_t count = 0;
    for (size_t i = 0; i < set->frame_count; i++)
        if (files[i])
            order[count++] = i;
    qsort_r(order, count, sizeof *order, compare_files, (void *)files);
    for (size_t i = 1; i < count; i++) {
        frame *pair[2] = {&set->frames[order[i - 1]], &set->frames[order[i]]};
        const char *file = files[order[i]];
        if (strcmp(files[order[i - 1]], file) != 0 || strcmp(pair[0]->name, pair[1]->name) == 0)
            continue;
        for (int side = 0; side < 2; side++)
            frame_reject(pair[side], "the %s %s could be its own or that of %s; name it %s%s", noun,
                         file, pair[!side]->name, pair[side]->name,
                         strcmp(noun, "image") == 0 ? "" : ".png");
    }
    free(order);
}

static void report_missing(dataset *set, const companion_folder *folder, char **files,
                           bool found_any) {
    for (size_t i = 0; i < set->frame_count; i++) {
        frame *view = &set->frames[i];
        if (!is_located(view) || files[i])
            continue;
        const char *name = path_name(view->name);
        if (!found_any) {
            dataset_fail(set,
                         "%s has no %s for any image, such as %.*s.png; give %s their folder, or "
                         "name them after the images",
                         folder->path, folder->noun, path_stem_length(name), name, folder->option);
            return;
        }
        frame_reject(view, "%s has no %s for it, or several; add one as %s.png", folder->path,
                     folder->noun, name);
    }
}

/* `named` is the option's folder, of which the dataset's share is `folder.path`. False if no frame
 * has a file. */
static bool find_for_all(const dataset *set, companion_folder folder, const char *named,
                         char **files) {
    file_finder finder = {0};
    city_block block = {0};
    bool found_any = false;
    for (size_t i = 0; i < set->frame_count; i++) {
        search query = {&finder, folder.path, folder.mark, &set->frames[i]};
        if (!is_located(query.view))
            continue;
        files[i] = set->place.is_city ? find_in_city(query, named, &block) : NULL;
        files[i] = files[i] ? files[i] : find_for_frame(&query);
        found_any |= files[i] != NULL;
    }
    finder_free(&finder);
    free(block.maps);
    free(block.images);
    return found_any;
}

char **find_companion_files(dataset *set, companion_folder folder) {
    char **files = allocate(set->frame_count, sizeof *files);
    char *named = find_option_folder(set, folder.option, folder.path);
    if (!named)
        return files;
    char *path = share_of_folder(set, named);
    folder.path = path;
    bool found_any = find_for_all(set, folder, named, files);
    /* The files of a layer such as mono_depth are often marked with its last word alone. */
    const char *underscore = folder.mark ? strrchr(folder.mark, '_') : NULL;
    if (!found_any && underscore && isalpha((unsigned char)underscore[1])) {
        folder.mark = underscore + 1;
        found_any = find_for_all(set, folder, named, files);
    }
    report_missing(set, &folder, files, found_any);
    reject_shared_files(set, folder.noun, files);
    dataset_uses(set, ORIGIN_OTHER, path);
    free(path);
    free(named);
    return files;
}
