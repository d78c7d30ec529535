/* MatrixCity's depth maps, which are downloaded apart from its images. */
#include "transforms.h"

#include "image_folder.h"
#include "layout/city.h"
#include "paths.h"

#include <stdlib.h>
#include <string.h>

/* The largest half-precision number, to which the renderer clamps greater depths. */
static const float SKY = 65504;

/* The files in VIEW/pose/NAME list the images of several blocks. */
static bool is_in_pose_folder(const char *folder) {
    char *path = realpath(folder, NULL), *parent = path ? path_folder(path) : NULL;
    const bool inside = parent && strcmp(path_name(parent), "pose") == 0;
    free(parent);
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
        char *depth = find_block_depth(images);
        const bool is_city = is_block || depth || is_in_split_folder(images);
        set->place.is_city |= is_city;
        if (depth)
            attach_depth_maps(set, first, end, depth, ".exr", scale);
        for (size_t i = first; is_city && i < end; i++) { /* for --depths too */
            set->frames[i].image.depth_scale = scale;
            set->frames[i].companions[COMPANION_DEPTH].unknown_value = SKY;
        }
        free(depth);
        free(images);
    }
}
