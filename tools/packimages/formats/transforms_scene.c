/* What a transforms.json says of the whole capture: bounds, background, world and points. */
#include "transforms.h"

#include "ply.h"
#include "world.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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

/* sdfstudio's converters, and some of NeuS2's, give the transform from their unit cube to the
 * capture's original world. */
static void read_way_back(const transforms_file *file, const char *key) {
    json_object *value = json_member(file->root, key);
    if (!value)
        return;
    rf_scene *scene = &file->set->scene;
    double matrix[16], inverse[3][4];
    bool valid = json_finite_matrix(value, json_length(value) == 3 ? 3 : 4, 4, matrix);
    if (valid) {
        memcpy(inverse, matrix, sizeof inverse);
        valid = invert_affine(inverse) && isfinite(matrix[3] + matrix[7] + matrix[11]);
    }
    if (valid) {
        memcpy(scene->to_original, matrix, sizeof scene->to_original);
        scene->has_to_original = true;
    } else {
        cli_warn("%s: \"%s\" is %.200s and is not read; make it a 4x4 matrix that can be inverted",
                 file->path, key, json_quote(value));
    }
}

/* As in nerfstudio, "applied_transform" is already in the points and "applied_scale" is not. */
static void read_points(transforms_file *file) {
    json_object *listed = json_member(file->root, "ply_file_path");
    if (!listed)
        return;
    char *path = json_name(listed) ? transforms_find_file(file, json_name(listed)) : NULL;
    if (path) {
        dataset_uses(file->set, ORIGIN_POINTS, path);
        ply_read_points(file->set, path, file->applied_scale);
    } else {
        cli_warn("%s: \"ply_file_path\" is %.200s, which is no file, so the store has no points",
                 file->path, json_quote(listed));
    }
    free(path);
}

void transforms_read_scene(transforms_file *file) {
    transforms_read_bounds(file);
    read_background(file);
    read_orientation(file);
    read_original_world(file);
    read_way_back(file, "worldtogt");
    read_way_back(file, "n2w");
    read_points(file);
}
