#include "numbers.h"

#include "alloc.h"
#include "compare.h"

#include <math.h>
#include <stdlib.h>

static const double DEGREE = M_PI / 180;

/* ---- Lenses --------------------------------------------------------------------------------- */

static bool has_flat_projection(const rf_camera *camera) {
    return camera->lens == RF_LENS_PINHOLE || camera->lens == RF_LENS_OPENCV ||
           camera->lens == RF_LENS_POLYNOMIAL;
}

static double view_angle(const rf_camera *camera) {
    const double across = camera->width / (2 * fabs(camera->fx));
    return has_flat_projection(camera) ? 2 * atan(across) : 2 * across;
}

/* The widest flat lenses see about 130 degrees, and the widest fisheyes 280. */
static bool is_too_wide(const dataset *set, const frame *view) {
    (void)set;
    const rf_camera *camera = &view->image.camera;
    return !isnan(view->calibration.focal_px[0]) && camera->lens != RF_LENS_EQUIRECTANGULAR &&
           view_angle(camera) > (has_flat_projection(camera) ? 150 : 720) * DEGREE;
}

/* An angle that was given in radians but read as degrees comes to less than pi degrees. */
static bool is_too_narrow(const dataset *set, const frame *view) {
    (void)set;
    return isnan(view->calibration.focal_px[0]) && view->calibration.view_angle[0] < M_PI * DEGREE;
}

static bool has_oblong_pixels(const dataset *set, const frame *view) {
    const rf_camera *camera = &view->image.camera;
    const double ratio = fabs(camera->fx / camera->fy);
    return !set->options->resize.height && camera->lens != RF_LENS_EQUIRECTANGULAR &&
           camera->width > 1 && camera->height > 1 && (ratio > 2.5 || ratio < 1 / 2.5);
}

/* A principal point that is given as a fraction of the size, or as an offset from the middle, lands
 * in the first pixel or outside the image. */
static bool has_stray_center(const dataset *set, const frame *view) {
    const double *center = view->calibration.center_px;
    const rf_camera *camera = &view->image.camera;
    const bool is_in_corner = center[0] <= 1 && center[1] <= 1 && view->header.width > 4;
    (void)set;
    return camera->lens != RF_LENS_EQUIRECTANGULAR &&
           (is_in_corner || camera->cx < 0 || camera->cy < 0 || camera->cx > camera->width + 1 ||
            camera->cy > camera->height + 1);
}

static void warn_of_lenses(const dataset *set, size_t good) {
    const tally wide = count_frames(set, is_too_wide);
    if (wide.first)
        cli_warn(
            "%zu of %zu cameras see too much, as the focal length of %s is %g, which gives "
            "%.0f degrees; give it in pixels, not in millimetres or as a fraction of the width",
            wide.count, good, wide.first->name, wide.first->calibration.focal_px[0],
            view_angle(&wide.first->image.camera) / DEGREE);
    const tally narrow = count_frames(set, is_too_narrow);
    if (narrow.first)
        cli_warn("%zu of %zu cameras see very little, as the angle of view of %s is %g degrees; "
                 "check whether it is given in radians where degrees are due",
                 narrow.count, good, narrow.first->name,
                 narrow.first->calibration.view_angle[0] / DEGREE);
    const tally oblong = count_frames(set, has_oblong_pixels);
    if (oblong.first)
        cli_warn("the two focal lengths are far apart in %zu of %zu cameras, as %s has %g and %g; "
                 "check that both are in pixels",
                 oblong.count, good, oblong.first->name, oblong.first->image.camera.fx,
                 oblong.first->image.camera.fy);
    const tally stray = count_frames(set, has_stray_center);
    if (stray.first)
        cli_warn("the principal point is in the corner or outside of %zu of %zu images, as %s has "
                 "(%g, %g); unless they are crops, give it in pixels from the top left corner",
                 stray.count, good, stray.first->name, stray.first->calibration.center_px[0],
                 stray.first->calibration.center_px[1]);
}

/* ---- Poses ---------------------------------------------------------------------------------- */

static double distance_from(const frame *view, const double point[3]) {
    const double(*pose)[4] = view->image.camera.camera_to_world;
    return hypot(hypot(pose[0][3] - point[0], pose[1][3] - point[1]), pose[2][3] - point[2]);
}

/* Where the cameras are, by medians and percentiles, which a few outliers do not move. */
typedef struct camera_spread {
    double middle[3];
    double radius; /* nine in ten are this near to the middle */
    const frame *farthest;
} camera_spread;

