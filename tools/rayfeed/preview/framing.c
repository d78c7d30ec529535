#include "framing.h"

#include "alloc.h"
#include "compare.h"
#include "store_access.h"

#include <stdlib.h>

enum { MAX_POINTS = 200000 };

/* Outliers are shown if they enlarge the box around most cameras, or most points, by no more than
 * this many times its size. */
static const double CAMERA_REACH = 5;
static const double POINT_REACH = 0.3;

/* Bounds are shown whole up to this many times the size of all else. */
static const double BOUNDS_REACH = 6;

static const extent NOTHING = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};

/* Means over the cameras. */
typedef struct attitude {
    vec3 down, forward;
    vec3 right_spread[3]; /* the outer product of a camera's x axis with itself */
} attitude;

static attitude mean_attitude(const rf_store *store) {
    const uint32_t count = store_info(store).image_count;
    const double weight = 1.0 / count;
    attitude mean = {0};
    for (uint32_t i = 0; i < count; i++) {
        const rf_camera camera = store_image(store, i).camera;
        const vec3 right = normalize(pose_column(&camera, POSE_RIGHT));
        const double parts[3] = {right.x, right.y, right.z};
        mean.down = add(mean.down, scale(normalize(pose_column(&camera, POSE_DOWN)), weight));
        mean.forward =
            add(mean.forward, scale(normalize(pose_column(&camera, POSE_FORWARD)), weight));
        for (int row = 0; row < 3; row++)
            mean.right_spread[row] = add(mean.right_spread[row], scale(right, weight * parts[row]));
    }
    return mean;
}

/* The first guess is the top of the pictures or, where their tops cancel out as in an aerial
 * survey, the way from the ground to the cameras. Since photographers keep the horizon level, what
 * the guess has in common with the cameras' x axes is then damped: (spread + slack) up = guess. */
static vec3 estimate_up(const attitude *mean) {
    static const double SLACK = 0.02;
    const vec3 guess =
        scale(add(mean->down, scale(mean->forward, 1 - vec3_length(mean->down))), -1);
    if (vec3_length(guess) < 1e-3)
        return (vec3){0, 0, 1};
    const vec3 a = add(mean->right_spread[0], (vec3){SLACK, 0, 0});
    const vec3 b = add(mean->right_spread[1], (vec3){0, SLACK, 0});
    const vec3 c = add(mean->right_spread[2], (vec3){0, 0, SLACK});
    return normalize(
        (vec3){dot(cross(b, c), guess), dot(cross(c, a), guess), dot(cross(a, b), guess)});
}

static vec3 nearest_world_axis(vec3 a) {
    if (fabs(a.x) >= fabs(a.y) && fabs(a.x) >= fabs(a.z))
        return (vec3){copysign(1, a.x), 0, 0};
    return fabs(a.y) >= fabs(a.z) ? (vec3){0, copysign(1, a.y), 0} : (vec3){0, 0, copysign(1, a.z)};
}

static vec3 level_part(vec3 direction, vec3 up) {
    return subtract(direction, scale(up, dot(direction, up)));
}

/* Where up is within 10 degrees of a world axis, the world is taken to be upright and the maps
 * follow its axes. Cameras that face one way look to the right, so that the side shows depth. */
static void choose_axes(const rf_store *store, vec3 axes[AXES]) {
    const attitude mean = mean_attitude(store);
    vec3 up = estimate_up(&mean);
    const bool is_upright = dot(up, nearest_world_axis(up)) > cos(10 * M_PI / 180);
    if (is_upright)
        up = nearest_world_axis(up);
    const vec3 heading = level_part(mean.forward, up);
    vec3 right = fabs(up.x) < 0.9 ? (vec3){1, 0, 0} : (vec3){0, 1, 0};
    if (vec3_length(heading) > 0.5)
        right = is_upright ? nearest_world_axis(heading) : heading;
    axes[AXIS_UP] = up;
    axes[AXIS_RIGHT] = normalize(level_part(right, up));
    axes[AXIS_AHEAD] = cross(up, axes[AXIS_RIGHT]);
}

static double longest_side(const extent *box) {
    double longest = 0;
    for (int axis = 0; axis < AXES; axis++)
        longest = fmax(longest, box->high[axis] - box->low[axis]);
    return longest;
}

static void include(extent *box, const vec3 axes[AXES], vec3 place) {
    for (int axis = 0; axis < AXES; axis++) {
        box->low[axis] = fmin(box->low[axis], dot(place, axes[axis]));
        box->high[axis] = fmax(box->high[axis], dot(place, axes[axis]));
    }
}

/* Without the first and the last tenth along each axis. */
static extent bulk_of(const vec3 axes[AXES], const vec3 *places, size_t count) {
    extent bulk;
    double *values = allocate(count, sizeof *values);
    for (int axis = 0; axis < AXES; axis++) {
        for (size_t i = 0; i < count; i++)
            values[i] = dot(places[i], axes[axis]);
        qsort(values, count, sizeof *values, compare_doubles);
        bulk.low[axis] = values[count / 10];
        bulk.high[axis] = values[count - 1 - count / 10];
    }
    free(values);
    return bulk;
}

static void include_near_bulk(framing *view, const vec3 *places, size_t count, double reach) {
    const extent bulk = bulk_of(view->axes, places, count);
    const double size = longest_side(&bulk);
    for (size_t i = 0; i < count; i++) {
        extent with_place = bulk;
        include(&with_place, view->axes, places[i]);
        if (size == 0 || longest_side(&with_place) <= (1 + reach) * size)
            include(&view->shown, view->axes, places[i]);
    }
}

static void include_cameras(framing *view, const rf_store *store) {
    const uint32_t count = store_info(store).image_count;
    vec3 *places = allocate(count, sizeof *places);
    for (uint32_t i = 0; i < count; i++) {
        const rf_camera camera = store_image(store, i).camera;
        places[i] = pose_column(&camera, POSE_POSITION);
    }
    include_near_bulk(view, places, count, CAMERA_REACH);
    free(places);
}

uint64_t point_stride(const rf_points *points) {
    return points->count / MAX_POINTS + 1;
}

static void include_points(framing *view, const rf_points *points) {
    vec3 *places = allocate(MAX_POINTS, sizeof *places);
    size_t count = 0;
    for (uint64_t i = 0; i < points->count; i += point_stride(points))
        places[count++] = point_position(points, i);
    include_near_bulk(view, places, count, POINT_REACH);
    free(places);
}

static void include_bounds(framing *view, const rf_scene *scene) {
    extent with_bounds = view->shown;
    for (unsigned corner = 0; corner < 8; corner++)
        include(&with_bounds, view->axes, bounds_corner(scene, corner));
    const double size = longest_side(&view->shown);
    if (size == 0 || longest_side(&with_bounds) <= BOUNDS_REACH * size)
        view->shown = with_bounds;
}

framing framing_of(const rf_store *store, const rf_points *points) {
    framing view = {.shown = NOTHING};
    choose_axes(store, view.axes);
    include_cameras(&view, store);
    if (points->count)
        include_points(&view, points);
    const rf_scene scene = store_scene(store);
    if (scene.has_bounds)
        include_bounds(&view, &scene);
    return view;
}
