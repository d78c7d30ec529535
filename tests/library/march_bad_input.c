/* Whatever rays and options hold, marching ends, stays in its arrays and says what it left out. */
#include "support/marching.h"

#include <float.h>
#include <math.h>

static const float extremes[] = {NAN,  INFINITY, -INFINITY, FLT_MAX, -FLT_MAX, 1e19F, -1e9F,
                                 3e5F, 1e-20F,   FLT_MIN,   1e-44F,  -1e-44F,  -0.0F, 0};

static bool is_finite_vector(const float *v) {
    return isfinite(v[0]) && isfinite(v[1]) && isfinite(v[2]);
}

static bool is_broken(const host_rays *rays, size_t ray) {
    const float *direction = rays->direction + 3 * ray;
    return !is_finite_vector(rays->origin + 3 * ray) || !is_finite_vector(direction) ||
           (direction[0] == 0 && direction[1] == 0 && direction[2] == 0);
}

static void assert_finite_samples(const sample_list *found) {
    for (const sample *at = found->samples; at < found->samples + found->sample_count; at++)
        check(at->t_start >= 0 && at->t_start <= at->t_end && isfinite(at->t_end) &&
                  is_finite_vector(at->position),
              "a sample from %g to %g lies at (%g, %g, %g)", at->t_start, at->t_end,
              at->position[0], at->position[1], at->position[2]);
}

TEST(broken_rays_are_counted_and_leave_their_neighbours_alone) {
    test_grid grid = open_noisy_grid(lopsided_grid(9, 14, 11, 2), 0.7);
    host_rays rays = random_rays(&grid.options.box, 400, 1);
    rays.near = allocate(rays.count, sizeof(float));
    rays.far = allocate(rays.count, sizeof(float));
    for (size_t ray = 0; ray < rays.count; ray++)
        rays.far[ray] = 100;
    sample_list before = march(&grid, &rays, steps_of(0.05F));
    const size_t broken = rays.count / 2;
    for (size_t ray = 0; ray < broken; ray++) {
        size_t kind = ray % 5, axis = ray % 3;
        if (kind < 2)
            (kind ? rays.origin : rays.direction)[3 * ray + axis] = extremes[ray / 15 % 3];
        else if (kind < 4)
            (kind == 2 ? rays.near : rays.far)[ray] = NAN;
        else
            memcpy(rays.direction + 3 * ray, (float[]){0, -0.0F, 0}, sizeof(float[3]));
    }
    sample_list after = march(&grid, &rays, steps_of(0.05F));
    assert_int_equal(after.invalid_rays, broken);
    assert_int_equal(after.first[broken], 0);
    const sample_list sound = {after.samples, after.first + broken, .ray_count = broken};
    assert_same_samples(&sound, &before, broken);
    free_samples(&before);
    free_samples(&after);
    free_host_rays(&rays);
    rf_grid_close(grid.handle);
}

TEST(huge_and_denormal_rays_give_finite_samples_or_none) {
    test_grid grid = open_noisy_grid(lopsided_grid(9, 14, 11, 3), 0.7);
    host_rays rays = random_rays(&grid.options.box, 6000, 1);
    size_t broken = 0;
    for (size_t ray = 0; ray < rays.count; ray++) {
        for (size_t slot = 0; slot < 6; slot++) {
            uint64_t bits = scramble(6 * ray + slot);
            if (bits % 3 == 0)
                (slot < 3 ? rays.origin : rays.direction)[3 * ray + slot % 3] =
                    extremes[bits / 3 % COUNT_OF(extremes)];
        }
        broken += is_broken(&rays, ray);
    }
    for (int round = 0; round < 2; round++) {
        rf_march_options options = steps_of(0.1F);
        options.cone_angle = round ? 0.02F : 0;
        options.far = round ? 0 : 500;
        options.jitter = round;
        sample_list found = march(&grid, &rays, options);
        assert_finite_samples(&found);
        assert_true(found.sample_count > 0);
        assert_in_range(found.invalid_rays, broken, rays.count);
        for (size_t ray = 0; ray < rays.count; ray++)
            check(!is_broken(&rays, ray) || !samples_of_ray(&found, ray), "ray %zu has samples",
                  ray);
        free_samples(&found);
    }
    free_host_rays(&rays);
    rf_grid_close(grid.handle);
}

