#include "nsvf.h"

#include "files/finder.h"
#include "text_file.h"
#include "world.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_NUMBERS = 32 };

typedef struct table {
    text_file text;
    double numbers[MAX_NUMBERS];
    size_t count;
    size_t row_lengths[MAX_NUMBERS];
    size_t row_count;
} table;

/* The caller closes `text`. */
static table read_table(dataset *set, frame *view, const char *path) {
    table t = {.text = text_open_for(set, view, path)};
    while (text_next_line(&t.text)) {
        const size_t row_start = t.count;
        while (*t.text.rest) {
            const double number = text_number(&t.text, "a value");
            if (!isfinite(number))
                text_fail(&t.text, "a value is %g; write a finite number", number);
            else if (t.count == MAX_NUMBERS)
                text_fail(&t.text, "there are too many numbers; keep at most one matrix in a file");
            else
                t.numbers[t.count++] = number;
        }
        if (t.count > row_start)
            t.row_lengths[t.row_count++] = t.count - row_start;
    }
    return t;
}

/* A first or last row of two numbers is no part of a matrix. Leaves `pair` alone if there is none.
 */
static void remove_pair(table *t, double pair[2]) {
    if (t->row_count > 1 && t->row_lengths[t->row_count - 1] == 2) {
        t->row_count--;
        t->count -= 2;
        memcpy(pair, t->numbers + t->count, 2 * sizeof *pair);
    }
    if (t->row_count > 1 && t->row_lengths[0] == 2) {
        t->row_count--;
        t->count -= 2;
        memcpy(pair, t->numbers, 2 * sizeof *pair);
        memmove(t->numbers, t->numbers + 2, t->count * sizeof *t->numbers);
        memmove(t->row_lengths, t->row_lengths + 1, t->row_count * sizeof *t->row_lengths);
    }
}

/* Row by row, on one line, or with a number on each line. */
static bool is_matrix(const table *t, size_t rows, size_t columns) {
    bool regular = true;
    for (size_t i = 0; i < t->row_count; i++)
        regular &= t->row_lengths[i] == columns;
    return t->count == rows * columns && (regular || t->row_count == 1 || t->row_count == t->count);
}

/* NSVF ignores the file's row of two numbers, so it may be stale or in either order. It counts as
 * the calibrated size only if the principal point is near its middle. */
static void adopt_size(calibration *stated, const double pair[2]) {
    double least_error = 0.1;
    for (int first = 0; first < 2; first++) {
        const double width = pair[first], height = pair[1 - first];
        const double error =
            hypot(stated->center_px[0] / width - 0.5, stated->center_px[1] / height - 0.5);
        if (error < least_error) {
            least_error = error;
            stated->size_px[0] = width;
            stated->size_px[1] = height;
        }
    }
}

static void take_camera_matrix(table *t, size_t columns, calibration *stated) {
    const double *x = t->numbers, *y = x + columns, *z = y + columns;
    const bool shifted = columns == 4 && (x[3] != 0 || y[3] != 0 || z[3] != 0);
    if (y[0] != 0 || z[0] != 0 || z[1] != 0 || z[2] != 1 || shifted)
        text_fail(&t->text, "this is no camera matrix; write the rows \"fx 0 cx\", \"0 fy cy\" and "
                            "\"0 0 1\"");
    stated->focal_px[0] = x[0];
    stated->focal_px[1] = y[1];
    stated->center_px[0] = x[2];
    stated->center_px[1] = y[2];
    stated->skew_px = x[1];
}

/* Neither "fx 0 cx 0", from a damaged matrix, nor a lone "fx fy cx cy" may pass for "f cx cy 0". */
static bool starts_with_short_form(const table *t) {
    return t->row_lengths[0] == 4 && fabs(t->numbers[1]) >= 1 &&
           (t->numbers[3] == 0 || t->row_count > 1) &&
           (t->row_count == 1 || t->row_lengths[1] != 4);
}

bool nsvf_read_intrinsics(dataset *set, frame *view, const char *path, calibration *stated) {
    table t = read_table(set, view, path);
    double size[2] = {NAN, NAN};
    remove_pair(&t, size);
    if (is_matrix(&t, 3, 3)) {
        take_camera_matrix(&t, 3, stated);
    } else if (is_matrix(&t, 4, 4) || is_matrix(&t, 3, 4)) {
        take_camera_matrix(&t, 4, stated);
    } else if (starts_with_short_form(&t)) {
        stated->focal_px[0] = stated->focal_px[1] = t.numbers[0];
        stated->center_px[0] = t.numbers[1];
        stated->center_px[1] = t.numbers[2];
    } else {
        text_fail(&t.text, "these are no intrinsics; write a 3x3 or 4x4 camera matrix, or a first "
                           "line of \"f cx cy 0\"");
    }
    const double focal = fmin(stated->focal_px[0], stated->focal_px[1]);
    if (!(focal > 0))
        text_fail(&t.text, "the focal length is %g; make it a number above 0", focal);
    adopt_size(stated, size);
    return text_close(&t.text);
}

