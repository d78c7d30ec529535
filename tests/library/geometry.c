/* Each ray starts at its camera and projects back to the centre of its pixel. */
#include "support/projection.h"
#include "support/rays.h"

#include <float.h>
#include <math.h>

static const double identity[3][4] = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}};

static vector vector_at(const float *rows, size_t ray) {
    return (vector){rows[3 * ray], rows[3 * ray + 1], rows[3 * ray + 2]};
}

static double length(vector of) {
    return distance((vector){0}, of);
}

static void assert_relative(double found, double expected, double tolerance, const char *what) {
    check(fabs(found - expected) <= tolerance * expected, "%s is %.9g, not %.9g", what, found,
          expected);
}

static void assert_true_ray(const rf_camera *camera, const double world[3][4],
                            const rf_batch *batch, size_t ray) {
    const double(*pose)[4] = camera->camera_to_world;
    vector origin = transform_point(world, transform_point(pose, (vector){0}));
    double origin_error = distance(vector_at(batch->origin, ray), origin);
    check(origin_error <= FLT_EPSILON * length(origin) + 1e-9, "origin is %g off", origin_error);

    vector direction = vector_at(batch->direction, ray);
    assert_relative(length(direction), 1, 1e-6, "the direction's length");
    vector centre = {batch->pixel[2 * ray] + 0.5, batch->pixel[2 * ray + 1] + 0.5, 0};
    vector local = turn_back(pose, turn_back(world, direction));
    vector landed = project(camera, local);
    check(local.z > 0 && distance(landed, centre) <= 0.01,
          "image %u: the ray of (%.1f, %.1f) lands on (%.4f, %.4f)", batch->image[ray], centre.x,
          centre.y, landed.x, landed.y);

    vector exact = unproject(camera, centre.x, centre.y);
    double area = distance(exact, unproject(camera, centre.x + 1, centre.y)) *
                  distance(exact, unproject(camera, centre.x, centre.y + 1));
    assert_relative(batch->direction_norm[ray], 1 / exact.z, 1e-5, "direction_norm");
    assert_relative(batch->pixel_area[ray], area, 5e-3, "pixel_area");
}

/* Checks all rays of small images, and an even sample of large ones. */
static void assert_true_rays(const rf_camera *cameras, uint32_t count, const double world[3][4]) {
    enum { MOST_RAYS = 40000 };
    image_spec *specs = allocate(count, sizeof *specs);
    for (uint32_t index = 0; index < count; index++)
        specs[index] = (image_spec){cameras[index].width,  cameras[index].height,    1, 8,
                                    .depth = RF_DEPTH_U16, .camera = &cameras[index]};
    test_capture posed = make_capture("posed.rays", specs, count);
    rf_stream_options options = small_options();
    options.world_transform = world == identity ? NULL : world[0];
    ray_list drawn = first_rays(&posed, options, MOST_RAYS);

    double scale = length((vector){world[0][0], world[0][1], world[0][2]});
    for (size_t ray = 0; ray < drawn.count; ray++) {
        uint32_t index = drawn.batch.image[ray], *pixel = &drawn.batch.pixel[2 * ray];
        assert_true_ray(&cameras[index], world, &drawn.batch, ray);
        assert_relative(drawn.batch.depth[ray],
                        scale * depth_at(&specs[index], index, pixel[0], pixel[1]), 1e-6, "depth");
    }
    free_rays(&drawn);
    free_capture(&posed);
    free(specs);
}

static rf_camera with_lens(rf_camera camera, rf_lens lens, const double distortion[8]) {
    camera.lens = lens;
    memcpy(camera.distortion, distortion, 8 * sizeof *distortion);
    return camera;
}

static const double barrel[8] = {-0.21, 0.06, 0.002, -0.003, -0.008};
static const double pincushion[8] = {0.14, -0.03, -0.001, 0.002};
static const double rational[8] = {0.35, 0.1, 0.001, 0.0005, 0.02, 0.55, 0.12, 0.03};
static const double polynomial[8] = {-0.12, 0.05, -0.03, 0.02, 0.002, -0.001};

TEST(pinhole_cameras) {
    rf_camera cameras[] = {plain_camera(0, 1, 1), plain_camera(1, 121, 77), plain_camera(2, 3, 290),
                           plain_camera(3, 90, 90), plain_camera(4, 90, 90)};
    cameras[3].fx = cameras[3].fy = 12; /* 150 degrees across */
    cameras[4].cx = -40;                /* a crop that leaves out the axis */
    assert_true_rays(cameras, COUNT_OF(cameras), identity);
}

TEST(opencv_and_polynomial_lenses) {
    const rf_camera cameras[] = {
        with_lens(plain_camera(0, 111, 83), RF_LENS_OPENCV, barrel),
        with_lens(plain_camera(1, 83, 111), RF_LENS_OPENCV, pincushion),
        with_lens(plain_camera(2, 100, 100), RF_LENS_OPENCV, rational),
        with_lens(plain_camera(3, 120, 90), RF_LENS_POLYNOMIAL, polynomial),
    };
    assert_true_rays(cameras, COUNT_OF(cameras), identity);
}

TEST(skew) {
    rf_camera cameras[] = {plain_camera(0, 101, 99),
                           with_lens(plain_camera(1, 101, 99), RF_LENS_OPENCV, barrel)};
    cameras[0].skew = 7.5;
    cameras[1].skew = -3.25;
    assert_true_rays(cameras, COUNT_OF(cameras), identity);
}

/* The top rows of 45-megapixel frames, corners included, where single precision is tightest. */
TEST(the_edge_of_a_large_sensor) {
    rf_camera cameras[] = {plain_camera(0, 8192, 5464),
                           with_lens(plain_camera(1, 8192, 5464), RF_LENS_OPENCV, barrel)};
    for (size_t index = 0; index < COUNT_OF(cameras); index++)
        cameras[index].height = 2;
    assert_true_rays(cameras, COUNT_OF(cameras), identity);
}

/* A float holds a UTM northing only to half a metre, so the transform must come first. */
TEST(a_survey_in_utm_with_a_world_transform) {
    const double site[3] = {512345.678, 5412345.321, 432.1};
    rf_camera cameras[6];
    for (uint32_t index = 0; index < COUNT_OF(cameras); index++) {
        cameras[index] = with_lens(plain_camera(index, 80, 60), RF_LENS_OPENCV, barrel);
        for (int axis = 0; axis < 3; axis++)
            cameras[index].camera_to_world[axis][3] += site[axis];
    }
    rf_camera turned = plain_camera(11, 1, 1);
    for (int row = 0; row < 3; row++) {
        double *transform = turned.camera_to_world[row];
        transform[3] = 0;
        for (int axis = 0; axis < 3; axis++) {
            transform[axis] *= 0.125;
            transform[3] -= transform[axis] * site[axis];
        }
    }
    const rf_camera *world = &turned;
    assert_true_rays(cameras, COUNT_OF(cameras), world->camera_to_world);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pinhole_cameras),
        cmocka_unit_test(opencv_and_polynomial_lenses),
        cmocka_unit_test(skew),
        cmocka_unit_test(the_edge_of_a_large_sensor),
        cmocka_unit_test(a_survey_in_utm_with_a_world_transform),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
