#include "nerfstudio.h"

#include "cli.h"
#include "json_output.h"
#include "store_access.h"

#include <math.h>
#include <string.h>

enum { MAX_KEYS = 6 };

/* How nerfstudio spells one of our lenses. */
typedef struct spelling {
    const char *camera_model;   /* NULL if it has no such lens */
    const char *keys[MAX_KEYS]; /* for the first entries of rf_camera.distortion */
    size_t listed;              /* or so many of them as "distortion_params" */
} spelling;

static spelling spell(rf_lens lens) {
    switch (lens) {
    case RF_LENS_PINHOLE:
        return (spelling){.camera_model = "OPENCV"};
    case RF_LENS_OPENCV: /* OpenCV's k4 divides and nerfstudio's multiplies, so it is left out */
        return (spelling){.camera_model = "OPENCV", .keys = {"k1", "k2", "p1", "p2", "k3"}};
    case RF_LENS_POLYNOMIAL:
        return (spelling){.camera_model = "OPENCV", .keys = {"k1", "k2", "k3", "k4", "p1", "p2"}};
    case RF_LENS_FISHEYE:
        return (spelling){.camera_model = "OPENCV_FISHEYE",
                          .keys = {"k1", "k2", "k3", "k4", "p1", "p2"}};
    case RF_LENS_FISHEYE624:
        return (spelling){.camera_model = "FISHEYE624", .listed = 12};
    case RF_LENS_EQUIRECTANGULAR:
        return (spelling){.camera_model = "EQUIRECTANGULAR"};
    default:
        return (spelling){0};
    }
}

static size_t key_count(const spelling *lens) {
    size_t count = 0;
    while (count < MAX_KEYS && lens->keys[count])
        count++;
    return count;
}

/* What keeps a camera out of a file with the given model, or NULL. */
static const char *find_obstacle(const rf_camera *camera, const char *camera_model) {
    spelling lens = spell(camera->lens);
    if (!lens.camera_model)
        return "has no such lens";
    if (camera->skew != 0)
        return "has no skew";
    for (size_t i = lens.listed + key_count(&lens); i < CLI_COUNT(camera->distortion); i++)
        if (camera->distortion[i] != 0)
            return "has no place for its higher distortion terms";
    if (strcmp(lens.camera_model, camera_model) != 0)
        return "has one camera model for all images, and the first has another";
    return NULL;
}

static const char *camera_model_of(const rf_store *store) {
    return spell(store_image(store, 0).camera.lens).camera_model;
}

int nerfstudio_check(const rf_store *store, const char *store_path) {
    uint32_t count = store_info(store).image_count;
    const char *camera_model = camera_model_of(store);
    for (uint32_t i = 0; i < count; i++) {
        rf_image image = store_image(store, i);
        const char *obstacle = find_obstacle(&image.camera, camera_model);
        if (obstacle)
            return cli_fail("%s: cannot export the %s lens of %s: transforms.json %s; "
                            "'rayfeed info --json' gives every camera in full",
                            store_path, rf_lens_name(image.camera.lens), image.name, obstacle);
    }
    return CLI_OK;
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

typedef struct frames {
    const rf_store *store;
    char *const *file_paths;
} frames;

static json_object *frame_json(const void *context, uint32_t index) {
    const frames *all = context;
    rf_image image = store_image(all->store, index);
    const rf_camera *camera = &image.camera;
    spelling lens = spell(camera->lens);
    /* nerfstudio counts a panorama's pixels per half turn, not per radian. */
    double focal_scale = camera->lens == RF_LENS_EQUIRECTANGULAR ? M_PI : 1;

    json_object *json = cli_json_object();
    cli_json_set_text(json, "file_path", all->file_paths[index]);
    cli_json_set_count(json, "w", camera->width);
    cli_json_set_count(json, "h", camera->height);
    cli_json_set_number(json, "fl_x", camera->fx * focal_scale);
    cli_json_set_number(json, "fl_y", camera->fy * focal_scale);
    cli_json_set_number(json, "cx", camera->cx);
    cli_json_set_number(json, "cy", camera->cy);
    for (size_t i = 0; i < key_count(&lens); i++)
        cli_json_set_number(json, lens.keys[i], camera->distortion[i]);
    if (lens.listed)
        cli_json_set(json, "distortion_params", cli_json_numbers(camera->distortion, lens.listed));
    if (image.has_time)
        cli_json_set_number(json, "time", image.time);
    cli_json_set(json, "transform_matrix", transform_json(camera));
    return json;
}

void nerfstudio_print(FILE *file, const rf_store *store, char *const *file_paths) {
    static const char *const SPLIT_KEYS[] = {"train_filenames", "val_filenames", "test_filenames"};
    json_object *json = cli_json_object();
    cli_json_set_text(json, "camera_model", camera_model_of(store));
    json_object *splits[CLI_COUNT(SPLIT_KEYS)];
    for (size_t split = 0; split < CLI_COUNT(SPLIT_KEYS); split++) {
        splits[split] = cli_json_array();
        cli_json_set(json, SPLIT_KEYS[split], splits[split]);
    }
    uint32_t count = store_info(store).image_count;
    for (uint32_t i = 0; i < count; i++)
        cli_json_append(splits[store_image(store, i).split], cli_json_text(file_paths[i]));
    cli_json_print_with_list(file, json, "frames", count, frame_json, &(frames){store, file_paths});
}
