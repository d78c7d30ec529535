#include "place.h"

#include "alloc.h"
#include "files/image_files.h"
#include "formats/format.h"
#include "paths.h"
#include "table.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* From a layout's top to its deepest pose file, chunks/0_0/sparse/0/images.bin. */
enum { MAX_LEVELS = 5 };

static char *real_path(const char *path) {
    char *real = realpath(path, NULL);
    return real ? real : copy_text(path);
}

char *parent_folder(const char *folder) {
    char *tidy = path_tidy(folder), *above = path_join(folder, "..");
    const bool has_name = *path_name(tidy) && strcmp(path_name(tidy), "..") != 0;
    char *parent = has_name ? path_folder(tidy) : real_path(above);
    free(above);
    free(tidy);
    return parent;
}

bool repeats_parents_name(const char *folder) {
    char *real = real_path(folder), *parent = path_folder(real);
    const bool repeats = strcmp(path_name(real), path_name(parent)) == 0;
    free(parent);
    free(real);
    return repeats;
}

/* ---- Rows of the table ---------------------------------------------------------------------- */

/* Takes the row if `top` has its images. Otherwise it changes nothing. */
static bool take_row(dataset_place *place, const layout *row, const char *top, const char *poses) {
    file_finder finder = {0};
    char *images = find_image_folder(&finder, top, row->images);
    finder_free(&finder);
    if (!images)
        return false;
    place->row = row;
    place->poses = place->poses ? place->poses : copy_text(poses);
    place->top = copy_text(top);
    place->images = images;
    place->masks = row->masks ? find_folder(top, row->masks) : NULL;
    return true;
}

static char *find_poses(const char *top, const layout *row) {
    char *path = find_file(top, row->poses);
    return path ? path : find_folder(top, row->poses);
}

static bool match_below(dataset_place *place, const layout *row, const char *folder) {
    char *inner = row->top ? find_folder(folder, row->top) : NULL;
    const char *top = inner ? inner : folder;
    char *poses = find_poses(top, row);
    const bool found = poses && has_known_format(poses) && take_row(place, row, top, poses);
    free(poses);
    free(inner);
    return found;
}

/* `way` leads from `top` to `path`, which is the row's poses, a part of them, or their folder. */
static bool match_above(dataset_place *place, const layout *row, const char *top, const char *way,
                        const char *path) {
    if (fnmatch(row->poses, way, FNM_PATHNAME | FNM_LEADING_DIR | FNM_CASEFOLD) == 0)
        return take_row(place, row, top, path);
    char *file = find_file(top, row->poses);
    char *folder = file ? path_folder(file) : NULL;
    const bool found = same_file(folder, path) && take_row(place, row, top, file);
    free(folder);
    free(file);
    return found;
}

/* Takes `spelling`, another path to `path`, and tries each folder on it as the top. */
static void find_row_along(dataset_place *place, char *spelling, const char *path) {
    size_t end = strlen(spelling);
    for (int level = 0; !place->row && level < MAX_LEVELS && end > 0; level++) {
        const char *slash = memrchr(spelling, '/', end);
        end = slash ? (size_t)(slash - spelling) : 0;
        char *top = slash ? format_text("%.*s", (int)end + (end == 0), spelling) : copy_text(".");
        for (size_t i = 0; !place->row && i < layout_count; i++)
            match_above(place, &layouts[i], top, slash ? slash + 1 : spelling, path);
        free(top);
    }
    free(spelling);
}

/* Tries the path as given and then resolved: a link may be part of the layout, or lead into it. */
void find_row_above(dataset_place *place, const char *path) {
    find_row_along(place, path_tidy(path), path);
    find_row_along(place, real_path(path), path);
}

static void find_row_below(dataset_place *place, const char *path) {
    for (size_t i = 0; !place->row && is_folder(path) && i < layout_count; i++)
        match_below(place, &layouts[i], path);
}

bool holds_dataset(const char *path) {
    if (has_known_format(path))
        return true;
    dataset_place place = {0};
    find_row_below(&place, path);
    const bool found = place.row != NULL;
    place_free(&place);
    return found;
}

/* ---- The dataset's own folders -------------------------------------------------------------- */

bool is_own_folder(const dataset *set, const char *folder) {
    for (size_t i = 0; i < set->place.folders.count; i++)
        if (same_file(set->place.folders.names[i], folder))
            return true;
    return false;
}