/* So far out, adding a step to a float leaves it as it was. */
TEST(rays_from_too_far_for_single_precision_end) {
    test_grid full = open_grid(lopsided_grid(9, 14, 11, 2));
    float origin[][3] = {{-3e5F, 0, 1}, {0, 2e7F, 1}, {0, 0, -9e9F}};
    float direction[][3] = {{1, 0, 0}, {0, -1, 0}, {0, 0, 1}};
    const host_rays rays = {origin[0], direction[0], .count = COUNT_OF(origin)};
    for (int cone = 0; cone < 2; cone++) {
        rf_march_options options = steps_of(0.005F);
        options.cone_angle = cone ? 1e-5F : 0;
        sample_list found = march(&full, &rays, options);
        assert_finite_samples(&found);
        free_samples(&found);
    }
    rf_grid_close(full.handle);
}

TEST(a_ray_with_too_many_samples_is_invalid) {
    test_grid full = open_grid(lopsided_grid(9, 14, 11, 1));
    float origin[][3] = {{0, 0, 1}, {0, 0, 1}, {0, 0, 1}};
    float direction[][3] = {{1e-6F, 0, 0}, {0, 1e-44F, 0}, {0, 0, 1}};
    const host_rays rays = {origin[0], direction[0], .count = COUNT_OF(origin)};
    sample_list found = march(&full, &rays, steps_of(0.01F));
    assert_int_equal(found.invalid_rays, 2);
    assert_int_equal(found.first[2], 0);
    assert_int_equal(found.sample_count, 90);
    free_samples(&found);
    rf_grid_close(full.handle);
}

TEST(an_empty_grid_takes_every_ray_and_gives_nothing) {
    test_grid empty = open_noisy_grid(lopsided_grid(9, 14, 11, 3), 0);
    host_rays rays = random_rays(&empty.options.box, 1000, 3);
    sample_list found = march(&empty, &rays, steps_of(0.01F));
    assert_int_equal(found.sample_count, 0);
    assert_int_equal(found.invalid_rays, 0);
    free_samples(&found);
    free_host_rays(&rays);
    rf_grid_close(empty.handle);
}

/* A call that is sound until a test spoils it. */
static struct {
    test_grid grid;
    rf_marcher *marcher;
    rf_rays rays;
    rf_samples samples;
    rf_march_result result;
} call;

static int prepare_call(void **state) {
    (void)state;
    call.grid = open_grid(lopsided_grid(4, 4, 4, 1));
    host_rays rays = random_rays(&call.grid.options.box, 10, 1);
    call.marcher = open_marcher(test_device, rays.count);
    call.rays = upload_rays(test_device, &rays);
    call.samples = guarded_samples(test_device, 1000, rays.count);
    call.result = RF_INIT(rf_march_result);
    free_host_rays(&rays);
    return 0;
}

static int free_call(void **state) {
    (void)state;
    release_samples(test_device, &call.samples, call.rays.count);
    release_rays(test_device, &call.rays);
    rf_marcher_close(call.marcher);
    rf_grid_close(call.grid.handle);
    return 0;
}

static rf_status try_march(rf_rays rays, rf_march_options options) {
    return rf_march(call.marcher, call.grid.handle, &rays, &options, &call.samples, &call.result,
                    NULL);
}

TEST(no_rays_give_no_samples) {
    rf_rays none[] = {RF_INIT(rf_rays), call.rays};
    none[1].first = none[1].count;
    for (size_t choice = 0; choice < COUNT_OF(none); choice++) {
        assert_ok(try_march(call.rays, steps_of(0.1F)));
        assert_ok(try_march(none[choice], steps_of(0.1F)));
        assert_memory_equal(&call.result, &RF_INIT(rf_march_result), sizeof call.result);
    }
}

