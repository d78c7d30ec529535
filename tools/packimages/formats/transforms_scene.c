/* What a transforms.json says of the whole capture: bounds, background and points. */
#include "transforms.h"

#include "ply.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* instant-ngp trains on world * scale + offset, in a cube of side aabb_scale around 0.5. */
static bool read_unit_cube(const transforms_file *file, double low[3], double high[3]) {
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
        low[axis] = (0 - offset[axis]) / scale;
        high[axis] = (1 - offset[axis]) / scale;
    }
    return true;
}

static bool read_box(const transforms_file *file, json_object *box, double low[3], double high[3]) {
    double a[3], b[3];
    bool valid = json_length(box) == 2 &&
                 json_finite_array(json_object_array_get_idx(box, 0), 3, a) &&
                 json_finite_array(json_object_array_get_idx(box, 1), 3, b);
    for (int axis = 0; valid && axis < 3; axis++) {
        low[axis] = fmin(a[axis], b[axis]);
        high[axis] = fmax(a[axis], b[axis]);
    }
    if (!valid)
        dataset_fail(file->set, "%s: \"aabb\" is %.120s; make it [[x, y, z], [x, y, z]]",
                     file->path, json_quote(box));
    return valid;
}

static void read_bounds(const transforms_file *file) {
    dataset *set = file->set;
    set->has_subject = file->dialect->centered_on_origin;
    json_object *box = json_member(file->root, "aabb");
    json_object *growth_value = json_member(file->root, "aabb_scale");
    if (!box && !growth_value && !json_member(file->root, "scale") &&
        !json_member(file->root, "offset"))
        return;

    double growth = growth_value ? json_finite(growth_value) : 1;
    if (!(growth > 0)) {
        dataset_fail(set, "%s: \"aabb_scale\" is %.40s; make it a number above 0", file->path,
                     json_quote(growth_value));
        return;
    }
    double low[3] = {0}, high[3] = {0};
    if (box ? !read_box(file, box, low, high) : !read_unit_cube(file, low, high))
        return;
    for (int axis = 0; axis < 3; axis++) {
        double margin = (growth - 1) * (high[axis] - low[axis]) / 2;
        set->scene.bounds_min[axis] = low[axis] - margin;
        set->scene.bounds_max[axis] = high[axis] + margin;
        set->subject[axis] = (low[axis] + high[axis]) / 2;
    }
    set->scene.has_bounds = true;
    set->has_subject = true;
}

static void read_background(const transforms_file *file) {
    json_object *value = json_member(file->root, "background_color");
    rf_scene *scene = &file->set->scene;
    double color[3];
    bool valid = json_finite_array(value, 3, color);
    for (int channel = 0; valid && channel < 3; channel++)
        valid = color[channel] >= 0 && color[channel] <= 1;
    if (valid) {
        memcpy(scene->background, color, sizeof color);
        scene->has_background = true;
    } else if (value) {
        cli_warn("%s: \"background_color\" is %.80s and is not read; make it 3 numbers from 0 to 1",
                 file->path, json_quote(value));
    }
}

/* As in nerfstudio, "applied_transform" is already in the points and "applied_scale" is not. */
static void read_points(transforms_file *file) {
    json_object *listed = json_member(file->root, "ply_file_path");
    if (!listed)
        return;
    char *path = json_name(listed) ? transforms_find_file(file, json_name(listed)) : NULL;
    if (path)
        ply_read_points(file->set, path, file->applied_scale);
    else
        cli_warn("%s: \"ply_file_path\" is %.200s, which is no file, so the store has no points",
                 file->path, json_quote(listed));
    free(path);
}

void transforms_read_scene(transforms_file *file) {
    read_bounds(file);
    read_background(file);
    read_points(file);
}
