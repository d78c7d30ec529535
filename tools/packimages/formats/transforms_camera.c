/* A frame's pose, intrinsics, depth range and time. */
#include "transforms.h"

#include <math.h>

static const number_range radians = {0, M_PI, "an angle in radians, between 0 and pi"};
static const number_range degrees = {0, 180, "an angle in degrees, between 0 and 180"};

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

static void read_focal_length(key_scope keys) {
    if (!has_focal_length(keys.entry) && !has_focal_length(keys.top))
        frame_reject(keys.view, "there is no focal length; give \"fl_x\" or \"camera_angle_x\"");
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

static void read_size_and_center(const key_scope *keys) {
    calibration *stated = &keys->view->calibration;
    if (!key_lookup(keys, "w") != !key_lookup(keys, "h"))
        frame_reject(keys->view, "only one of \"w\" and \"h\" is given; give both or neither");
    for (int axis = 0; axis < 2; axis++) {
        stated->size_px[axis] = key_number(keys, axis_keys[axis].size, positive_number, NAN);
        stated->center_px[axis] = key_number(keys, axis_keys[axis].center, any_number, NAN);

        /* A principal point at the top level belongs to the size that is stated beside it. */
        double top_size = json_finite(json_member(keys->top, axis_keys[axis].size));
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
        read_focal_length(*keys);
}

static void read_depth_range_and_time(const key_scope *keys) {
    const transforms_dialect *dialect = keys->file->dialect;
    rf_image *image = &keys->view->image;
    bool stated = key_lookup(keys, "near") || key_lookup(keys, "far");
    image->near = key_number(keys, "near", any_number, stated ? 0 : dialect->near);
    image->far = key_number(keys, "far", any_number, stated ? 0 : dialect->far);
    if (image->near < 0)
        key_refuse(keys, "near", "0 or more");
    else if (image->far != 0 && image->far < image->near)
        key_refuse(keys, "far", "no less than \"near\"");
    image->has_time = key_lookup(keys, "time") != NULL;
    image->time = key_number(keys, "time", any_number, 0);
}

void transforms_read_camera(const key_scope *keys) {
    read_pose(keys->entry, keys->view);
    if (transforms_read_lens(keys))
        read_intrinsics(keys);
    read_depth_range_and_time(keys);
}
