/* A frame's pose, intrinsics, depth range and time. */
#include "transforms.h"

#include <math.h>

static const number_range radians = {0, M_PI, "an angle in radians, between 0 and pi"};
static const number_range degrees = {0, 180, "an angle in degrees, between 0 and 180"};

/* MatrixCity's rotations are a hundredth of what they should be, unless someone has mended them. */
static void restore_axes(double pose[16]) {
    if (hypot(hypot(pose[0], pose[4]), pose[8]) < 0.1)
        for (int i = 0; i < 12; i++)
            pose[i] *= i % 4 < 3 ? 100 : 1;
}

static void read_pose(const transforms_dialect *dialect, json_object *entry, frame *view) {
    const char *key = dialect->pose_key;
    json_object *matrix = json_member(entry, key);
    size_t row_count = json_length(matrix);
    if (row_count != 3 && row_count != 4) {
        frame_reject(view, "\"%s\" is %s; give 3 or 4 rows of 4 numbers", key,
                     matrix ? "not 3x4 or 4x4" : "missing");
        return;
    }
    double pose[16] = {0};
    for (size_t i = 0; i < row_count; i++) {
        json_object *row = json_object_array_get_idx(matrix, i);
        if (!json_finite_array(row, 4, pose + 4 * i))
            frame_reject(view, "\"%s\" has the row %.120s; give 4 finite numbers", key,
                         json_quote(row));
    }
    if (dialect->shrinks_axes)
        restore_axes(pose);
    set_pose(view, pose, dialect->axes, key);
}

static const struct {
    const char *size, *other_size, *center, *fov, *focal, *angle, *other_focal;
} axis_keys[2] = {
    {"w", "width", "cx", "x_fov", "fl_x", "camera_angle_x", "fx"},
    {"h", "height", "cy", "y_fov", "fl_y", "camera_angle_y", "fy"},
};

static const char *const matrix_keys[] = {"intrinsic_matrix", "intrinsics",        "K",
                                          "camera_matrix",    "camera_intrinsics", NULL};

static bool has_focal_length(json_object *object) {
    for (int axis = 0; axis < 2; axis++)
        if (json_member(object, axis_keys[axis].fov) ||
            json_member(object, axis_keys[axis].focal) ||
            json_member(object, axis_keys[axis].angle))
            return true;
    return false;
}

static void read_focal_length(key_scope keys) {
    /* In instant-ngp a frame's focal length replaces the top level's on both axes. */
    if (!keys.file->dialect->top_level_wins && has_focal_length(keys.entry))
        keys.top = NULL;

    calibration *stated = &keys.view->calibration;
    for (int axis = 0; axis < 2; axis++) {
        if (key_lookup(&keys, axis_keys[axis].fov))
            stated->view_angle[axis] =
                key_number(&keys, axis_keys[axis].fov, degrees, NAN) * M_PI / 180;
        else if (key_lookup(&keys, axis_keys[axis].focal))
            stated->focal_px[axis] = key_number(&keys, axis_keys[axis].focal, positive_number, NAN);
        else
            stated->view_angle[axis] = key_number(&keys, axis_keys[axis].angle, radians, NAN);
    }
}

/* 3x3, 3x4 or 4x4, or a 3x3 as a flat list of nine numbers. */
static bool read_matrix(json_object *value, double k[9]) {
    const size_t rows = json_length(value);
    const size_t columns = rows ? json_length(json_object_array_get_idx(value, 0)) : 0;
    double all[16];
    if (rows < 3 || rows > 4 || columns < 3 || columns > 4)
        return json_finite_array(value, 9, k);
    const bool finite = json_finite_matrix(value, rows, columns, all);
    for (size_t i = 0; finite && i < 9; i++)
        k[i] = all[i / 3 * columns + i % 3];
    return finite;
}

/* Whether a focal length and a principal point, which may be NaN, agree with `stated`. */
static bool agrees(const calibration *stated, int axis, double focal, double center) {
    double size = stated->size_px[axis], own_center = stated->center_px[axis];
    own_center = isnan(own_center) ? size / 2 : own_center;
    size = isnan(size) ? 2 * (isnan(own_center) ? center : own_center) : size;
    const double own_focal = isnan(stated->focal_px[axis])
                                 ? size / (2 * tan(stated->view_angle[axis] / 2))
                                 : stated->focal_px[axis];
    return fabs(focal / own_focal - 1) < 1e-3 && !(fabs(center - own_center) > 0.5);
}

/* Given "fl_x" or its kin, trainers ignore "fx" and any camera matrix, and so does this reader. */
static void warn_if_others_differ(const key_scope *keys, const char *matrix_key) {
    const calibration *stated = &keys->view->calibration;
    const int axis = isnan(stated->focal_px[0]) && isnan(stated->view_angle[0]);
    const char *key = axis_keys[axis].other_focal;
    json_object *focal = key_lookup(keys, key);
    double k[9];
    if (!focal || agrees(stated, axis, json_finite(focal), NAN)) {
        key = matrix_key;
        if (!key || (read_matrix(key_lookup(keys, key), k) &&
                     agrees(stated, axis, axis ? k[4] : k[0], axis ? k[5] : k[2]) &&
                     !(fabs(k[5] - stated->center_px[1]) > 0.5)))
            return;
    }
    if (keys->view->state == FRAME_GOOD && transforms_first_warning(keys->file, WARNING_INTRINSICS))
        cli_warn("%s: \"%s\" is not read, and may differ from the \"fl_x\", \"x_fov\" or "
                 "\"camera_angle_x\" that is; remove the wrong one",
                 keys->file->path, key);
}

