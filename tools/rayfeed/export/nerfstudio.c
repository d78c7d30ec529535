#include "nerfstudio.h"

#include "cli.h"
#include "json_output.h"
#include "store_access.h"
#include "world.h"

#include <math.h>
#include <string.h>

enum { MAX_KEYS = 8 };

/* How the file spells one of our lenses. */
typedef struct spelling {
    const char *camera_model;
    const char *keys[MAX_KEYS]; /* for the first entries of rf_camera.distortion */
    size_t listed;              /* or so many of them as "distortion_params" */
    bool is_extension;          /* nerfstudio itself has no such model */
} spelling;

static spelling spell(const rf_camera *camera) {
    static const spelling USUAL[] = {
        [RF_LENS_PINHOLE] = {.camera_model = "OPENCV"},
        [RF_LENS_OPENCV] = {"OPENCV", .keys = {"k1", "k2", "p1", "p2", "k3"}},
        [RF_LENS_POLYNOMIAL] = {"OPENCV", .keys = {"k1", "k2", "k3", "k4", "p1", "p2"}},
        [RF_LENS_FISHEYE] = {"OPENCV_FISHEYE", .keys = {"k1", "k2", "k3", "k4", "p1", "p2"}},
        [RF_LENS_FISHEYE624] = {"FISHEYE624", .listed = 12},
        [RF_LENS_FOV] = {"FOV", {"omega"}, .is_extension = true},
        [RF_LENS_DIVISION] = {"DIVISION", {"k"}, .is_extension = true},
        [RF_LENS_EUCM] = {"EUCM", {"alpha", "beta"}, .is_extension = true},
        [RF_LENS_EQUIRECTANGULAR] = {.camera_model = "EQUIRECTANGULAR"},
    };
    const double *terms = camera->distortion;
    /* OpenCV's k4 is in the denominator, and nerfstudio's in the numerator. */
    if (camera->lens == RF_LENS_OPENCV && (terms[5] != 0 || terms[6] != 0 || terms[7] != 0))
        return (spelling){"FULL_OPENCV", {"k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"}, 0, true};
    if (camera->lens == RF_LENS_FISHEYE && (terms[6] != 0 || terms[7] != 0))
        return (spelling){
            "THIN_PRISM_FISHEYE", {"k1", "k2", "k3", "k4", "p1", "p2", "sx1", "sy1"}, 0, true};
    return USUAL[camera->lens];
}

static const char *first_camera_model(const rf_store *store) {
    const rf_image first = store_image(store, 0);
    return spell(&first.camera).camera_model;
}

void nerfstudio_warn_of_extensions(const rf_store *store) {
    const uint32_t count = store_info(store).image_count;
    const char *first_model = first_camera_model(store);
    for (uint32_t i = 0; i < count; i++) {
        const rf_image image = store_image(store, i);
        const spelling lens = spell(&image.camera);
        const char *obstacle = lens.is_extension        ? "has no such model"
                               : image.camera.skew != 0 ? "has no skew"
                               : strcmp(lens.camera_model, first_model) != 0
                                   ? "takes one model for all images"
                                   : NULL;
        if (obstacle) {
            cli_warn("packimages reads the %s camera of %s, but nerfstudio %s", lens.camera_model,
                     image.name, obstacle);
            return;
        }
    }
}

/* From OpenCV's axes to OpenGL's, where y is up and z is backward. */
static json_object *transform_json(const rf_camera *camera) {
    json_object *rows = cli_json_array();
    for (size_t i = 0; i < 3; i++) {
        const double *row = camera->camera_to_world[i];
        cli_json_append(rows, cli_json_numbers((double[]){row[0], -row[1], -row[2], row[3]}, 4));
    }
    cli_json_append(rows, cli_json_numbers((double[]){0, 0, 0, 1}, 4));
    return rows;
}