static camera_spread measure_spread(const dataset *set, size_t good) {
    camera_spread spread = {.farthest = set->frames};
    double *values = allocate(good, sizeof *values);
    for (int axis = 0; axis < 3; axis++) {
        for (size_t i = 0, count = 0; i < set->frame_count; i++)
            if (set->frames[i].state == FRAME_GOOD)
                values[count++] = set->frames[i].image.camera.camera_to_world[axis][3];
        qsort(values, good, sizeof *values, compare_doubles);
        spread.middle[axis] = values[good / 2];
    }
    double greatest = -1;
    for (size_t i = 0, count = 0; i < set->frame_count; i++) {
        if (set->frames[i].state != FRAME_GOOD)
            continue;
        const double distance = values[count++] = distance_from(&set->frames[i], spread.middle);
        spread.farthest = distance > greatest ? &set->frames[i] : spread.farthest;
        greatest = fmax(greatest, distance);
    }
    qsort(values, good, sizeof *values, compare_doubles);
    spread.radius = values[(good - 1) * 9 / 10];
    free(values);
    return spread;
}

static void warn_of_precision(const camera_spread *spread) {
    const double *middle = spread->middle;
    const double largest = fmax(fmax(fabs(middle[0]), fabs(middle[1])), fabs(middle[2]));
    if (largest > 1e4 && largest > 100 * spread->radius)
        cli_warn("the cameras are around (%.9g, %.9g, %.9g), as in map coordinates, where the "
                 "precision of a ray's origin, a float, is only %g; give streams a world transform "
                 "that moves them to 0, such as the store's normalizing_transform",
                 middle[0], middle[1], middle[2], ldexp(1, ilogb(largest) - 23));
}

static void warn_of_distant_bounds(const rf_scene *scene, const camera_spread *spread) {
    double size = 0, distance = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double low = scene->bounds_min[axis], high = scene->bounds_max[axis];
        size = hypot(size, high - low);
        distance = hypot(distance, (low + high) / 2 - spread->middle[axis]);
    }
    if (scene->has_bounds && size > 0 && fmax(distance, spread->radius) > 20 * size)
        cli_warn("the scene's bounds are %g across, but the cameras are up to %g from them; check "
                 "that both are in one unit and one world",
                 size, fmax(distance, spread->radius));
}

static bool share_one_pose(const dataset *set, const frame *example) {
    for (size_t i = 0; i < set->frame_count; i++)
        if (set->frames[i].state == FRAME_GOOD &&
            (set->frames[i].image.has_time ||
             !same_pose(&set->frames[i].image.camera, &example->image.camera)))
            return false;
    return true;
}

static void warn_of_poses(const dataset *set, size_t good) {
    const camera_spread spread = measure_spread(set, good);
    warn_of_precision(&spread);
    warn_of_distant_bounds(&set->scene, &spread);
    const double farthest = distance_from(spread.farthest, spread.middle);
    if (good >= 10 && spread.radius > 0 && farthest > 100 * spread.radius)
        cli_warn("the camera of %s is %g from the others, most of which are within %g; if it was "
                 "registered wrongly, remove it",
                 spread.farthest->name, farthest, spread.radius);
    if (good > 2 && share_one_pose(set, spread.farthest))
        cli_warn("all %zu cameras have the same pose, at (%g, %g, %g); check that the poses were "
                 "exported",
                 good, spread.middle[0], spread.middle[1], spread.middle[2]);
}

/* ---- Depth ---------------------------------------------------------------------------------- */

static bool has_default_range(const dataset *set, const frame *view) {
    (void)set;
    return view->has_default_range;
}

/* The default is for a subject at the origin. */
static bool default_range_misses(const dataset *set, const frame *view) {
    const double distance = distance_from(view, (const double[3]){0});
    return has_default_range(set, view) &&
           (distance < view->image.near || distance > view->image.far);
}

static void check_default_range(dataset *set) {
    const tally missed = count_frames(set, default_range_misses);
    if (!missed.first || 2 * missed.count <= count_frames(set, has_default_range).count)
        return;
    dataset_note(set, "range",
                 "none: the dataset gives no near and far, and NeRF's %g and %g do "
                 "not fit a camera %.3g from the origin",
                 missed.first->image.near, missed.first->image.far,
                 distance_from(missed.first, (const double[3]){0}));
    for (size_t i = 0; i < set->frame_count; i++)
        if (set->frames[i].has_default_range)
            set->frames[i].image.near = set->frames[i].image.far = 0;
    set->has_subject = set->has_subject && set->scene.has_bounds;
}

static bool has_depth_without_unit(const dataset *set, const frame *view) {
    return set->options->depths && set->options->depth_scale == 0 &&
           view->image.depth_type == RF_DEPTH_U16 && view->image.depth_scale == 1;
}

void check_numbers(dataset *set) {
    const size_t good = dataset_count(set, FRAME_GOOD);
    warn_of_lenses(set, good);
    warn_of_poses(set, good);
    check_default_range(set);
    const tally unitless = count_frames(set, has_depth_without_unit);
    if (unitless.first)
        cli_warn("%s holds whole numbers, and 1 is taken as one unit of the scene; for "
                 "millimetres in a scene of metres, add --depth-scale 0.001",
                 unitless.first->companions[COMPANION_DEPTH].path);
}
