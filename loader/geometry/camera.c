#include "geometry/camera.h"

#include <string.h>

#include "base/error.h"

/* Keeps every square and product of a camera's numbers within single precision. */
#define MAX_MAGNITUDE 1e15
#define MIN_FOCAL_PX 1e-6

#define FOLD_SEARCH_STEP 0.04F /* radians */
/* The least slope of the radius in the picture against the angle. On the axis it is 1. */
#define MIN_GROWTH 0.03F

/* Indices into a device camera's radial, tangential and prism terms, taken as one array. */
enum { K1, K2, K3, K4, K5, K6, P1, P2, X1, X2, Y1, Y2, TERM_COUNT };

static const struct {
    const char *name;
    uint32_t term_count;
    uint8_t term_index[TERM_COUNT];
} lenses[] = {
    [RF_LENS_PINHOLE] = {"pinhole", 0, {0}},
    [RF_LENS_OPENCV] = {"opencv", 8, {K1, K2, P1, P2, K3, K4, K5, K6}},
    [RF_LENS_POLYNOMIAL] = {"polynomial", 6, {K1, K2, K3, K4, P1, P2}},
    [RF_LENS_FISHEYE] = {"fisheye", 8, {K1, K2, K3, K4, P1, P2, X1, Y1}},
    [RF_LENS_FISHEYE624] = {"fisheye624", 12, {K1, K2, K3, K4, K5, K6, P2, P1, X1, X2, Y1, Y2}},
    [RF_LENS_FOV] = {"fov", 1, {K1}},
    [RF_LENS_DIVISION] = {"division", 1, {K1}},
    [RF_LENS_EUCM] = {"eucm", 2, {K1, K2}},
    [RF_LENS_EQUIRECTANGULAR] = {"equirectangular", 0, {0}},
};

const char *rf_lens_name(rf_lens lens) {
    return (size_t)lens < sizeof lenses / sizeof *lenses ? lenses[lens].name : NULL;
}

static bool is_ordinary(double value) {
    return fabs(value) <= MAX_MAGNITUDE;
}

static bool is_ordinary_matrix(const double (*m)[4]) {
    for (int i = 0; i < 12; i++)
        if (!is_ordinary(m[i / 4][i % 4]))
            return false;
    return true;
}

double rf_determinant(const double (*m)[4]) {
    return m[0][0] * (m[1][1] * m[2][2] - m[1][2] * m[2][1]) -
           m[0][1] * (m[1][0] * m[2][2] - m[1][2] * m[2][0]) +
           m[0][2] * (m[1][0] * m[2][1] - m[1][1] * m[2][0]);
}

static double column_product(const double (*m)[4], int a, int b) {
    return m[0][a] * m[0][b] + m[1][a] * m[1][b] + m[2][a] * m[2][b];
}

static bool is_singular(const double (*m)[4]) {
    const double mean_square =
        (column_product(m, 0, 0) + column_product(m, 1, 1) + column_product(m, 2, 2)) / 3;
    return !(fabs(rf_determinant(m)) > 1e-6 * mean_square * sqrt(mean_square));
}

static rf_status check_intrinsics(const rf_camera *camera) {
    const char *const names[] = {"fx", "fy", "cx", "cy", "skew"};
    const double values[] = {camera->fx, camera->fy, camera->cx, camera->cy, camera->skew};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        if (!is_ordinary(values[i]))
            return RF_FAIL(RF_ERROR_ARGUMENT, "the camera's %s is %g; it must be a finite number",
                           names[i], values[i]);
    for (size_t i = 0; i < 2; i++)
        if (values[i] < MIN_FOCAL_PX)
            return RF_FAIL(RF_ERROR_ARGUMENT,
                           "the camera's focal length %s is %g; it must be positive", names[i],
                           values[i]);
    for (size_t i = 0; i < sizeof camera->distortion / sizeof *camera->distortion; i++) {
        const double value = camera->distortion[i];
        if (!is_ordinary(value))
            return RF_FAIL(RF_ERROR_ARGUMENT,
                           "the camera's distortion[%zu] is %g; it must be a finite number", i,
                           value);
        if (value != 0 && i >= lenses[camera->lens].term_count)
            return RF_FAIL(RF_ERROR_ARGUMENT,
                           "the camera's distortion[%zu] is %g, but a %s lens has %u coefficients; "
                           "choose the lens that they belong to",
                           i, value, lenses[camera->lens].name, lenses[camera->lens].term_count);
    }
    return RF_OK;
}

