#include "city.h"

#include "alloc.h"
#include "paths.h"
#include "used.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* The names point into the memory of `city`, which is NULL if the folder is not there. */
typedef struct block_path {
    char *city;
    const char *view, *split, *block;
} block_path;

/* Cuts the last name off a path, and returns it. */
static const char *cut_name(char *path) {
    char *slash = path ? strrchr(path, '/') : NULL;
    if (!slash)
        return "";
    *slash = '\0';
    return slash + 1;
}

static block_path take_apart(const char *images) {
    block_path path = {.city = realpath(images, NULL)};
    path.block = cut_name(path.city);
    path.split = cut_name(path.city);
    if (strcmp(path.block, path.split) == 0) /* the block's tar was unpacked inside the block */
        path.split = cut_name(path.city);
    path.view = cut_name(path.city);
    return path;
}

bool is_in_split_folder(const char *images) {
    const block_path path = take_apart(images);
    const bool inside = fnmatch("@(train|train_dense|test)", path.split, FNM_EXTMATCH) == 0;
    free(path.city);
    return inside;
}

/* Takes `folder`. The tar of its maps may have been unpacked inside it. */
static char *keep_if_maps(char *folder, const char *images) {
    char *inner = path_join(folder, path_name(folder));
    const char *maps = is_folder(inner) ? inner : folder;
    char *kept = is_folder(maps) && !same_file(maps, images) ? copy_text(maps) : NULL;
    free(inner);
    free(folder);
    return kept;
}

char *find_block_maps(const char *maps, const char *images, const char *kind) {
    const block_path path = take_apart(images);
    char *way = format_text("%s/%s/%s", path.view, path.split, path.block);
    char *found = NULL;
    for (const char *rest = way; *path.view && !found && *rest; rest++) {
        if (rest > way && rest[-1] != '/')
            continue;
        char *plain = path_join(maps, rest);
        found = keep_if_maps(format_text("%s_%s", plain, kind), images);
        found = found ? found : keep_if_maps(copy_text(plain), images);
        free(plain);
    }
    free(way);
    free(path.city);
    return found;
}

char *find_block_depth(const char *images) {
    static const char *const endings[] = {"_depth_float32", "_depth"};
    const block_path path = take_apart(images);
    char *found = NULL;
    for (size_t i = 0; path.city && !found && i < CLI_COUNT(endings); i++) {
        char *maps = format_text("%s%s/%s/%s", path.city, endings[i], path.view, path.split);
        found = find_block_maps(maps, images, "depth");
        free(maps);
    }
    free(path.city);
    return found;
}

/* ---- Those that are not used ---------------------------------------------------------------- */

static bool has_maps(const frame *view, content holds) {
    if (holds == DEPTH)
        return view->companions[COMPANION_DEPTH].path != NULL;
    bool found = layers_find(&view->layers, "normal") != NULL;
    for (size_t i = 0; i < view->layers.count; i++)
        found |= strstr(view->layers.files[i].path, "_normal/") != NULL;
    return found;
}

/* `argument` is what the option would be given to find the maps in `folder`. */
static void name_maps(adviser *advice, content holds, const char *folder, const char *argument,
                      const char *images) {
    char *maps = find_block_maps(argument, images, holds == DEPTH ? "depth" : "normal");
    char *first = maps ? copy_text("") : format_text("unpack the maps for %s in it, and ", images);
    char *word = shell_word(argument);
    if (holds == DEPTH)
        advise(advice, holds, folder, "%sadd --depths %s, or --no-depth", first, word);
    else
        advise(advice, holds, folder, "%sadd --layer normal=%s to keep such maps", first, word);
    free(word);
    free(first);
    free(maps);
}

static void name_points(adviser *advice, const char *folder) {
    char *any_file = path_join(folder, "FILE"), *word = shell_word(any_file);
    if (strcmp(advice->set->scene.source, "matrixcity") == 0)
        mention(advice, POINTS, folder,
                "whose unit is 100 m and not the blocks' metre; --points %s fits the files in pose",
                word);
    else
        pass_over(advice, POINTS, folder, any_file);
    free(word);
    free(any_file);
}

/* Looks at the folders NAME_something beside NAME, which is the city or the block. */
static void look_beside(adviser *advice, const frame *view, const char *images, const char *named,
                        const char *argument) {
    char *parent = path_folder(named), *prefix = format_text("%s_", path_name(named));
    listing names = list_if_readable(parent);
    for (size_t i = 0; i < names.count; i++) {
        if (strncmp(names.names[i], prefix, strlen(prefix)) != 0)
            continue;
        const char *ending = names.names[i] + strlen(prefix);
        const content holds = content_of_folder(ending);
        char *folder = path_join(parent, names.names[i]);
        const bool is_other_block = argument && strchr(ending, '_'); /* block_1_test_depth */
        if (!is_other_block && !is_settled(advice, holds, "") && is_folder(folder)) {
            if ((holds == DEPTH || holds == NORMALS) && !has_maps(view, holds))
                name_maps(advice, holds, folder, argument ? argument : folder, images);
            else if (holds == POINTS)
                name_points(advice, folder);
        }
        free(folder);
    }
    listing_free(&names);
    free(prefix);
    free(parent);
}

static void look_around_block(adviser *advice, const frame *view, const char *images) {
    const block_path path = take_apart(images);
    if (*path.view) {
        char *block = format_text("%s/%s/%s/%s", path.city, path.view, path.split, path.block);
        char *parent = path_folder(block);
        const char *all_blocks = *path.city && is_in_split_folder(images) ? path.city : parent;
        look_beside(advice, view, images, path.city, NULL);
        look_beside(advice, view, images, block, all_blocks);
        free(parent);
        free(block);
    }
    free(path.city);
}

void name_unused_city_folders(adviser *advice) {
    enum { MOST_BLOCKS = 100 }; /* a pose file may list the images of its blocks in any order */
    const dataset *set = advice->set;
    char *last = copy_text("");
    for (size_t i = 0, blocks = 0; i < set->frame_count && blocks < MOST_BLOCKS; i++) {
        if (!used_image(&set->frames[i]))
            continue;
        char *images = path_folder(set->frames[i].path);
        if (strcmp(images, last) != 0) {
            look_around_block(advice, &set->frames[i], images);
            blocks++;
        }
        free(last);
        last = images;
    }
    free(last);
}
