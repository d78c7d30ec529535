#include "transforms.h"

#include <math.h>
#include <strings.h>

/* Where one frame's keys are looked up. */
typedef struct scope {
    transforms_file *file;
    frame *view;
    json_object *entry; /* the frame's own keys, or NULL to disregard them */
    json_object *top;   /* the top level's, likewise */
} scope;

static void warn_of_conflict(transforms_file *file, const char *key) {
    if (!file->warned_of_conflict)
        cli_warn("%s: \"%s\" differs between the top level and a frame; as in nerfstudio, the top "
                 "level wins",
                 file->path, key);
    file->warned_of_conflict = true;
}

static bool same_value(json_object *a, json_object *b) {
    return json_object_equal(a, b) || json_finite(a) == json_finite(b);
}

static json_object *lookup(const scope *keys, const char *key) {
    json_object *own = json_member(keys->entry, key);
    json_object *top = json_member(keys->top, key);
    if (!own || !top || !keys->file->dialect->top_level_wins)
        return own ? own : top;
    if (!same_value(own, top))
        warn_of_conflict(keys->file, key);
    return top;
}

/* A bad value at the top level is one problem of the file, not one of every frame. */
static void refuse_value(const scope *keys, const char *key, const char *wanted) {
    json_object *value = lookup(keys, key);
    if (value != json_member(keys->top, key)) {
        frame_reject(keys->view, "\"%s\" is %.80s; make it %s", key, json_quote(value), wanted);
        return;
    }
    dataset_fail(keys->file->set, "%s: \"%s\" is %.80s; make it %s", keys->file->path, key,
                 json_quote(value), wanted);
    if (keys->view->state == FRAME_GOOD)
        keys->view->state = FRAME_LEFT_OUT;
}

/* The open interval in which a number must lie. */
typedef struct range {
    double low, high;
    const char *description;
} range;

static const range any_number = {-INFINITY, INFINITY, "a finite number"};
static const range positive = {0, INFINITY, "a number above 0"};
static const range radians = {0, M_PI, "an angle in radians, between 0 and pi"};
static const range degrees = {0, 180, "an angle in degrees, between 0 and 180"};

static double number(const scope *keys, const char *key, range allowed, double if_absent) {
    json_object *value = lookup(keys, key);
    if (!value)
        return if_absent;
    double result = json_finite(value);
    if (result > allowed.low && result < allowed.high)
        return result;
    refuse_value(keys, key, allowed.description);
    return if_absent;
}

static void read_pose(json_object *entry, frame *view) {
    json_object *matrix = json_member(entry, "transform_matrix");
    size_t row_count = json_length(matrix);
    if (row_count != 3 && row_count != 4) {
        frame_reject(view, "\"transform_matrix\" is %s; give 3 or 4 rows of 4 numbers",
                     matrix ? "not 3x4 or 4x4" : "missing");
        return;
    }
    double rows[4][4] = {[3] = {0, 0, 0, 1}};
    for (size_t i = 0; i < row_count; i++) {
        json_object *row = json_object_array_get_idx(matrix, i);
        if (!json_finite_array(row, 4, rows[i]))
            frame_reject(view, "\"transform_matrix\" has the row %.120s; give 4 finite numbers",
                         json_quote(row));
    }
    /* The corner is not checked: converters leave anything there, and no reader looks at it. */
    if (fabs(rows[3][0]) + fabs(rows[3][1]) + fabs(rows[3][2]) > 1e-4)
        frame_reject(view, "the last row of \"transform_matrix\" is not 0 0 0 1; if it holds the "
                           "position, transpose the matrix");

    /* From OpenGL's axes, where y is up and z is backward. Adding 0 turns -0 into 0. */
    static const double flip[4] = {1, -1, -1, 1};
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            view->image.camera.camera_to_world[row][column] = flip[column] * rows[row][column] + 0;
}

static const struct {
    const char *size, *center, *fov, *focal, *angle;
} axis_keys[2] = {
    {"w", "cx", "x_fov", "fl_x", "camera_angle_x"},
    {"h", "cy", "y_fov", "fl_y", "camera_angle_y"},
};

static bool has_focal_length(json_object *object) {
    for (int axis = 0; axis < 2; axis++)
        if (json_member(object, axis_keys[axis].fov) ||
            json_member(object, axis_keys[axis].focal) ||
            json_member(object, axis_keys[axis].angle))
            return true;
    return false;
}

static void read_focal_length(scope keys) {
    if (!has_focal_length(keys.entry) && !has_focal_length(keys.top))
        frame_reject(keys.view, "there is no focal length; give \"fl_x\" or \"camera_angle_x\"");
    /* In instant-ngp a frame's focal length replaces the top level's on both axes. */
    if (!keys.file->dialect->top_level_wins && has_focal_length(keys.entry))
        keys.top = NULL;

    calibration *stated = &keys.view->calibration;
    for (int axis = 0; axis < 2; axis++) {
        if (lookup(&keys, axis_keys[axis].fov))
            stated->view_angle[axis] =
                number(&keys, axis_keys[axis].fov, degrees, NAN) * M_PI / 180;
        else if (lookup(&keys, axis_keys[axis].focal))
            stated->focal_px[axis] = number(&keys, axis_keys[axis].focal, positive, NAN);
        else
            stated->view_angle[axis] = number(&keys, axis_keys[axis].angle, radians, NAN);
    }
}