static void read_projection(const key_scope *keys) {
    const char *matrix_key = key_first(keys, matrix_keys);
    const bool has_usual_keys = has_focal_length(keys->entry) || has_focal_length(keys->top);
    double k[9];
    if (matrix_key && (!has_usual_keys || keys->file->dialect->matrix_wins)) {
        if (read_matrix(key_lookup(keys, matrix_key), k))
            set_camera_matrix(keys->view, k, matrix_key);
        else
            key_refuse(keys, matrix_key, "a 3x3 or 4x4 camera matrix");
    } else if (has_usual_keys) {
        read_focal_length(*keys);
        warn_if_others_differ(keys, matrix_key);
    } else if (key_lookup(keys, "fx") || key_lookup(keys, "fy")) {
        for (int axis = 0; axis < 2; axis++)
            keys->view->calibration.focal_px[axis] =
                key_number(keys, axis_keys[axis].other_focal, positive_number, NAN);
    } else {
        frame_reject(keys->view, "there is no focal length; give \"fl_x\" or \"camera_angle_x\"");
    }
}

static void read_size_and_center(const key_scope *keys) {
    calibration *stated = &keys->view->calibration;
    if (!key_lookup(keys, "w") != !key_lookup(keys, "h"))
        frame_reject(keys->view, "only one of \"w\" and \"h\" is given; give both or neither");
    const bool spelled_out = !key_lookup(keys, "w") && json_finite(key_lookup(keys, "width")) > 0 &&
                             json_finite(key_lookup(keys, "height")) > 0;
    for (int axis = 0; axis < 2; axis++) {
        const char *size_key = spelled_out ? axis_keys[axis].other_size : axis_keys[axis].size;
        stated->size_px[axis] = key_number(keys, size_key, positive_number, NAN);
        stated->center_px[axis] = key_number(keys, axis_keys[axis].center, any_number, NAN);

        /* A principal point at the top level belongs to the size that is stated beside it. */
        double top_size = json_finite(json_member(keys->top, size_key));
        if (top_size > 0 && !json_member(keys->entry, axis_keys[axis].center))
            stated->center_px[axis] *= stated->size_px[axis] / top_size;
    }
}

/* Neuralangelo's converters call it "sk_x". */
static void read_skew(const key_scope *keys) {
    keys->view->calibration.skew_px =
        key_number(keys, key_lookup(keys, "skew") ? "skew" : "sk_x", any_number, 0);
}

/* A panorama that spans the whole sphere, whatever its size: these are the angles at which a
 * pinhole's focal lengths are width / 2 pi and height / pi. */
static void span_the_sphere(calibration *stated) {
    stated->view_angle[0] = 2 * atan(M_PI);
    stated->view_angle[1] = 2 * atan(M_PI / 2);
}

/* nerfstudio counts a panorama's pixels per half turn, not per radian. */
static void read_panorama(const key_scope *keys) {
    calibration *stated = &keys->view->calibration;
    stated->focal_px[0] = key_number(keys, "fl_x", positive_number, NAN) / M_PI;
    stated->focal_px[1] = key_number(keys, "fl_y", positive_number, NAN) / M_PI;
    stated->skew_px /= M_PI;
    if (isnan(stated->focal_px[0]) && isnan(stated->focal_px[1]))
        span_the_sphere(stated);
}

static void read_intrinsics(const key_scope *keys) {
    /* instant-ngp wants a focal length beside "latlong", but uses no intrinsics. */
    if (key_is_in_use(key_lookup(keys, "latlong"))) {
        span_the_sphere(&keys->view->calibration);
        return;
    }
    read_size_and_center(keys);
    read_skew(keys);
    if (keys->view->image.camera.lens == RF_LENS_EQUIRECTANGULAR)
        read_panorama(keys);
    else
        read_projection(keys);
}

static void read_depth_range(const key_scope *keys) {
    const transforms_dialect *dialect = keys->file->dialect;
    rf_image *image = &keys->view->image;
    bool stated = key_lookup(keys, "near") || key_lookup(keys, "far");
    image->near = key_number(keys, "near", any_number, stated ? 0 : dialect->near);
    image->far = key_number(keys, "far", any_number, stated ? 0 : dialect->far);
    keys->view->has_default_range = !stated && image->far > 0;
    if (image->near < 0)
        key_refuse(keys, "near", "0 or more");
    else if (image->far != 0 && image->far < image->near)
        key_refuse(keys, "far", "no less than \"near\"");
}

void transforms_read_camera(const key_scope *keys) {
    read_pose(keys->file->dialect, keys->entry, keys->view);
    if (transforms_read_lens(keys))
        read_intrinsics(keys);

    key_scope range = *keys;
    json_object *scene_box = json_member(keys->top, "scene_box"); /* sdfstudio's */
    if (json_member(scene_box, "near") || json_member(scene_box, "far"))
        range.top = scene_box;
    read_depth_range(&range);
    keys->view->image.has_time = key_lookup(keys, "time") != NULL;
    keys->view->image.time = key_number(keys, "time", any_number, 0);
}