rf_status rf_camera_check(const rf_camera *camera) {
    RF_REQUIRE(camera);
    if (camera->width == 0 || camera->height == 0 || camera->width > RF_MAX_IMAGE_SIDE ||
        camera->height > RF_MAX_IMAGE_SIDE ||
        (uint64_t)camera->width * camera->height > RF_MAX_IMAGE_PIXELS)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "the camera's size is %ux%u; width and height must be from 1 to %d, with at "
                       "most %d pixels",
                       camera->width, camera->height, RF_MAX_IMAGE_SIDE, RF_MAX_IMAGE_PIXELS);
    if (!rf_lens_name(camera->lens) || camera->reserved)
        return RF_FAIL(RF_ERROR_UNSUPPORTED,
                       "the camera's lens (%d, reserved %u) is unknown to rayfeed %s; upgrade it",
                       (int)camera->lens, camera->reserved, rf_version());
    RF_TRY(check_intrinsics(camera));
    if (!is_ordinary_matrix(camera->camera_to_world))
        return RF_FAIL(RF_ERROR_ARGUMENT, "the camera's pose (camera_to_world) holds NaN, infinity "
                                          "or a number past 1e15; estimate the pose again");
    if (is_singular(camera->camera_to_world))
        return RF_FAIL(RF_ERROR_ARGUMENT, "the camera's pose (camera_to_world) is singular; its "
                                          "first three columns must be the camera's axes");
    return RF_OK;
}

rf_status rf_cameras_check(const rf_camera *cameras, uint32_t count) {
    if (!cameras || count == 0 || count > RF_MAX_IMAGES)
        return RF_FAIL(RF_ERROR_ARGUMENT, "give from 1 to %d cameras", RF_MAX_IMAGES);
    for (uint32_t i = 0; i < count; i++) {
        const rf_status status = rf_camera_check(&cameras[i]);
        if (status != RF_OK)
            return RF_FAIL(status, "camera %u: %s", i, rf_last_error());
    }
    return RF_OK;
}

bool rf_same_intrinsics(const rf_camera *one, const rf_camera *other) {
    return memcmp(one, other, offsetof(rf_camera, camera_to_world)) == 0;
}

rf_status rf_rect_check(const rf_rect *rect, const rf_camera *camera) {
    if ((uint64_t)rect->x + rect->width > camera->width ||
        (uint64_t)rect->y + rect->height > camera->height)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "the %ux%u rectangle at (%u, %u) reaches outside the image, which is %ux%u",
                       rect->width, rect->height, rect->x, rect->y, camera->width, camera->height);
    return RF_OK;
}

const rf_world rf_same_world = {.matrix = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}, .scale = 1};

rf_status rf_world_init(rf_world *world, const double *rows) {
    *world = rf_same_world;
    if (!rows)
        return RF_OK;
    memcpy(world->matrix, rows, sizeof world->matrix);
    const double(*m)[4] = ((const rf_world *)world)->matrix;
    const double square = column_product(m, 0, 0);
    bool similar = is_ordinary_matrix(m) && !is_singular(m);
    for (int a = 0; a < 3; a++)
        for (int b = 0; b <= a; b++)
            similar &= fabs(column_product(m, a, b) - (a == b ? square : 0)) <= 1e-3 * square;
    if (!similar)
        return RF_FAIL(RF_ERROR_ARGUMENT, "world_transform must be finite, and may only turn, move "
                                          "and scale by the same factor on every axis");
    world->scale = sqrt(square);
    return RF_OK;
}

/* The radius before distortion that belongs to an angle from the axis. */
static float radius_at(const rf_device_camera *device_camera, float angle) {
    return rf_lens_is_perspective(device_camera->lens) ? tanf(angle) : angle;
}