static void read_size_and_center(const scope *keys) {
    calibration *stated = &keys->view->calibration;
    if (!lookup(keys, "w") != !lookup(keys, "h"))
        frame_reject(keys->view, "only one of \"w\" and \"h\" is given; give both or neither");
    for (int axis = 0; axis < 2; axis++) {
        stated->size_px[axis] = number(keys, axis_keys[axis].size, positive, NAN);
        stated->center_px[axis] = number(keys, axis_keys[axis].center, any_number, NAN);

        /* A principal point at the top level belongs to the size that is stated beside it. */
        double top_size = json_finite(json_member(keys->top, axis_keys[axis].size));
        if (top_size > 0 && !json_member(keys->entry, axis_keys[axis].center))
            stated->center_px[axis] *= stated->size_px[axis] / top_size;
    }
}

static bool is_perspective(const char *model) {
    static const char *const models[] = {"SIMPLE_PINHOLE", "PINHOLE", "SIMPLE_RADIAL",
                                         "RADIAL",         "OPENCV",  "FULL_OPENCV"};
    for (size_t i = 0; i < CLI_COUNT(models); i++)
        if (strcasecmp(model, models[i]) == 0)
            return true;
    return false;
}

typedef struct coefficients {
    double k1, k2, k3, k4, k5, k6, p1, p2;
} coefficients;

static coefficients read_coefficients(const scope *keys) {
    json_object *list = lookup(keys, "distortion_params");
    double d[6] = {0};
    if (list && !json_finite_array(list, CLI_COUNT(d), d))
        refuse_value(keys, "distortion_params", "the 6 numbers k1, k2, k3, k4, p1, p2");
    if (list)
        return (coefficients){
            .k1 = d[0], .k2 = d[1], .k3 = d[2], .k4 = d[3], .p1 = d[4], .p2 = d[5]};

    coefficients c;
    c.k1 = number(keys, "k1", any_number, 0);
    c.k2 = number(keys, "k2", any_number, 0);
    c.k3 = number(keys, "k3", any_number, 0);
    c.k4 = number(keys, "k4", any_number, 0);
    c.k5 = number(keys, "k5", any_number, 0);
    c.k6 = number(keys, "k6", any_number, 0);
    c.p1 = number(keys, "p1", any_number, 0);
    c.p2 = number(keys, "p2", any_number, 0);
    return c;
}

/* In nerfstudio, distortion at the top level replaces all of a frame's, not just the same keys. */
static scope distortion_scope(scope keys) {
    static const char *const terms[] = {"k1", "k2", "k3", "p1", "p2", "distortion_params"};
    bool replaced = false;
    for (size_t i = 0; keys.file->dialect->top_level_wins && i < CLI_COUNT(terms); i++)
        replaced |= json_member(keys.top, terms[i]) != NULL;
    if (!replaced)
        return keys;
    for (size_t i = 0; i < CLI_COUNT(terms); i++) {
        json_object *own = json_member(keys.entry, terms[i]);
        if (own && !same_value(own, json_member(keys.top, terms[i])))
            warn_of_conflict(keys.file, terms[i]);
    }
    keys.entry = NULL;
    return keys;
}

static void read_lens(const scope *keys) {
    /* nerfstudio's converter writes a model for each frame when a capture has several. */
    json_object *named = json_member(keys->entry, "camera_model");
    named = named ? named : json_member(keys->top, "camera_model");
    const char *model = named ? json_name(named) : "OPENCV";
    if (!model || !is_perspective(model)) {
        dataset_fail(keys->file->set,
                     "%s: the \"camera_model\" %.40s is not supported; undistort the images to "
                     "PINHOLE or OPENCV",
                     keys->file->path, json_quote(named));
        return;
    }
    const scope terms = distortion_scope(*keys);
    coefficients c = read_coefficients(&terms);
    bool k4_divides = strcasecmp(model, "FULL_OPENCV") == 0;
    if (!k4_divides && (c.k5 != 0 || c.k6 != 0))
        refuse_value(&terms, c.k5 != 0 ? "k5" : "k6", "0, or set \"camera_model\" to FULL_OPENCV");

    rf_camera *camera = &keys->view->image.camera;
    if (!k4_divides && c.k4 != 0)
        set_lens(camera, RF_LENS_POLYNOMIAL, (double[]){c.k1, c.k2, c.k3, c.k4, c.p1, c.p2}, 6);
    else
        set_lens(camera, RF_LENS_OPENCV, (double[]){c.k1, c.k2, c.p1, c.p2, c.k3, c.k4, c.k5, c.k6},
                 8);
}

static void read_depth_range_and_time(const scope *keys) {
    const transforms_dialect *dialect = keys->file->dialect;
    rf_image *image = &keys->view->image;
    bool stated = lookup(keys, "near") || lookup(keys, "far");
    image->near = number(keys, "near", any_number, stated ? 0 : dialect->near);
    image->far = number(keys, "far", any_number, stated ? 0 : dialect->far);
    if (image->near < 0)
        refuse_value(keys, "near", "0 or more");
    else if (image->far != 0 && image->far < image->near)
        refuse_value(keys, "far", "no less than \"near\"");
    image->has_time = lookup(keys, "time") != NULL;
    image->time = number(keys, "time", any_number, 0);
}

void transforms_read_camera(transforms_file *file, json_object *entry, frame *view) {
    const scope keys = {.file = file, .view = view, .entry = entry, .top = file->root};
    read_pose(entry, view);
    read_focal_length(keys);
    read_size_and_center(&keys);
    read_lens(&keys);
    read_depth_range_and_time(&keys);
}