static void set_camera(json_object *json, const rf_camera *camera, const char *first_model) {
    const spelling lens = spell(camera);
    /* nerfstudio counts a panorama's pixels per half turn, not per radian. */
    const double focal_scale = camera->lens == RF_LENS_EQUIRECTANGULAR ? M_PI : 1;
    if (strcmp(lens.camera_model, first_model) != 0)
        cli_json_set_text(json, "camera_model", lens.camera_model);
    cli_json_set_count(json, "w", camera->width);
    cli_json_set_count(json, "h", camera->height);
    cli_json_set_number(json, "fl_x", camera->fx * focal_scale);
    cli_json_set_number(json, "fl_y", camera->fy * focal_scale);
    cli_json_set_number(json, "cx", camera->cx);
    cli_json_set_number(json, "cy", camera->cy);
    if (camera->skew != 0)
        cli_json_set_number(json, "skew", camera->skew * focal_scale);
    for (size_t i = 0; i < MAX_KEYS && lens.keys[i]; i++)
        cli_json_set_number(json, lens.keys[i], camera->distortion[i]);
    if (lens.listed)
        cli_json_set(json, "distortion_params", cli_json_numbers(camera->distortion, lens.listed));
    cli_json_set(json, "transform_matrix", transform_json(camera));
}

static json_object *layer_paths_json(const export_layout *layout, uint32_t index) {
    json_object *json = cli_json_object();
    for (uint32_t i = 0; i < store_info(layout->store).layer_count; i++) {
        const rf_layer layer = store_layer(layout->store, index, i);
        if (layer.width)
            cli_json_set_text(json, layer.name, layout_layer_path(layout, index, i).text);
    }
    return json;
}

static json_object *frame_json(const void *context, uint32_t index) {
    const export_layout *layout = context;
    const rf_image image = store_image(layout->store, index);
    json_object *json = cli_json_object();
    cli_json_set_text(json, "file_path", layout_path(layout, index, PLANE_COLOR).text);
    if (image.is_premultiplied)
        cli_json_set_flag(json, "is_premultiplied", true);
    if (layout->has_masks)
        cli_json_set_text(json, "mask_path", layout_path(layout, index, PLANE_MASK).text);
    if (image.depth_type != RF_DEPTH_NONE) {
        cli_json_set_text(json, "depth_file_path", layout_path(layout, index, PLANE_DEPTH).text);
        cli_json_set_number(json, "depth_unit_scale_factor", image.depth_scale);
    }
    if (store_info(layout->store).layer_count)
        cli_json_set(json, "layer_paths", layer_paths_json(layout, index));
    if (image.near != 0 || image.far != 0) {
        cli_json_set_number(json, "near", image.near);
        cli_json_set_number(json, "far", image.far);
    }
    if (image.has_time)
        cli_json_set_number(json, "time", image.time);
    set_camera(json, &image.camera, first_camera_model(layout->store));
    return json;
}

static void set_scene(json_object *json, const rf_store *store) {
    rf_scene scene = store_scene(store);
    if (scene.has_bounds) {
        json_object *corners = cli_json_array();
        cli_json_append(corners, cli_json_numbers(scene.bounds_min, 3));
        cli_json_append(corners, cli_json_numbers(scene.bounds_max, 3));
        cli_json_set(json, "aabb", corners);
    }
    if (scene.has_background)
        cli_json_set(json, "background_color", cli_json_numbers(scene.background, 3));
    if (scene.orientation)
        cli_json_set_text(json, "orientation_override", orientation_name(scene.orientation));
    /* Any scale goes in here too, as "applied_scale" would also multiply depths and points. */
    if (scene.has_to_original && invert_affine(scene.to_original))
        cli_json_set(json, "applied_transform",
                     cli_json_matrix((const double(*)[4])scene.to_original, 3));
    if (store_info(store).point_count)
        cli_json_set_text(json, "ply_file_path", EXPORT_POINT_FILE);
}

void nerfstudio_print(FILE *file, const export_layout *layout) {
    static const char *const SPLIT_KEYS[] = {"train_filenames", "val_filenames", "test_filenames"};
    const rf_store *store = layout->store;
    json_object *json = cli_json_object();
    cli_json_set_text(json, "camera_model", first_camera_model(store));
    cli_json_set_flag(json, "keep_frame_order", true);
    set_scene(json, store);
    json_object *splits[CLI_COUNT(SPLIT_KEYS)];
    for (size_t split = 0; split < CLI_COUNT(SPLIT_KEYS); split++) {
        splits[split] = cli_json_array();
        cli_json_set(json, SPLIT_KEYS[split], splits[split]);
    }
    const uint32_t count = store_info(store).image_count;
    for (uint32_t i = 0; i < count; i++)
        cli_json_append(splits[store_image(store, i).split],
                        cli_json_text(layout_path(layout, i, PLANE_COLOR).text));
    cli_json_print_with_list(file, json, "frames", count, frame_json, layout);
}
