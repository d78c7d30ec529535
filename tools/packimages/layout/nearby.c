#include "nearby.h"

#include "alloc.h"
#include "files/image_files.h"
#include "paths.h"
#include "place.h"
#include "telltales.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

size_t shared_folder_length(const dataset *set) {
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

/* Finds the image of `name` with the fewest leading bytes cut off, from `*cut` up to `shared`. Sets
 * `*cut` to that number. */
static char *find_with_cut(file_finder *finder, const char *folder, const char *name, size_t shared,
                           size_t *cut) {
    for (; *cut <= shared; ++*cut) {
        const char *rest = name + *cut;
        if ((*cut > 0 && rest[-1] != '/') || *rest == '/' || strncmp(rest, "../", 3) == 0)
            continue;
        char *path = find_image(finder, folder, rest);
        if (path)
            return path;
    }
    return NULL;
}

size_t choose_cut(const dataset *set, file_finder *finder, const char *folder) {
    const size_t shared = shared_folder_length(set);
    for (size_t i = 0; i < set->frame_count; i++) {
        const frame *view = &set->frames[i];
        size_t cut = 0;
        char *first =
            is_sought(view) ? find_with_cut(finder, folder, view->name, shared, &cut) : NULL;
        if (!first)
            continue;
        size_t longer = cut + 1;
        for (char *other; (other = find_with_cut(finder, folder, view->name, shared, &longer));
             longer++) {
            cli_warn("reading %s, not %s, and the other images likewise; if that is wrong, give "
                     "--images a folder that has only the right ones",
                     first, other);
            free(other);
        }
        free(first);
        return cut;
    }
    return shared;
}

/* ---- The search ----------------------------------------------------------------------------- */

/* Each folder is tried with so many names, spread over the dataset. */
enum { SAMPLES = 8, SEARCHED_LEVELS = 2 };

typedef struct search {
    dataset *set;
    file_finder *finder;
    size_t shared;
    const char *samples[SAMPLES];
    size_t sample_count;
    bool needs_full_size; /* nothing would tell that the images have shrunk */

    listing files;   /* a sample from each folder that has one, so that no folder counts twice */
    listing answers; /* the folders that can be taken */
    listing doubts;  /* and those that only the user can vouch for */
} search;

static bool is_named(const char *folder, const char *pattern) {
    return fnmatch(pattern, path_name(folder), FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static bool is_named_images(const char *folder) {
    return is_named(folder, "@(image|img|rgb|color|photo|frame)?(s)?(_+([0-9]))");
}

/* The same names in these are often pictures through another lens, or from other places.
 * Eyeful Tower's images-jpeg are distorted, and its COLMAP model is not. */
static bool may_hold_other_views(const search *query, const char *way) {
    return fnmatch("@(*distort*|*rectif*|*render*|images-jpeg*|?(*/)@(input|train|val|test)?(/*))",
                   way, FNM_EXTMATCH | FNM_CASEFOLD) == 0 ||
           (query->needs_full_size && way[length_without_factor(way)]);
}

static bool is_known_file(const search *query, const char *path) {
    for (size_t i = 0; i < query->files.count; i++)
        if (same_file(query->files.names[i], path))
            return true;
    return false;
}

static void try_folder(search *query, const char *folder, bool is_doubtful) {
    for (size_t i = 0; i < query->sample_count; i++) {
        size_t cut = 0;
        char *path = find_with_cut(query->finder, folder, query->samples[i], query->shared, &cut);
        if (!path)
            continue;
        if (!is_known_file(query, path))
            listing_add(is_doubtful ? &query->doubts : &query->answers, copy_text(folder));
        listing_add(&query->files, path);
        return;
    }
}

static void try_subfolders(search *query, const char *own) {
    listing ways = list_subfolders(own, SEARCHED_LEVELS);
    for (size_t i = 0; i < ways.count; i++) {
        char *folder = path_join(own, ways.names[i]), *parent = path_folder(folder);
        const bool is_foreign = !is_own_folder(query->set, parent) && holds_dataset(parent);
        if (content_of_folder(path_name(folder)) == NOTHING &&
            (is_own_folder(query->set, parent) || content_of_folder(path_name(parent)) == NOTHING))
            try_folder(query, folder,
                       is_foreign || may_hold_other_views(query, ways.names[i]) ||
                           (!is_own_folder(query->set, folder) && holds_dataset(folder)));
        free(parent);
        free(folder);
    }
    listing_free(&ways);
}

/* Searches the folders above the dataset. Other scenes there may have the same image names, so of
 * their subfolders only those with a name such as images or rgb are tried. */
static void try_above(search *query, const char *own) {
    const bool is_doubtful = is_named(own, "*@(distort|rectif)*");
    char *folder = copy_text(own);
    for (int level = 0; level < SEARCHED_LEVELS && query->answers.count == 0; level++) {
        char *parent = parent_folder(folder);
        free(folder);
        folder = parent;
        try_folder(query, parent, is_doubtful);
        listing names = list_subfolders(parent, 1);
        for (size_t i = 0; i < names.count; i++) {
            char *sibling = path_join(parent, names.names[i]);
            if (is_named_images(sibling))
                try_folder(query, sibling,
                           is_doubtful || may_hold_other_views(query, names.names[i]));
            free(sibling);
        }
        listing_free(&names);
    }
    free(folder);
}

static search start_search(dataset *set, file_finder *finder) {
    search query = {.set = set, .finder = finder, .shared = shared_folder_length(set)};
    for (size_t i = 0; i < set->frame_count && query.sample_count < SAMPLES; i++) {
        const frame *view = &set->frames[i];
        if (!is_sought(view) || i < query.sample_count * set->frame_count / SAMPLES)
            continue;
        query.samples[query.sample_count++] = view->name;
        const calibration *stated = &view->calibration;
        query.needs_full_size |= isnan(stated->size_px[0]) &&
                                 !(isnan(stated->focal_px[0]) && isnan(stated->focal_px[1]));
    }
    return query;
}

/* Copies of one folder in several sizes are one answer: the largest. */
static const char *only_answer(const listing *answers, const char **rival) {
    const char *best = answers->count ? answers->names[0] : NULL;
    for (size_t i = 1; i < answers->count; i++) {
        const char *other = answers->names[i];
        const int length = length_without_factor(best);
        if (length != length_without_factor(other) || strncmp(best, other, (size_t)length) != 0)
            *rival = other;
        else if (strverscmp(other, best) < 0)
            best = other;
    }
    return best;
}

/* MatrixCity's tars are to be unpacked in their blocks, and may make a folder of the same name. */
static bool is_unpacked_in_block(const dataset *set, const char *folder) {
    return strcmp(set->scene.source, "matrixcity") == 0 && repeats_parents_name(folder);
}

static image_place conclude(search *query, const char *expected) {
    const char *rival = NULL, *answer = only_answer(&query->answers, &rival);
    if (rival)
        return (image_place){.remedy =
                                 format_text("%s and %s both have them, so choose", answer, rival)};
    if (!answer && query->doubts.count)
        return (image_place){.remedy = format_text("if the cameras describe those in %s, name it",
                                                   query->doubts.names[0])};
    if (!answer)
        return (image_place){0};
    char *parent = path_folder(answer);
    const bool is_usual = is_named_images(answer) || is_unpacked_in_block(query->set, answer);
    if (!is_usual || !is_own_folder(query->set, parent))
        cli_warn("%s has none of the listed images, so they are read from %s; if that is wrong, "
                 "name their folder with --images",
                 expected, answer);
    free(parent);
    return (image_place){.folder = copy_text(answer)};
}

image_place find_images_nearby(dataset *set, file_finder *finder, const char *expected) {
    search query = start_search(set, finder);
    const listing *own = &set->place.folders;
    if (set->place.images)
        try_folder(&query, set->place.images, false);
    const bool has_layout = query.answers.count > 0;
    for (size_t i = 0; !has_layout && i < own->count; i++) {
        try_folder(&query, own->names[i], false);
        try_subfolders(&query, own->names[i]);
    }
    if (query.doubts.count == 0)
        try_above(&query, own->names[0]);

    image_place found = has_layout ? (image_place){.folder = copy_text(set->place.images)}
                                   : conclude(&query, expected);
    if (found.folder)
        found.cut = choose_cut(set, finder, found.folder);
    listing_free(&query.files);
    listing_free(&query.answers);
    listing_free(&query.doubts);
    return found;
}
