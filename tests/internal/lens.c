/* Lenses whose fitted polynomials fold back within the picture. */
#include <math.h>

#include "support/rays.h"

/* The first radius at which r (1 + k1 r^2 + k2 r^4) stops growing. */
static double fold_radius(double k1, double k2) {
    return sqrt((-3 * k1 - sqrt(9 * k1 * k1 - 20 * k2)) / (10 * k2));
}

static void assert_rays_stop_at_the_fold(double k1, double k2, double focal) {
    rf_camera camera = {.width = 640,
                        .height = 480,
                        .lens = RF_LENS_OPENCV,
                        .fx = focal,
                        .fy = focal,
                        .cx = 320,
                        .cy = 240,
                        .distortion = {k1, k2},
                        .camera_to_world = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
    const double fold = fold_radius(k1, k2);
    const double rim_px = focal * fold * (1 + k1 * pow(fold, 2) + k2 * pow(fold, 4));
    uint64_t well_inside = 0;
    for (uint32_t y = 0; y < camera.height; y++)
        for (uint32_t x = 0; x < camera.width; x++)
            well_inside += hypot(x + 0.5 - camera.cx, y + 0.5 - camera.cy) < rim_px - 1;

    test_capture capture = make_uniform_capture(
        "fold.rays", (image_spec){.width = 640, .height = 480, .camera = &camera}, 1);
    rf_stream *stream = open_stream(&capture, small_options());
    ray_list rays = draw(stream, plan_of(stream).epoch_rays);
    assert_in_range(rays.count, well_inside, 640 * 480 - 1);
    for (const float *d = rays.batch.direction; d < rays.batch.direction + 3 * rays.count; d += 3)
        check(d[2] > 0 && hypotf(d[0], d[1]) / d[2] <= fold, "(%g, %g, %g) is past the fold", d[0],
              d[1], d[2]);
    free_rays(&rays);
    rf_stream_close(stream);
    free_capture(&capture);
}

TEST(a_stream_has_the_pixels_before_the_fold_and_no_others) {
    assert_rays_stop_at_the_fold(-0.3, 0.04, 400);
    assert_rays_stop_at_the_fold(-0.4, 0.07, 400);
    assert_rays_stop_at_the_fold(-0.5, 0.1, 450);
    assert_rays_stop_at_the_fold(0.3, -0.5, 300);
}

int main(int argc, char **argv) {
    begin_suite(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stream_has_the_pixels_before_the_fold_and_no_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
