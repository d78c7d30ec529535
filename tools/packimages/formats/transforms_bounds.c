/* The box around the subject, in any of the ways that a transforms.json states it. */
#include "transforms.h"

#include <math.h>

typedef struct box {
    double low[3], high[3];
} box;

static box box_between(const double a[3], const double b[3]) {
    box result;
    for (int axis = 0; axis < 3; axis++) {
        result.low[axis] = fmin(a[axis], b[axis]);
        result.high[axis] = fmax(a[axis], b[axis]);
    }
    return result;
}

static bool holds_a_camera(const dataset *set, const box *region) {
    for (size_t i = 0; i < set->frame_count; i++) {
        bool inside = set->frames[i].state == FRAME_GOOD;
        for (int axis = 0; inside && axis < 3; axis++) {
            const double at = set->frames[i].image.camera.camera_to_world[axis][3];
            inside = at >= region->low[axis] && at <= region->high[axis];
        }
        if (inside)
            return true;
    }
    return false;
}

static bool read_corners(const transforms_file *file, json_object *value, box *region) {
    double corners[2 * 3];
    if (!json_finite_matrix(value, 2, 3, corners))
        return dataset_fail(file->set, "%s: \"aabb\" is %.120s; make it [[x, y, z], [x, y, z]]",
                            file->path, json_quote(value));
    *region = box_between(corners, corners + 3);
    return true;
}

/* instant-ngp trains on world * scale + offset, in a cube of side aabb_scale around 0.5. */
static bool read_unit_cube(const transforms_file *file, box *region) {
    json_object *scale_value = json_member(file->root, "scale");
    json_object *offset_value = json_member(file->root, "offset");
    double scale = scale_value ? json_finite(scale_value) : 0.33;
    double offset[3];
    if (!json_finite_array(offset_value, 3, offset))
        offset[0] = offset[1] = offset[2] = offset_value ? json_finite(offset_value) : 0.5;
    if (!(scale > 0))
        return dataset_fail(file->set, "%s: \"scale\" is %.40s; make it a number above 0",
                            file->path, json_quote(scale_value));
    if (isnan(offset[0]))
        return dataset_fail(file->set, "%s: \"offset\" is %.80s; make it 1 or 3 finite numbers",
                            file->path, json_quote(offset_value));
    for (int axis = 0; axis < 3; axis++) {
        region->low[axis] = (0 - offset[axis]) / scale;
        region->high[axis] = (1 - offset[axis]) / scale;
    }
    return true;
}

static bool read_instant_ngp_box(const transforms_file *file, box *region) {
    json_object *corners = json_member(file->root, "aabb");
    json_object *growth_value = json_member(file->root, "aabb_scale");
    if (!corners && !growth_value && !json_member(file->root, "scale") &&
        !json_member(file->root, "offset"))
        return false;

    double growth = growth_value ? json_finite(growth_value) : 1;
    if (!(growth > 0))
        return dataset_fail(file->set, "%s: \"aabb_scale\" is %.40s; make it a number above 0",
                            file->path, json_quote(growth_value));
    if (corners ? !read_corners(file, corners, region) : !read_unit_cube(file, region))
        return false;
    for (int axis = 0; axis < 3; axis++) {
        double margin = (growth - 1) * (region->high[axis] - region->low[axis]) / 2;
        region->low[axis] -= margin;
        region->high[axis] += margin;
    }
    return true;
}

/* Neuralangelo gives each axis a row. Other tools give two corners under the same name and do not
 * say in which world, so those count only if they are around a camera. */
static bool read_range(const transforms_file *file, box *region) {
    json_object *value = json_member(file->root, "aabb_range");
    double n[6];
    if (json_finite_matrix(value, 3, 2, n)) {
        *region = box_between((double[]){n[0], n[2], n[4]}, (double[]){n[1], n[3], n[5]});
        return true;
    }
    if (json_finite_matrix(value, 2, 3, n)) {
        *region = box_between(n, n + 3);
        if (holds_a_camera(file->set, region))
            return true;
    }
    if (value)
        cli_warn("%s: \"aabb_range\" is %.120s and is not read; make it [low, high] for each of x, "
                 "y and z, in the world of the poses",
                 file->path, json_quote(value));
    return false;
}

static bool read_sphere(const transforms_file *file, box *region) {
    json_object *center_value = json_member(file->root, "sphere_center");
    json_object *radius_value = json_member(file->root, "sphere_radius");
    const double radius = json_finite(radius_value);
    double center[3];
    const bool valid = json_finite_array(center_value, 3, center) && radius > 0;
    for (int axis = 0; valid && axis < 3; axis++) {
        region->low[axis] = center[axis] - radius;
        region->high[axis] = center[axis] + radius;
    }
    if (!valid && (center_value || radius_value))
        cli_warn("%s: \"sphere_center\" and \"sphere_radius\" are not read; give both, as 3 "
                 "numbers and one above 0",
                 file->path);
    return valid;
}

/* These boxes fit the scene, where instant-ngp's cube is only a power of two. One may be a room
 * with the cameras inside. */
static bool read_measured_box(const transforms_file *file, box *region) {
    json_object *corners = json_member(json_member(file->root, "scene_box"), "aabb");
    if (corners)
        return read_corners(file, corners, region);
    return read_range(file, region) || read_sphere(file, region);
}

void transforms_read_bounds(const transforms_file *file) {
    dataset *set = file->set;
    set->has_subject = file->dialect->centered_on_origin;
    box region = {0};
    const bool measured = !json_member(file->root, "aabb") && read_measured_box(file, &region);
    if (!measured && !read_instant_ngp_box(file, &region))
        return;
    for (int axis = 0; axis < 3; axis++) {
        set->scene.bounds_min[axis] = region.low[axis];
        set->scene.bounds_max[axis] = region.high[axis];
        set->subject[axis] = (region.low[axis] + region.high[axis]) / 2;
    }
    set->scene.has_bounds = true;
    set->has_subject = !measured || !holds_a_camera(set, &region);
}
