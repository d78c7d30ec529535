/* MatrixCity's depth maps, which are downloaded apart from its images. */
#include "transforms.h"

#include "alloc.h"
#include "image_folder.h"
#include "paths.h"

#include <stdlib.h>
#include <string.h>

/* The largest half-precision number, to which the renderer cuts all that is farther. */
static const float SKY = 65504;

/* Cuts the last name off a path, and returns it. */
static const char *cut_name(char *path) {
    char *slash = strrchr(path, '/');
    if (!slash)
        return "";
    *slash = '\0';
    return slash + 1;
}

/* The depth of CITY/VIEW/SPLIT/BLOCK is in CITY_depth/VIEW/SPLIT/BLOCK_depth. */
static char *find_depth_folder(const char *image_folder) {
    static const char *const cities[] = {"_depth_float32", "_depth"};
    static const char *const blocks[] = {"_depth", ""};
    char *city = realpath(image_folder, NULL);
    if (!city)
        return NULL;
    const char *block = cut_name(city), *split = cut_name(city);
    if (strcmp(block, split) == 0) /* the block's tar was unpacked inside the block */
        split = cut_name(city);
    const char *view = cut_name(city);
    char *found = NULL;
    for (size_t i = 0; !found && i < CLI_COUNT(cities) * CLI_COUNT(blocks); i++) {
        char *path = format_text("%s%s/%s/%s/%s%s", city, cities[i / CLI_COUNT(blocks)], view,
                                 split, block, blocks[i % CLI_COUNT(blocks)]);
        if (is_folder(path)) {
            found = find_folder(path, path_name(path));
            found = found ? found : copy_text(path);
        }
        free(path);
    }
    free(city);
    return found;
}

/* The files in VIEW/pose/NAME list the images of several blocks. */
static bool is_in_pose_folder(const char *folder) {
    char *path = realpath(folder, NULL);
    const bool inside = path && *cut_name(path) && strcmp(path_name(path), "pose") == 0;
    free(path);
    return inside;
}

static bool lies_in(const frame *view, const char *folder) {
    char *own = view->path ? path_folder(view->path) : NULL;
    const bool inside = !own || strcmp(own, folder) == 0;
    free(own);
    return inside;
}

void transforms_read_matrixcity_depth(dataset *set, const char *folder) {
    const bool is_block = strcmp(set->scene.source, "matrixcity") == 0;
    if (!is_block && !is_in_pose_folder(folder))
        return;
    /* Depth is in centimetres. A block's poses are in metres, and the others in 100 m. */
    const double scale = is_block ? 0.01 : 0.0001;
    for (size_t first = 0, end; first < set->frame_count; first = end) {
        end = first + 1;
        if (!set->frames[first].path)
            continue;
        char *images = path_folder(set->frames[first].path);
        while (end < set->frame_count && lies_in(&set->frames[end], images))
            end++;
        char *depth = find_depth_folder(images);
        if (depth)
            attach_depth_maps(set, first, end, depth, ".exr", scale);
        for (size_t i = first; (depth || is_block) && i < end; i++) { /* for --depths too */
            set->frames[i].image.depth_scale = scale;
            set->frames[i].companions[COMPANION_DEPTH].unknown_value = SKY;
        }
        free(depth);
        free(images);
    }
}
