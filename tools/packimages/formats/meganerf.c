/* Mega-NeRF's layout, which Mill-19, UrbanScene3D and Quad 6k come in: a .pt file for each image in
 * train/metadata and val/metadata. */
#include "format.h"

#include "alloc.h"
#include "files/input.h"
#include "files/torch_file.h"
#include "image_folder.h"
#include "locate.h"
#include "paths.h"
#include "stated_camera.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *const torch_files[] = {".pt", NULL};
static const char coordinates_file[] = "coordinates.pt";

/* The file's "distortion" is not read: Mega-NeRF's scripts have undistorted the images with it. */
static void read_camera(frame *view, const char *path) {
    FILE *source = input_open(path);
    if (source) {
        torch_file file;
        double width = 0, height = 0, k[4] = {0}, pose[16] = {0};
        if (torch_open(&file, source) && torch_read_numbers(&file, "W", 1, 1, &width) &&
            torch_read_numbers(&file, "H", 1, 1, &height) &&
            torch_read_numbers(&file, "intrinsics", 1, 4, k) &&
            torch_read_numbers(&file, "c2w", 3, 4, pose)) {
            set_calibrated_size(view, width, height);
            set_pinhole(view, k[0], k[1], k[2], k[3]);
            set_pose(view, pose, POSE_OPENGL, "c2w");
        } else {
            frame_reject(view, "%s: %s", path, file.problem);
        }
        torch_close(&file);
    }
    frame_finish_reading(view, path, source);
}

static void read_coordinates(dataset *set, const char *root) {
    char *path = find_file(root, coordinates_file);
    FILE *source = path ? dataset_open_file(set, path) : NULL;
    if (source) {
        torch_file file;
        double center[3] = {0}, factor = 0;
        if (!torch_open(&file, source) || !torch_read_numbers(&file, "origin_drb", 1, 3, center) ||
            !torch_read_numbers(&file, "pose_scale_factor", 1, 1, &factor))
            dataset_fail(set, "%s: %s", path, file.problem);
        else
            set_original_world(set, path, factor, center);
        torch_close(&file);
        fclose(source);
    }
    free(path);
}

/* `folder` leads from the root to the split's metadata and rgbs. */
static void read_split(dataset *set, const char *root, const char *folder, rf_split split) {
    char *metadata = path_join(folder, "metadata"), *rgbs = path_join(folder, "rgbs");
    file_folder cameras = folder_open(root, (const char *[]){metadata, NULL}, torch_files);
    if (cameras.path)
        dataset_uses(set, ORIGIN_POSES, cameras.path);
    if (cameras.path && split == RF_SPLIT_VAL)
        dataset_uses(set, ORIGIN_SPLITS, cameras.path);
    for (size_t i = 0; i < cameras.files.count; i++) {
        char *path = path_join(cameras.path, cameras.files.names[i]);
        frame *view = folder_add_camera(set, &cameras, i, rgbs, strlen(".pt"));
        if (view) {
            view->image.split = split;
            read_camera(view, path);
        }
        free(path);
    }
    if (cameras.path)
        folder_warn_of_unposed(set, root, rgbs, &cameras, cameras.files.count);
    char *unposed = cameras.path ? NULL : find_folder(root, rgbs);
    if (unposed)
        dataset_passes_over(set, unposed, "its cameras are missing, so restore %s", metadata);
    free(unposed);
    folder_close(&cameras);
    free(rgbs);
    free(metadata);
}

static void find_masks(dataset *set, const char *root) {
    file_finder finder = {0};
    for (size_t i = 0; i < set->frame_count; i++) {
        char *name = format_text("masks/%s.pt", path_name(set->frames[i].name));
        set->frames[i].companions[COMPANION_MASK].path = finder_find(&finder, root, name);
        free(name);
    }
    finder_free(&finder);
}

/* Mega-NeRF numbers the images of both splits together, by the names of their files. */
static int by_file_name(const void *first, const void *second) {
    const frame *a = first, *b = second;
    const int order = strcmp(path_name(a->name), path_name(b->name));
    return order ? order : strcmp(a->name, b->name);
}

static bool has_images(const char *root) {
    file_folder images =
        folder_open(root, (const char *[]){"train/rgbs", "val/rgbs", "rgbs", NULL}, NULL);
    const bool found = images.path != NULL;
    folder_close(&images);
    return found;
}

static bool is_one_split(const char *folder) {
    return has_folder(folder, "metadata") && has_folder(folder, "rgbs");
}

static void read_meganerf(dataset *set, const char *path) {
    char *root = path_nearest_folder(path);
    char *world = is_one_split(root) ? path_join(root, "..") : copy_text(root);
    if (is_one_split(root)) {
        char *real = realpath(root, NULL);
        const bool is_val = real && strcasecmp(path_name(real), "val") == 0;
        read_split(set, root, "", is_val ? RF_SPLIT_VAL : RF_SPLIT_TRAIN);
        free(real);
    } else {
        read_split(set, root, "train", RF_SPLIT_TRAIN);
        read_split(set, root, "val", RF_SPLIT_VAL);
    }

    if (set->frame_count == 0) {
        dataset_fail(set, "%s has no .pt files in train/metadata; download its poses again", root);
    } else if (!set->options->images && !has_images(root)) {
        dataset_fail(
            set,
            "%s has poses but no images in train/rgbs, as UrbanScene3D and Quad 6k are "
            "downloaded; get the photographs, and run Mega-NeRF's scripts/copy_images.py "
            "--image_path PHOTOS --dataset_path DATASET, which undistorts and renames them",
            root);
    } else {
        qsort(set->frames, set->frame_count, sizeof(frame), by_file_name);
        find_masks(set, world);
        read_coordinates(set, world);
        locate_images(set, root);
    }
    free(world);
    free(root);
}

static bool recognizes_meganerf(const char *path) {
    if (!is_folder(path))
        return strcasecmp(path_name(path), coordinates_file) == 0;
    return has_file(path, coordinates_file) || has_folder(path, "train/metadata") ||
           is_one_split(path);
}

const dataset_format meganerf_format = {"meganerf", "Mega-NeRF's .pt files", recognizes_meganerf,
                                        read_meganerf};