void nsvf_read_pose(dataset *set, frame *view, const char *path, bool world_to_camera) {
    table t = read_table(set, view, path);
    double unused[2];
    remove_pair(&t, unused);
    const double *last = t.numbers + 12;
    if (!is_matrix(&t, 4, 4) && !is_matrix(&t, 3, 4))
        text_fail(&t.text, "this is no pose; write 3 or 4 rows of 4 numbers");
    else if (t.count == 16 && fabs(last[0]) + fabs(last[1]) + fabs(last[2]) > 1e-4)
        text_fail(&t.text, "the last row is not 0 0 0 1; if it holds the position, transpose the "
                           "matrix");

    /* Checked now, so that a bad pose is not inverted and has no say in near and far. */
    rf_camera probe = {.width = 1, .height = 1, .fx = 1, .fy = 1};
    memcpy(probe.camera_to_world, t.numbers, sizeof probe.camera_to_world);
    if (rf_camera_check(&probe) != RF_OK)
        text_fail(&t.text, "%s", rf_last_error());
    if (!text_close(&t.text))
        return;
    if (world_to_camera)
        (void)invert_affine(probe.camera_to_world);
    memcpy(view->image.camera.camera_to_world, probe.camera_to_world, sizeof probe.camera_to_world);
}

typedef struct scene_file {
    const char *name;
    size_t count; /* of the numbers that are used */
    bool (*is_valid)(const table *t);
    const char *remedy;
} scene_file;

static bool is_box(const table *t) {
    const double *low = t->numbers, *high = low + 3;
    return (t->count == 6 || t->count == 7) && low[0] < high[0] && low[1] < high[1] &&
           low[2] < high[2];
}

static bool is_range(const table *t) {
    return t->count == 2 && t->numbers[0] >= 0 && t->numbers[0] < t->numbers[1];
}

static bool is_color(const table *t) {
    bool valid = t->count == 3;
    for (size_t i = 0; i < t->count; i++)
        valid &= t->numbers[i] >= 0 && t->numbers[i] <= 1;
    return valid;
}

static const scene_file box_file = {"bbox.txt", 6, is_box,
                                    "the least x, y and z, then the greatest, then the voxel size"};
static const scene_file range_file = {"near_and_far.txt", 2, is_range,
                                      "two numbers: near, from 0, and a greater far"};
static const scene_file color_file = {"background_color.txt", 3, is_color,
                                      "red, green and blue, each from 0 to 1"};

/* False, with `numbers` left alone, if the file is absent or bad. */
static bool read_scene_file(dataset *set, const char *root, const scene_file *file,
                            double *numbers) {
    char *path = find_file(root, file->name);
    if (!path)
        return false;
    table t = read_table(set, NULL, path);
    if (!file->is_valid(&t))
        text_fail(&t.text, "the numbers do not fit; write %s", file->remedy);
    const bool valid = text_close(&t.text);
    if (valid)
        memcpy(numbers, t.numbers, file->count * sizeof *numbers);
    free(path);
    return valid;
}

/* The least and the greatest distance from any camera to the box, as KiloNeRF takes them. */
static void measure_range(const dataset *set, double range[2]) {
    range[0] = INFINITY;
    for (size_t i = 0; i < set->frame_count; i++) {
        if (set->frames[i].state != FRAME_GOOD)
            continue;
        double least = 0, greatest = 0;
        for (int axis = 0; axis < 3; axis++) {
            const double position = set->frames[i].image.camera.camera_to_world[axis][3];
            const double below = set->scene.bounds_min[axis] - position;
            const double above = position - set->scene.bounds_max[axis];
            least = hypot(least, fmax(0, fmax(below, above)));
            greatest = hypot(greatest, fmin(below, above));
        }
        range[0] = fmin(range[0], least);
        range[1] = fmax(range[1], greatest);
    }
}

void nsvf_read_scene(dataset *set, const char *root) {
    rf_scene *scene = &set->scene;
    double box[6] = {0};
    set->has_subject = read_scene_file(set, root, &box_file, box);
    scene->has_bounds = set->has_subject;
    scene->has_background = true;
    for (int axis = 0; axis < 3; axis++) {
        scene->bounds_min[axis] = box[axis];
        scene->bounds_max[axis] = box[3 + axis];
        set->subject[axis] = (box[axis] + box[3 + axis]) / 2;
        scene->background[axis] = 1;
    }
    read_scene_file(set, root, &color_file, scene->background);

    double range[2] = {0};
    if (!read_scene_file(set, root, &range_file, range) && scene->has_bounds)
        measure_range(set, range);
    for (size_t i = 0; i < set->frame_count; i++) {
        set->frames[i].image.near = range[0];
        set->frames[i].image.far = range[1];
    }
}