TEST(senseless_options_are_refused_by_name) {
    static const struct {
        const char *name;
        rf_march_options options;
    } cases[] = {
        {"step_size", {.step_size = 0}},
        {"step_size", {.step_size = -1}},
        {"step_size", {.step_size = NAN}},
        {"step_size", {.step_size = INFINITY}},
        {"cone_angle", {.step_size = 1, .cone_angle = -0.1F}},
        {"cone_angle", {.step_size = 1, .cone_angle = 1e-6F}},
        {"cone_angle", {.step_size = 1, .cone_angle = 1.5F}},
        {"cone_angle", {.step_size = 1, .cone_angle = NAN}},
        {"near", {.step_size = 1, .near = -1}},
        {"near", {.step_size = 1, .near = NAN}},
        {"near", {.step_size = 1, .near = INFINITY}},
        {"far", {.step_size = 1, .far = NAN}},
    };
    for (size_t choice = 0; choice < COUNT_OF(cases); choice++) {
        rf_march_options options = cases[choice].options;
        options.size = sizeof options;
        assert_status(RF_ERROR_ARGUMENT, try_march(call.rays, options));
        assert_message_has(cases[choice].name);
    }
}

TEST(missing_arguments_are_refused) {
    rf_rays spoilt[] = {call.rays, call.rays, call.rays, call.rays};
    spoilt[0].origin = spoilt[1].direction = NULL;
    spoilt[2].first = call.rays.count + 1;
    spoilt[3].size = 0;
    const rf_march_options options = steps_of(0.1F);
    for (size_t choice = 0; choice < COUNT_OF(spoilt); choice++)
        assert_status(RF_ERROR_ARGUMENT, try_march(spoilt[choice], options));
    for (int absent = 0; absent < 6; absent++)
        assert_status(
            RF_ERROR_ARGUMENT,
            rf_march(absent == 0 ? NULL : call.marcher, absent == 1 ? NULL : call.grid.handle,
                     absent == 2 ? NULL : &call.rays, absent == 3 ? NULL : &options,
                     absent == 4 ? NULL : &call.samples, absent == 5 ? NULL : &call.result, NULL));
    rf_marcher *marcher = call.marcher;
    assert_status(RF_ERROR_ARGUMENT, rf_marcher_open(test_device, 0, &marcher));
    assert_null(marcher);
    assert_status(RF_ERROR_ARGUMENT, rf_marcher_open(test_device, RF_MAX_MARCH_RAYS + 1, &marcher));
    rf_marcher_close(NULL);
}

TEST(a_marcher_on_another_device_is_refused) {
    if (test_device == RF_DEVICE_CPU) {
        print_message("This takes two devices.\n");
        skip();
    }
    rf_marcher *on_cpu = open_marcher(RF_DEVICE_CPU, 10);
    const rf_march_options options = steps_of(0.1F);
    assert_status(RF_ERROR_ARGUMENT, rf_march(on_cpu, call.grid.handle, &call.rays, &options,
                                              &call.samples, &call.result, NULL));
    rf_marcher_close(on_cpu);
}

TEST(steps_too_fine_for_their_distance_make_a_ray_invalid) {
    test_grid full = open_grid(lopsided_grid(9, 14, 11, 1));
    float origin[] = {-2e4F, 0, 1}, direction[] = {1, 0, 0}, near = 19990;
    const host_rays rays = {origin, direction, &near, .count = 1};
    sample_list found = march(&full, &rays, steps_of(1e-3F));
    assert_int_equal(found.invalid_rays, 1);
    assert_int_equal(found.sample_count, 0);
    free_samples(&found);
    rf_grid_close(full.handle);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(broken_rays_are_counted_and_leave_their_neighbours_alone),
        cmocka_unit_test(huge_and_denormal_rays_give_finite_samples_or_none),
        cmocka_unit_test(rays_from_too_far_for_single_precision_end),
        cmocka_unit_test(a_ray_with_too_many_samples_is_invalid),
        cmocka_unit_test(steps_too_fine_for_their_distance_make_a_ray_invalid),
        cmocka_unit_test(an_empty_grid_takes_every_ray_and_gives_nothing),
        cmocka_unit_test(no_rays_give_no_samples),
        cmocka_unit_test(senseless_options_are_refused_by_name),
        cmocka_unit_test(missing_arguments_are_refused),
        cmocka_unit_test(a_marcher_on_another_device_is_refused),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, prepare_call, free_call);
}
