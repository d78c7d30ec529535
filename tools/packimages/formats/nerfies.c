/* The layout of Nerfies and HyperNeRF: dataset.json lists the images, and each has a file in
 * camera. Cameras and points are moved and scaled by scene.json, as those trainers do. */
#include "format.h"

#include "alloc.h"
#include "files/finder.h"
#include "json_fields.h"
#include "json_output.h"
#include "locate.h"
#include "npy_points.h"
#include "paths.h"
#include "stated_camera.h"
#include "unread_keys.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char list_file[] = "dataset.json";
static const char camera_keys[] = "position focal_length pixel_aspect_ratio principal_point skew "
                                  "radial_distortion tangential_distortion tangential";

typedef struct capture {
    dataset *set;
    const char *root;
    double center[3], scale, near, far;
    unsigned shrinking;  /* the N of rgb/Nx */
    json_object *splits; /* the split of each image's id */
    json_object *metadata;
    file_finder finder;
    unread_keys unread;
} capture;

static void read_bounds(const capture *scene, json_fields *file) {
    double corners[2 * 3];
    field_matrix(file, "bbox", 2, 3, corners);
    rf_scene *stored = &scene->set->scene;
    for (int axis = 0; axis < 3; axis++) {
        stored->bounds_min[axis] = (corners[axis] - scene->center[axis]) * scene->scale;
        stored->bounds_max[axis] = (corners[3 + axis] - scene->center[axis]) * scene->scale;
    }
    stored->has_bounds = true;
}

static void read_scene(capture *scene, const char *path) {
    json_fields file = fields_open(scene->set, NULL, path);
    field_numbers(&file, "center", 3, scene->center);
    scene->scale = field_number(&file, "scale");
    scene->near = field_number_or(&file, "near", 0);
    scene->far = field_number_or(&file, "far", 0);
    if (!(scene->scale > 0))
        field_refuse(&file, "scale", "a number above 0");
    if (scene->near < 0)
        field_refuse(&file, "near", "0 or more");
    if (scene->far != 0 && scene->far < scene->near)
        field_refuse(&file, "far", "no less than \"near\"");
    if (field_exists(&file, "bbox"))
        read_bounds(scene, &file);
    if (!file.failed)
        set_original_world(scene->set, path, 1 / scene->scale, scene->center);
    warn_of_unread_keys(file.object, "near far bbox", path);
    fields_close(&file);
}

/* The least N that rgb/Nx has, or 1. */
static unsigned find_shrinking(const char *root) {
    char *rgb = find_folder(root, "rgb");
    listing folders = rgb ? list_folder(rgb) : (listing){0};
    unsigned long least = 0;
    for (size_t i = 0; i < folders.count; i++) {
        char *end;
        const unsigned long factor = strtoul(folders.names[i], &end, 10);
        if (strcasecmp(end, "x") == 0 && factor > 0 && factor <= RF_MAX_IMAGE_SIDE &&
            (least == 0 || factor < least))
            least = factor;
    }
    listing_free(&folders);
    free(rgb);
    return least ? (unsigned)least : 1;
}

/* "orientation" turns the world into the camera, so its rows are the camera's axes. */
static void read_pose(const capture *scene, json_fields *camera) {
    double axes[9], position[3], pose[16] = {0};
    field_matrix(camera, "orientation", 3, 3, axes);
    field_numbers(camera, "position", 3, position);
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 3; column++)
            pose[4 * row + column] = axes[3 * column + row];
        pose[4 * row + 3] = (position[row] - scene->center[row]) * scene->scale;
    }
    set_pose(camera->view, pose, POSE_OPENCV, "orientation");
}

/* Intrinsics are given for the full size. For rgb/Nx, Nerfies divides them by N and rounds the
 * size. */
static void read_lens(const capture *scene, json_fields *camera) {
    const double n = scene->shrinking, focal = field_number(camera, "focal_length") / n;
    double size[2], center[2], k[3] = {0}, p[2] = {0};
    field_numbers(camera, "image_size", 2, size);
    field_numbers(camera, "principal_point", 2, center);
    set_calibrated_size(camera->view, rint(size[0] / n), rint(size[1] / n));
    set_pinhole(camera->view, focal, focal * field_number_or(camera, "pixel_aspect_ratio", 1),
                center[0] / n, center[1] / n);
    camera->view->calibration.skew_px = field_number_or(camera, "skew", 0) / n;

    const char *tangential =
        field_exists(camera, "tangential") ? "tangential" : "tangential_distortion";
    if (field_exists(camera, "radial_distortion"))
        field_numbers(camera, "radial_distortion", 3, k);
    if (field_exists(camera, tangential))
        field_numbers(camera, tangential, 2, p);
    set_lens(&camera->view->image.camera, RF_LENS_OPENCV, (double[]){k[0], k[1], p[0], p[1], k[2]},
             5);
}

