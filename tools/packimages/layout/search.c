#include "search.h"

#include "alloc.h"
#include "files/image_files.h"
#include "formats/format.h"
#include "formats/json_file.h"
#include "paths.h"
#include "place.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The third level is for a whole city: aerial/train/BLOCK. */
enum { SEARCHED_LEVELS = 3 };

bool is_block(const char *path) {
    char *poses = is_folder(path) ? find_file(path, "transforms.json") : copy_text(path);
    const bool found = poses && json_file_mentions_early(poses, "rot_mat");
    free(poses);
    return found;
}

/* train_dense has the streets of train once more, with five times the images. */
static bool is_denser_copy(dataset *set, const char *folder, const char *way) {
    const char *name = strstr(way, "train_dense/");
    if (!name)
        return false;
    char *parent = format_text("%s/%.*s", folder, (int)(name - way), way);
    char *dense = find_folder(parent, "train_dense");
    const bool is_copy = dense && has_folder(parent, "train");
    if (is_copy)
        dataset_passes_over(set, dense, "to pack its blocks, name it in place of train");
    free(dense);
    free(parent);
    return is_copy;
}

static bool is_inside_any(const char *path, const listing *folders) {
    for (size_t i = 0; i < folders->count; i++) {
        const size_t length = strlen(folders->names[i]);
        if (strncmp(path, folders->names[i], length) == 0 && path[length] == '/')
            return true;
    }
    return false;
}

static bool is_view(const char *name) {
    return strcmp(name, "aerial") == 0 || strcmp(name, "street") == 0;
}

static bool is_listed(const char *path, const listing *paths) {
    for (size_t i = 0; i < paths->count; i++)
        if (strcmp(path, paths->names[i]) == 0)
            return true;
    return false;
}

static void add_if_block(dataset *set, const char *folder, const char *way, listing *blocks) {
    char *path = path_join(folder, way);
    if (is_block(path) && !is_listed(path, blocks) && !is_inside_any(path, blocks) &&
        !is_denser_copy(set, folder, way))
        listing_add(blocks, path);
    else
        free(path);
}

/* The folder that a whole download is in has its blocks farther down, in CITY/VIEW. */
static void add_blocks_of_view(dataset *set, const char *view, listing *blocks) {
    listing ways = list_subfolders(view, SEARCHED_LEVELS);
    for (size_t i = 0; i < ways.count; i++)
        add_if_block(set, view, ways.names[i], blocks);
    listing_free(&ways);
}

static void sort_subfolders(dataset *set, const char *folder, listing *blocks, listing *others,
                            listing *cities) {
    listing ways = list_subfolders(folder, SEARCHED_LEVELS);
    for (size_t i = 0; i < ways.count; i++) {
        char *path = path_join(folder, ways.names[i]), *parent = path_folder(path);
        const size_t known_blocks = blocks->count;
        if (is_view(path_name(path)) && !is_inside_any(path, others))
            add_blocks_of_view(set, path, blocks);
        if (blocks->count > known_blocks && !is_listed(parent, cities))
            listing_add(cities, copy_text(parent));
        if (is_block(path))
            add_if_block(set, folder, ways.names[i], blocks);
        else if (!is_inside_any(path, others) && holds_dataset(path))
            listing_add(others, copy_text(path));
        free(parent);
        free(path);
    }
    listing_free(&ways);
}

static void refuse_cities(dataset *set, const char *path, const listing *cities) {
    char *commands = copy_text("");
    for (size_t i = 0; i < cities->count; i++) {
        char *city = shell_word(cities->names[i]), *name = shell_word(path_name(cities->names[i]));
        char *longer =
            format_text("%s%s`packimages %s -o %s.rays`", commands, i ? " and " : "", city, name);
        free(name);
        free(city);
        free(commands);
        commands = longer;
    }
    dataset_fail(set, "%s holds %zu cities, each with its own world; pack them apart, with %s",
                 path, cities->count, commands);
    free(commands);
}

/* Test blocks go last, so that the store starts with the training images. */
static int compare_blocks(const void *a, const void *b) {
    const char *first = *(char *const *)a, *second = *(char *const *)b;
    const int order = (strstr(first, "/test/") != NULL) - (strstr(second, "/test/") != NULL);
    return order ? order : strverscmp(first, second);
}

/* The dataset that a folder, such as images or cams, is a part of; or NULL. */
static char *find_enclosing_dataset(const char *folder) {
    char *above = copy_text(folder);
    for (int level = 0; level < 2; level++) {
        char *parent = parent_folder(above);
        free(above);
        above = parent;
        if (access(above, R_OK) == 0 && holds_dataset(above))
            return above;
    }
    free(above);
    return NULL;
}

static void refuse_without_poses(dataset *set, const char *path) {
    static const char *const videos[] = {".mp4", ".mov", ".avi",  ".mkv", ".webm",
                                         ".m4v", ".mts", ".insv", ".mpg", NULL};
    static const char *const archives[] = {".zip", ".tar", ".gz", ".tgz", ".7z", ".rar", NULL};
    listing inside = is_folder(path) ? list_files(path, videos) : (listing){0};
    char *enclosing = is_folder(path) ? find_enclosing_dataset(path) : NULL;
    if (enclosing)
        dataset_fail(set, "%s is no whole dataset; name %s, which it is a part of", path,
                     enclosing);
    else if (inside.count || (is_file(path) && has_extension(path, videos)))
        dataset_fail(set,
                     "%s: a video has no poses; extract frames with `ffmpeg -i VIDEO -vf fps=2 "
                     "-qscale:v 2 images/%%05d.jpg`, run COLMAP on them, and pack its folder",
                     path);
    else if (is_file(path) && has_extension(path, archives))
        dataset_fail(set, "%s is an archive; extract it, and name the folder", path);
    else if (is_file(path) && is_image_name(path))
        dataset_fail(set,
                     "%s is an image; name the folder that has the images and their poses, "
                     "or run COLMAP to get poses",
                     path);
    else
        refuse_unknown_format(set, path);
    free(enclosing);
    listing_free(&inside);
}

listing find_datasets(dataset *set, const char *path) {
    listing blocks = {0}, others = {0}, cities = {0};
    if (access(path, R_OK) != 0) {
        dataset_fail(set, "%s: %s; name a dataset's folder or its pose file", path,
                     strerror(errno));
        return others;
    }
    if (holds_dataset(path))
        listing_add(&others, copy_text(path));
    else if (is_folder(path))
        sort_subfolders(set, path, &blocks, &others, &cities);
    const bool has_several_worlds = cities.count > 1;
    if (has_several_worlds)
        refuse_cities(set, path, &cities);
    listing_free(&cities);
    if (has_several_worlds) {
        listing_free(&blocks);
        listing_free(&others);
        return (listing){0};
    }

    /* Beside the blocks, pose/ has the same views in other units. */
    if (blocks.count)
        qsort(blocks.names, blocks.count, sizeof *blocks.names, compare_blocks);
    else if (others.count == 1)
        return others;
    else if (others.count == 0)
        refuse_without_poses(set, path);
    else
        dataset_fail(set,
                     "%s holds %zu datasets, such as %s and %s; name one, or several if their "
                     "poses share a world",
                     path, others.count, others.names[0], others.names[1]);
    for (size_t i = 0; blocks.count && i < others.count; i++)
        if (!strstr(others.names[i], "pose/"))
            dataset_passes_over(set, others.names[i], "it is no block; name it to pack it");
    listing_free(&others);
    return blocks;
}
