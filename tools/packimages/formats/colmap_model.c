#include "colmap.h"

#include "alloc.h"
#include "paths.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* In the order of COLMAP's ids. */
static const colmap_lens lenses[] = {
    {"SIMPLE_PINHOLE", 3, 1, RF_LENS_OPENCV},
    {"PINHOLE", 4, 2, RF_LENS_OPENCV},
    {"SIMPLE_RADIAL", 4, 1, RF_LENS_OPENCV},
    {"RADIAL", 5, 1, RF_LENS_OPENCV},
    {"OPENCV", 8, 2, RF_LENS_OPENCV},
    {"OPENCV_FISHEYE", 8, 2, RF_LENS_FISHEYE},
    {"FULL_OPENCV", 12, 2, RF_LENS_OPENCV},
    {"FOV", 5, 2, RF_LENS_FOV},
    {"SIMPLE_RADIAL_FISHEYE", 4, 1, RF_LENS_FISHEYE},
    {"RADIAL_FISHEYE", 5, 1, RF_LENS_FISHEYE},
    {"THIN_PRISM_FISHEYE", 12, 2, RF_LENS_FISHEYE},
    {"RAD_TAN_THIN_PRISM_FISHEYE", 16, 2, RF_LENS_FISHEYE624},
    {"SIMPLE_DIVISION", 4, 1, RF_LENS_DIVISION},
    {"DIVISION", 5, 2, RF_LENS_DIVISION},
    {"SIMPLE_FISHEYE", 3, 1, RF_LENS_FISHEYE},
    {"FISHEYE", 4, 2, RF_LENS_FISHEYE},
    {"EUCM", 6, 2, RF_LENS_EUCM},
    {"EQUIRECTANGULAR", 2, 0, RF_LENS_EQUIRECTANGULAR}, /* just the sphere's width and height */
};

const colmap_lens *colmap_lens_by_id(uint32_t id) {
    return id < CLI_COUNT(lenses) ? &lenses[id] : NULL;
}

const colmap_lens *colmap_lens_by_name(const char *name) {
    for (size_t i = 0; i < CLI_COUNT(lenses); i++)
        if (strcasecmp(lenses[i].name, name) == 0)
            return &lenses[i];
    return NULL;
}

void colmap_add_camera(colmap_model *model, const colmap_camera *camera) {
    model->cameras = grow(model->cameras, model->camera_count, sizeof *camera);
    model->cameras[model->camera_count++] = *camera;
}

bool colmap_add_image(colmap_model *model, const char *path, colmap_image image, const char *name) {
    if (model->image_count == RF_MAX_IMAGES)
        return dataset_fail(model->set,
                            "%s: a store holds at most %s images; pack the capture in parts", path,
                            cli_format_count(RF_MAX_IMAGES).text);
    image.name = path_tidy(name);
    model->images = grow(model->images, model->image_count, sizeof image);
    model->images[model->image_count++] = image;
    return true;
}

bool colmap_add_point(colmap_model *model, const char *path, uint64_t id, const double position[3],
                      const uint8_t color[3]) {
    if (!isfinite(position[0]) || !isfinite(position[1]) || !isfinite(position[2]))
        return dataset_fail(model->set, "%s: point %llu is not at a finite position; remove it",
                            path, (unsigned long long)id);
    points_add(&model->set->points, position, color);
    return true;
}

