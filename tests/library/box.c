/* Where rays enter and leave a box. */
#include "support/marching.h"

#include <math.h>

typedef struct {
    float *enter, *leave;
} crossings;

static const rf_box box = {{-1, -0.5F, 2}, {1, 0.75F, 6}};

static crossings intersect(const host_rays *rays, size_t first) {
    size_t bytes = rays->count * sizeof(float);
    rf_rays uploaded = upload_rays(test_device, rays);
    uploaded.first = first;
    float *enter = device_array(test_device, bytes), *leave = device_array(test_device, bytes);
    assert_ok(rf_intersect_box(test_device, &uploaded, &box, enter, leave, NULL));
    assert_unwritten(test_device, enter, 0, first * sizeof(float));
    assert_unwritten(test_device, leave, 0, first * sizeof(float));
    release_rays(test_device, &uploaded);
    return (crossings){take_home(test_device, enter, bytes), take_home(test_device, leave, bytes)};
}

/* How far the ray is outside the box at t, by the worst axis; negative inside. */
static double clearance(const host_rays *rays, size_t ray, double t) {
    double most = -INFINITY;
    for (int axis = 0; axis < 3; axis++) {
        double at = rays->origin[3 * ray + axis] + t * rays->direction[3 * ray + axis];
        most = fmax(most, fmax(box.min[axis] - at, at - box.max[axis]));
    }
    return most;
}

TEST(random_rays_cross_where_they_touch_the_faces) {
    const double slack = 1e-5;
    const rf_box larger = {{-2, -1.5F, 1}, {2, 1.5F, 7}};
    host_rays rays = random_rays(&larger, 2001, 1);
    crossings found = intersect(&rays, 3);
    size_t misses = 0;
    for (size_t ray = 3; ray < rays.count; ray++) {
        double enter = found.enter[ray], leave = found.leave[ray];
        bool missed = enter == 0 && leave == 0;
        misses += missed;
        check(missed ||
                  (enter >= 0 && enter <= leave && fabs(clearance(&rays, ray, leave)) < slack &&
                   clearance(&rays, ray, enter) < slack &&
                   (enter == 0 || clearance(&rays, ray, enter) > -slack)),
              "ray %zu is on no face at %g or %g", ray, enter, leave);
        for (int step = 0; step < 400; step++) {
            double t = 0.01 + step * 0.04;
            check((t >= enter && t <= leave) || clearance(&rays, ray, t) > -slack,
                  "ray %zu is inside at %g, not only from %g to %g", ray, t, enter, leave);
        }
    }
    assert_in_range(misses, rays.count / 5, rays.count * 4 / 5);
    free(found.enter), free(found.leave);
    free_host_rays(&rays);
}

TEST(parallel_scaled_and_invalid_rays) {
    static struct {
        float origin[3], direction[3], enter, leave;
    } cases[] = {
        {{0, 0, 0}, {0, 0, 1}, 2, 6},        {{0, 0, 0}, {-0.0F, 1e-44F, 4}, 0.5F, 1.5F},
        {{0, 0, 3}, {0, -1, 0}, 0, 0.5F},    {{0, 0, 2}, {0, 0, 1}, 0, 4},
        {{0, 0, 7}, {0, 0, 1}, 0, 0},        {{2, 0, 0}, {0, 0, 1}, 0, 0},
        {{0, 0, 3}, {0, 0, 0}, 0, 0},        {{NAN, 0, 3}, {0, 0, 1}, 0, 0},
        {{0, 0, 3}, {NAN, 0, 1}, 0, 0},      {{0, 0, -INFINITY}, {0, 0, 1}, 0, 0},
        {{0, 0, 3}, {0, INFINITY, 1}, 0, 0}, {{3e38F, 0, 3}, {1e-30F, 0, 1}, 0, 0},
    };
    for (size_t choice = 0; choice < COUNT_OF(cases); choice++) {
        crossings found =
            intersect(&(host_rays){cases[choice].origin, cases[choice].direction, .count = 1}, 0);
        check(*found.enter == cases[choice].enter && *found.leave == cases[choice].leave,
              "case %zu crosses from %g to %g", choice, *found.enter, *found.leave);
        free(found.enter), free(found.leave);
    }
}

TEST(no_rays_pass_and_bad_boxes_do_not) {
    static const rf_box bad[] = {
        {{0, 0, 0}, {1, -1, 1}}, {{NAN, 0, 0}, {1, 1, 1}}, {{0, 0, 0}, {1, 1, INFINITY}}};
    const rf_rays none = RF_INIT(rf_rays);
    float *out = device_array(test_device, 0);
    assert_ok(rf_intersect_box(test_device, &none, &box, out, out, NULL));
    for (size_t choice = 0; choice < COUNT_OF(bad); choice++)
        assert_status(RF_ERROR_ARGUMENT,
                      rf_intersect_box(test_device, &none, &bad[choice], out, out, NULL));
    assert_status(RF_ERROR_ARGUMENT, rf_intersect_box(test_device, &none, NULL, out, out, NULL));
    release(test_device, out, 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_rays_cross_where_they_touch_the_faces),
        cmocka_unit_test(parallel_scaled_and_invalid_rays),
        cmocka_unit_test(no_rays_pass_and_bad_boxes_do_not),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
