#include "survey.h"

#include "alloc.h"
#include "compare.h"
#include "files/image_files.h"
#include "paths.h"
#include "telltales.h"

#include <dirent.h>
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

enum {
    SPARE_FOLDERS = 5000,
    FOLDERS_PER_IMAGE = 4,
    SPARE_FILES = 200000,
    FILES_PER_IMAGE = 20,
    MOST_COUNTED_FILES = 10000 /* of one folder, so that it cannot hide those beside it */
};

static bool is_at(const surveyed_folder *folder, const struct stat *status) {
    return folder->device == status->st_dev && folder->inode == status->st_ino;
}

/* Roots may lie in one another, and links may lead in a circle. */
static bool is_known(const survey *tree, size_t parent, const struct stat *status) {
    for (size_t i = 0; i < tree->root_count; i++)
        if (is_at(&tree->folders[i], status))
            return true;
    for (; parent >= tree->root_count && parent < tree->count;
         parent = tree->folders[parent].parent)
        if (is_at(&tree->folders[parent], status))
            return true;
    return false;
}

static void add_folder(survey *tree, const char *path, size_t parent) {
    struct stat status;
    if (stat(path, &status) != 0 || is_known(tree, parent, &status))
        return;
    tree->folders = grow(tree->folders, tree->count, sizeof *tree->folders);
    tree->folders[tree->count++] = (surveyed_folder){
        .path = copy_text(path), .parent = parent, .device = status.st_dev, .inode = status.st_ino};
}

static void leave_unfinished(survey *tree, size_t index) {
    tree->folders[index].has_images = true;
    tree->first_unfinished = MIN(tree->first_unfinished, index);
}

/* A link to a folder above would bring in the dataset's neighbours. */
static bool is_subfolder(const char *folder, const struct dirent *entry) {
    if ((entry->d_type != DT_LNK && entry->d_type != DT_UNKNOWN) || is_image_name(entry->d_name))
        return entry->d_type == DT_DIR;
    char *path = path_join(folder, entry->d_name);
    const bool leads_down = is_folder(path) && !lies_within(folder, path);
    free(path);
    return leads_down;
}

static void add_file(surveyed_folder *folder, const char *name) {
    folder->has_images |= is_image_name(name);
    folder->has_unreadable_arrays |= is_unreadable_array(name);
    if (content_of_file(name) != NOTHING)
        listing_add(&folder->telltales, copy_text(name));
}

static void sort_names(listing *entries) {
    if (entries->count)
        qsort(entries->names, entries->count, sizeof *entries->names, compare_names);
}

static const struct dirent *next_entry(DIR *directory) {
    errno = 0;
    return readdir(directory);
}

/* Returns the count of entries. */
static size_t read_folder(survey *tree, size_t index, listing *subfolders) {
    surveyed_folder *folder = &tree->folders[index];
    DIR *directory = opendir(folder->path);
    size_t count = 0;
    for (const struct dirent *entry; directory && (entry = next_entry(directory)); count++) {
        if (entry->d_name[0] == '.' || strcmp(entry->d_name, "__MACOSX") == 0)
            continue;
        if (is_subfolder(folder->path, entry))
            listing_add(subfolders, path_join(folder->path, entry->d_name));
        else
            add_file(folder, entry->d_name);
    }
    if (errno && errno != EACCES)
        leave_unfinished(tree, index);
    if (directory)
        closedir(directory);
    sort_names(&folder->telltales);
    sort_names(subfolders);
    return count;
}

survey survey_folders(const listing *roots, size_t image_count) {
    survey tree = {.first_unfinished = SIZE_MAX};
    for (size_t i = 0; i < roots->count; i++) {
        add_folder(&tree, roots->names[i], tree.count);
        tree.root_count = tree.count;
    }
    const size_t most_folders = SPARE_FOLDERS + FOLDERS_PER_IMAGE * image_count;
    const size_t most_files = SPARE_FILES + FILES_PER_IMAGE * image_count;
    for (size_t next = 0, files = 0; next < tree.count; next++) {
        if (files >= most_files) {
            leave_unfinished(&tree, next);
            continue;
        }
        listing subfolders = {0};
        const size_t entries = read_folder(&tree, next, &subfolders);
        files += MIN(entries, MOST_COUNTED_FILES);
        size_t added = 0;
        while (added < subfolders.count && tree.count < most_folders)
            add_folder(&tree, subfolders.names[added++], next);
        if (added < subfolders.count)
            leave_unfinished(&tree, next);
        listing_free(&subfolders);
    }
    for (size_t i = tree.count; i-- > tree.root_count;) {
        surveyed_folder *parent = &tree.folders[tree.folders[i].parent];
        parent->has_images |= tree.folders[i].has_images;
        parent->has_unreadable_arrays |= tree.folders[i].has_unreadable_arrays;
    }
    return tree;
}

void survey_free(survey *tree) {
    for (size_t i = 0; i < tree->count; i++) {
        free(tree->folders[i].path);
        listing_free(&tree->folders[i].telltales);
    }
    free(tree->folders);
}