/* As in HyperNeRF, "warp_id" serves where there is no "time_id". */
static void read_time(const capture *scene, frame *view, const char *id) {
    json_fields entry = {scene->set, view, .object = json_member(scene->metadata, id)};
    const char *key = field_exists(&entry, "time_id") ? "time_id" : "warp_id";
    view->image.has_time = field_exists(&entry, key);
    view->image.time = field_number_or(&entry, key, 0);
}

static void read_frame(capture *scene, const char *id, rf_split split) {
    char *name = format_text("rgb/%ux/%s", scene->shrinking, id);
    frame *view = dataset_add_frame(scene->set, name, format_text("camera/%.200s.json", id));
    char *path = view ? finder_find(&scene->finder, scene->root, view->source) : NULL;
    if (path) {
        json_fields camera = fields_open(scene->set, view, path);
        view->image.split = split;
        view->image.near = scene->near;
        view->image.far = scene->far;
        read_pose(scene, &camera);
        read_lens(scene, &camera);
        read_time(scene, view, id);
        unread_keys_add(&scene->unread, camera.object, camera_keys);
        fields_close(&camera);
    } else if (view) {
        frame_reject(view, "there is no such camera; restore it, or remove its id from %s",
                     list_file);
    }
    free(path);
    free(name);
}

enum { UNLISTED = RF_SPLIT_ALL };

/* Returns how many ids it takes from another split. */
static size_t read_ids(capture *scene, json_fields *file, const char *key, int split) {
    json_object *ids = json_member(file->object, key);
    if (ids && !json_object_is_type(ids, json_type_array))
        field_refuse(file, key, "a list of ids");
    size_t moved = 0;
    for (size_t i = 0; i < json_length(ids); i++) {
        json_object *item = json_object_array_get_idx(ids, i);
        const char *id =
            json_object_is_type(item, json_type_int) ? json_quote(item) : json_name(item);
        if (!id) {
            field_refuse(file, key, "a list of names or whole numbers");
            break;
        }
        json_object *before = json_member(scene->splits, id);
        moved += before && json_object_get_int(before) != UNLISTED &&
                 json_object_get_int(before) != split;
        cli_json_set_count(scene->splits, id, (uint64_t)split);
    }
    return moved;
}

/* HyperNeRF's scenes for interpolation may have "ids" alone. */
static void read_frames(capture *scene, const char *path) {
    json_fields file = fields_open(scene->set, NULL, path);
    const bool lists_training = json_length(json_member(file.object, "train_ids")) > 0;
    size_t moved = read_ids(scene, &file, "ids", UNLISTED), left_out = 0;
    moved += read_ids(scene, &file, "val_ids", RF_SPLIT_VAL);
    moved += read_ids(scene, &file, "test_ids", RF_SPLIT_TEST);
    moved += read_ids(scene, &file, "train_ids", RF_SPLIT_TRAIN);
    if (json_object_object_length(scene->splits) == 0)
        field_refuse(&file, "train_ids", "a list of the images' ids");
    json_object_iter image;
    json_object_object_foreachC(scene->splits, image) {
        const int split = json_object_get_int(image.val);
        if (split == UNLISTED && lists_training)
            left_out++;
        else
            read_frame(scene, image.key, split == UNLISTED ? RF_SPLIT_TRAIN : (rf_split)split);
    }
    if (moved)
        cli_warn("%s: split lists overlap %zu times; train comes before test, and test before val",
                 path, moved);
    if (left_out)
        cli_warn("%s: left out the frames that no split lists (%zu)", path, left_out);
    dataset_uses(scene->set, ORIGIN_SPLITS, path);
    warn_of_unread_keys(file.object, "train_ids val_ids test_ids", path);
    fields_close(&file);
}

static void read_nerfies(dataset *set, const char *path) {
    char *root = path_nearest_folder(path);
    char *list = find_file(root, list_file), *cameras = find_folder(root, "camera");
    char *world = find_file(root, "scene.json"), *points = find_file(root, "points.npy");
    char *metadata = find_file(root, "metadata.json");
    capture scene = {.set = set,
                     .root = root,
                     .scale = 1,
                     .shrinking = set->options->images ? 1 : find_shrinking(root),
                     .splits = cli_json_object(),
                     .metadata = metadata ? json_file_read(set, metadata) : NULL};
    dataset_uses(set, ORIGIN_POSES, cameras);
    if (world)
        read_scene(&scene, world);
    if (set->error_count == 0)
        read_frames(&scene, list);
    if (points)
        npy_read_points(set, points, scene.center, scene.scale);
    unread_keys_warn(&scene.unread, cameras);
    locate_images(set, root);

    finder_free(&scene.finder);
    json_object_put(scene.metadata);
    json_object_put(scene.splits);
    free(metadata);
    free(points);
    free(world);
    free(cameras);
    free(list);
    free(root);
}

static bool recognizes_nerfies(const char *path) {
    char *root = path_nearest_folder(path);
    const bool found = (is_folder(path) || strcasecmp(path_name(path), list_file) == 0) &&
                       has_file(root, list_file) && has_folder(root, "camera");
    free(root);
    return found;
}

const dataset_format nerfies_format = {"nerfies", "Nerfies' dataset.json", recognizes_nerfies,
                                       read_nerfies};
