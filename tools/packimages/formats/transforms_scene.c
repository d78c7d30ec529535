/* What a transforms.json says of the whole capture: bounds, background, world and points. */
#include "transforms.h"

#include "ply.h"
#include "world.h"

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

static void read_orientation(const transforms_file *file) {
    json_object *value = json_member(file->root, "orientation_override");
    const char *name = json_name(value);
    for (uint32_t i = RF_ORIENTATION_NONE; name && orientation_name(i); i++)
        if (strcmp(name, orientation_name(i)) == 0)
            file->set->scene.orientation = i;
    if (value && !file->set->scene.orientation)
        dataset_fail(file->set,
                     "%s: \"orientation_override\" is %.40s; make it \"none\", \"up\", "
                     "\"vertical\" or \"pca\"",
                     file->path, json_quote(value));
}

/* The poses are the capture's after "applied_transform" and then "applied_scale". */
static void read_original_world(const transforms_file *file) {
    json_object *value = json_member(file->root, "applied_transform");
    if (!value && file->applied_scale == 1)
        return;
    double matrix[3][4] = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}};
    bool valid = !value || json_length(value) == 3 || json_length(value) == 4;
    for (size_t row = 0; valid && row < 3; row++) {
        valid = !value || json_finite_array(json_object_array_get_idx(value, row), 4, matrix[row]);
        for (size_t column = 0; column < 4; column++)
            matrix[row][column] *= file->applied_scale;
    }
    if (!valid || !invert_affine(matrix)) {
        dataset_fail(file->set,
                     "%s: \"applied_transform\" is %.200s; make it 3 rows of 4 numbers that, times "
                     "\"applied_scale\", can be inverted",
                     file->path, json_quote(value));
        return;
    }
    memcpy(file->set->scene.to_original, matrix, sizeof matrix);
    file->set->scene.has_to_original = true;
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
    read_orientation(file);
    read_original_world(file);
    read_points(file);
}