/* Whether the picture still grows with the angle, and fast enough to be inverted. */
static bool unfolds_at(const rf_device_camera *device_camera, float radius) {
    const rf_distorted d = rf_distort(device_camera, RF_TERMS_RADIAL, radius, 0);
    const float growth =
        d.dx_du * (rf_lens_is_perspective(device_camera->lens) ? 1 + radius * radius : 1);
    return d.x > 0 && growth > MIN_GROWTH && growth < INFINITY;
}

/* A fitted polynomial may fold back and then rise again. What lies past the first fold is no ray
 * of the real lens. Leaving it out also keeps the pixels that have a ray a convex region. */
static float widest_radius(const rf_device_camera *device_camera, const rf_camera *camera) {
    const double x = fmax(camera->cx, camera->width - camera->cx) / camera->fx;
    const double y = fmax(camera->cy, camera->height - camera->cy) / camera->fy;
    const double past_the_corners = 1.5 * (hypot(x, y) + y * fabs(camera->skew) / camera->fx) + 0.1;
    const float last_angle =
        rf_lens_is_perspective(device_camera->lens) ? 0.999F * RF_PI / 2 : RF_PI;

    float angle = 0, radius = 0, reached = 0;
    for (float step = FOLD_SEARCH_STEP; step > 1e-5F && angle < last_angle;) {
        const float next_angle = fminf(angle + step, last_angle),
                    next = radius_at(device_camera, next_angle);
        const float distorted = rf_distort(device_camera, RF_TERMS_RADIAL, next, 0).x;
        if (distorted < reached || !unfolds_at(device_camera, next)) {
            step /= 2;
            continue;
        }
        angle = next_angle;
        radius = next;
        reached = distorted;
        if (reached > past_the_corners)
            break;
    }
    return radius;
}

void rf_move_pose(const rf_world *world, const rf_camera *camera, double moved[3][4]) {
    const double(*pose)[4] = camera->camera_to_world;
    const double axis_length = world->scale * sqrt(column_product(pose, 2, 2));
    for (int row = 0; row < 3; row++) {
        const double *m = world->matrix[row];
        for (int column = 0; column < 4; column++) {
            const double turned =
                m[0] * pose[0][column] + m[1] * pose[1][column] + m[2] * pose[2][column];
            moved[row][column] = column == 3 ? turned + m[3] : turned / axis_length;
        }
    }
}

rf_device_camera rf_device_camera_of(const rf_camera *camera, const rf_world *world) {
    rf_device_camera device_camera = {
        .inverse_fx = (float)(1 / camera->fx),
        .inverse_fy = (float)(1 / camera->fy),
        .cx = (float)camera->cx,
        .cy = (float)camera->cy,
        .skew = (float)camera->skew,
        .lens = camera->lens,
    };

    double pose[3][4];
    rf_move_pose(world, camera, pose);
    for (int i = 0; i < 12; i++)
        device_camera.pose[i / 4][i % 4] = (float)pose[i / 4][i % 4];

    float terms[TERM_COUNT] = {0};
    bool distorts = false;
    for (uint32_t i = 0; i < lenses[camera->lens].term_count; i++) {
        terms[lenses[camera->lens].term_index[i]] = (float)camera->distortion[i];
        distorts |= camera->distortion[i] != 0;
    }
    memcpy(device_camera.radial, &terms[K1], sizeof device_camera.radial);
    memcpy(device_camera.tangential, &terms[P1], sizeof device_camera.tangential);
    memcpy(device_camera.prism, &terms[X1], sizeof device_camera.prism);
    if (device_camera.lens == RF_LENS_FOV)
        device_camera.radial[1] =
            2 * tanf(fabsf(device_camera.radial[0]) / 2); /* for rf_lens_project */
    if (!distorts && rf_lens_is_perspective(device_camera.lens))
        device_camera.lens = RF_LENS_PINHOLE;
    if (device_camera.lens >= RF_LENS_OPENCV && device_camera.lens <= RF_LENS_FISHEYE624)
        device_camera.widest = powf(widest_radius(&device_camera, camera), 2);
    return device_camera;
}