/* Cameras and images both start with their id. */
static int by_id(const void *a, const void *b) {
    uint32_t first = *(const uint32_t *)a;
    uint32_t second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

static int by_name(const void *a, const void *b) {
    int order = strcmp(((const colmap_image *)a)->name, ((const colmap_image *)b)->name);
    return order ? order : by_id(a, b);
}

static bool sort_by_id(dataset *set, const char *path, void *items, size_t count, size_t size) {
    qsort(items, count, size, by_id);
    for (size_t i = 1; i < count; i++) {
        const void *item = (const char *)items + i * size;
        if (by_id(item, (const char *)item - size) == 0)
            return dataset_fail(set, "%s uses the id %u twice; give each entry its own", path,
                                *(const uint32_t *)item);
    }
    return true;
}

void colmap_add_sighting(colmap_model *model, uint32_t image_id) {
    const colmap_image *image =
        bsearch(&image_id, model->images, model->image_count, sizeof *image, by_id);
    if (image)
        points_add_sighting(&model->set->points, image->frame_index);
}

static void set_pose(frame *view, const colmap_image *image) {
    const double *q = image->rotation;
    const double *t = image->translation;
    double norm = sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3]);
    if (!isnormal(norm))
        frame_reject(view, "the quaternion %g %g %g %g is no rotation; correct it", q[0], q[1],
                     q[2], q[3]);
    if (!isfinite(t[0] + t[1] + t[2]))
        frame_reject(view, "the translation %g %g %g is not finite; correct it", t[0], t[1], t[2]);

    double w = q[0] / norm, x = q[1] / norm, y = q[2] / norm, z = q[3] / norm;
    const double world_to_camera[3][3] = {
        {1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)},
        {2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)},
        {2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)},
    };
    for (int row = 0; row < 3; row++) {
        double *pose = view->image.camera.camera_to_world[row];
        for (int column = 0; column < 3; column++)
            pose[column] = world_to_camera[column][row];
        pose[3] = -(pose[0] * t[0] + pose[1] * t[1] + pose[2] * t[2]);
    }
}

static void set_projection(frame *view, const colmap_lens *model, const double *parameters) {
    calibration *stated = &view->calibration;
    if (model->lens == RF_LENS_EQUIRECTANGULAR) {
        for (int axis = 0; axis < 2; axis++) {
            stated->focal_px[axis] = parameters[axis] / (axis == 0 ? 2 * M_PI : M_PI);
            stated->center_px[axis] = parameters[axis] / 2;
        }
        view->image.camera.lens = model->lens;
        return;
    }
    stated->focal_px[0] = parameters[0];
    stated->focal_px[1] = parameters[model->focal_count - 1];
    memcpy(stated->center_px, parameters + model->focal_count, sizeof stated->center_px);

    const double *d = parameters + model->focal_count + 2;
    const double radial_first[] = {d[0], d[1], d[4], d[5], d[2], d[3], d[6], d[7]};
    set_lens(&view->image.camera, model->lens,
             strcmp(model->name, "THIN_PRISM_FISHEYE") == 0 ? radial_first : d,
             model->parameter_count - model->focal_count - 2);
}

static void set_intrinsics(frame *view, const colmap_camera *camera) {
    for (size_t i = 0; i < camera->lens->parameter_count; i++)
        if (!isfinite(camera->parameters[i]))
            frame_reject(view, "parameter %zu of camera %u is not finite; correct it", i + 1,
                         camera->id);
    view->calibration.size_px[0] = (double)camera->width;
    view->calibration.size_px[1] = (double)camera->height;
    set_projection(view, camera->lens, camera->parameters);
}

bool colmap_make_frames(colmap_model *model, const char *cameras_path, const char *images_path) {
    dataset *set = model->set;
    if (model->camera_count == 0 || model->image_count == 0)
        return dataset_fail(set, "%s is empty; run COLMAP's mapper until it registers images",
                            model->image_count ? cameras_path : images_path);
    if (!sort_by_id(set, cameras_path, model->cameras, model->camera_count, sizeof(colmap_camera)))
        return false;

    qsort(model->images, model->image_count, sizeof(colmap_image), by_name);
    for (size_t i = 0; i < model->image_count; i++) {
        colmap_image *image = &model->images[i];
        image->frame_index = (uint32_t)set->frame_count;
        frame *view = dataset_add_frame(
            set, image->name, format_text("%s, image %u", path_name(images_path), image->id));
        if (!view)
            return false;
        if (!*view->name)
            frame_reject(view, "the image has no name; give its path");
        set_pose(view, image);

        const colmap_camera *camera =
            bsearch(&image->camera_id, model->cameras, model->camera_count, sizeof *camera, by_id);
        if (camera)
            set_intrinsics(view, camera);
        else
            frame_reject(view, "%s has no camera %u; use the files of one model", cameras_path,
                         image->camera_id);
    }
    return sort_by_id(set, images_path, model->images, model->image_count, sizeof(colmap_image));
}

void colmap_model_free(colmap_model *model) {
    for (size_t i = 0; i < model->image_count; i++)
        free(model->images[i].name);
    free(model->images);
    free(model->cameras);
}