bool leads_to_own_folder(const dataset *set, const char *folder) {
    for (size_t i = 0; i < set->place.folders.count; i++)
        if (lies_within(set->place.folders.names[i], folder))
            return true;
    return false;
}

char *find_own_folder(const dataset *set, const char *name) {
    file_finder finder = {0};
    char *found = NULL;
    for (size_t i = 0; !found && i < set->place.folders.count; i++)
        found = find_image_folder(&finder, set->place.folders.names[i], name);
    finder_free(&finder);
    return found;
}

static bool add_folder(dataset *set, const char *folder) {
    const bool is_new = is_folder(folder) && !is_own_folder(set, folder);
    if (is_new)
        listing_add(&set->place.folders, copy_text(folder));
    return is_new;
}

static bool is_part_of_model(const char *folder) {
    static const char *const patterns[] = {"*/sparse", "*/colmap", "*/sparse/[0-9]",
                                           "*/sparse/[0-9][0-9]"};
    char *real = real_path(folder);
    bool is_part = false;
    for (size_t i = 0; i < CLI_COUNT(patterns); i++)
        is_part |= fnmatch(patterns[i], real, FNM_CASEFOLD) == 0;
    free(real);
    return is_part;
}

void add_own_folders(dataset *set, const char *poses) {
    listing *own = &set->place.folders;
    char *folder = path_nearest_folder(poses);
    while (add_folder(set, folder)) {
        char *parent = parent_folder(folder);
        bool is_own = is_part_of_model(folder);
        for (size_t i = 0; !is_own && i < own->count; i++)
            is_own = lies_within(parent, own->names[i]);
        free(folder);
        folder = parent;
        if (!is_own)
            break;
    }
    free(folder);
}

void find_place(dataset *set, const char *path, const char *named) {
    dataset_place *place = &set->place;
    if (has_known_format(path))
        find_row_above(place, path);
    else
        find_row_below(place, path);
    if (!place->poses)
        place->poses = copy_text(path);
    add_own_folders(set, named);
    if (place->top)
        add_folder(set, place->top);
    add_own_folders(set, place->poses);
}

/* ---- Paths in options ----------------------------------------------------------------------- */

/* The subfolder that is named after one of several datasets. MatrixCity's have a suffix. */
static char *find_share(const char *folder, const char *label) {
    static const char *const suffixes[] = {"", "_depth", "_normal"};
    static const char *const parents[] = {".", "train", "test"};
    char *found = NULL;
    for (size_t i = 0; !found && i < CLI_COUNT(suffixes) * CLI_COUNT(parents); i++) {
        char *name = format_text("%s%s", label, suffixes[i % CLI_COUNT(suffixes)]);
        char *way = path_join(parents[i / CLI_COUNT(suffixes)], name);
        found = find_folder(folder, way);
        free(way);
        free(name);
    }
    return found;
}

static char *find_option_path(dataset *set, const char *path,
                              char *(*find)(const char *folder, const char *name)) {
    const dataset_place *place = &set->place;
    char *given = find(".", path), *own = NULL;
    for (size_t i = 0; !own && i < place->folders.count; i++)
        own = find(place->folders.names[i], path);
    if (given && own && !place->label && *path != '.' && !same_file(given, own))
        cli_warn("reading %s in the working folder; to read the dataset's, name it as %s", given,
                 own);
    /* Of several datasets, each has its own. */
    const bool takes_own = own && (!given || (place->label && *path != '.' && *path != '/'));
    free(takes_own ? given : own);
    return takes_own ? own : given;
}

char *find_option_folder(dataset *set, const char *option, const char *path) {
    char *folder = path ? find_option_path(set, path, find_folder) : NULL;
    if (path && !folder)
        dataset_fail(set, "%s is not a folder, here or in %s; give %s the one that holds the files",
                     path, set->options->dataset, option);
    return folder;
}

char *share_of_folder(const dataset *set, const char *folder) {
    char *share = folder && set->place.label ? find_share(folder, set->place.label) : NULL;
    return share || !folder ? share : copy_text(folder);
}

char *find_option_file(dataset *set, const char *option, const char *path) {
    char *file = path ? find_option_path(set, path, find_file) : NULL;
    if (path && !file)
        dataset_fail(set, "%s is not a file, here or in %s; correct the path after %s", path,
                     set->options->dataset, option);
    return file;
}
