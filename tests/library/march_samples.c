/* Marching gives the samples that brute force gives, and the same bits on every device. */
#include "support/brute_force.h"

#include <math.h>

static void assert_same_on_cpu(const test_grid *grid, const host_rays *rays,
                               rf_march_options options, const sample_list *found) {
    if (test_device == RF_DEVICE_CPU)
        return;
    rf_grid_options on_cpu = grid->options;
    on_cpu.device = RF_DEVICE_CPU;
    test_grid twin = open_grid(on_cpu);
    grid_cells cells = export_cells(grid);
    import_cells(&twin, cells);
    sample_list expected = march(&twin, rays, options);
    assert_same_samples(found, &expected, 0);
    free_samples(&expected);
    free_cells(&cells);
    rf_grid_close(twin.handle);
}

/* Returns the share of the samples that rounding at a face had to excuse. */
static double assert_marches_truly(rf_grid_options shape, double chance, const host_rays *rays,
                                   rf_march_options options) {
    test_grid grid = open_noisy_grid(shape, chance);
    sample_list found = march(&grid, rays, options);
    check(found.sample_count > rays->count / 4, "only %zu samples", found.sample_count);
    double excused = (double)assert_true_samples(&grid, rays, &options, &found);
    assert_same_on_cpu(&grid, rays, options, &found);
    free_samples(&found);
    rf_grid_close(grid.handle);
    return excused / (double)found.sample_count;
}

/* With 8,192 cells to a side, rounding decides about one sample in a thousand. */
#define MOST_EXCUSED 3e-3

static void assert_random_rays(rf_grid_options shape, double chance, rf_march_options options) {
    host_rays rays = random_rays(&shape.box, 601, 0.8 * (1U << shape.levels));
    assert_true(assert_marches_truly(shape, chance, &rays, options) < MOST_EXCUSED);
    free_host_rays(&rays);
}

TEST(any_resolution_on_each_axis) {
    static const uint32_t sides[][3] = {{32, 32, 32}, {37, 11, 53}, {1, 67, 2},  {3, 5, 7},
                                        {129, 9, 1},  {2, 3, 8192}, {8192, 2, 3}};
    for (size_t choice = 0; choice < COUNT_OF(sides); choice++) {
        const uint32_t *side = sides[choice];
        assert_random_rays(lopsided_grid(side[0], side[1], side[2], 1), 0.4, steps_of(0.013F));
    }
}

TEST(the_finest_level_decides) {
    assert_random_rays(lopsided_grid(16, 16, 16, 2), 0.5, steps_of(0.02F));
    assert_random_rays(lopsided_grid(13, 7, 19, 4), 0.3, steps_of(0.05F));
    assert_random_rays(lopsided_grid(1, 2, 3, 3), 0.5, steps_of(0.05F));
}

TEST(sparse_dense_and_full_grids) {
    static const double chances[] = {0.004, 0.05, 0.97, 1};
    for (size_t choice = 0; choice < COUNT_OF(chances); choice++)
        assert_random_rays(lopsided_grid(61, 70, 45, 2), chances[choice], steps_of(0.011F));
    assert_random_rays(lopsided_grid(1, 1, 1, 1), 1, steps_of(0.011F));
}

TEST(hundreds_of_runs_on_a_ray) {
    rf_grid_options shape = lopsided_grid(1500, 5, 300, 1);
    shape.bits_only = true;
    assert_random_rays(shape, 0.5, steps_of(0.0017F));
}

TEST(steps_longer_than_cells) {
    assert_random_rays(lopsided_grid(90, 80, 70, 2), 0.5, steps_of(0.31F));
}

TEST(a_flat_box_far_from_the_origin) {
    rf_grid_options shape = lopsided_grid(50, 40, 3, 2);
    shape.box = (rf_box){{100, -260, 7}, {180, -200, 8.5F}};
    assert_random_rays(shape, 0.3, steps_of(0.23F));
}

TEST(directions_of_any_length) {
    rf_grid_options shape = lopsided_grid(21, 17, 30, 2);
    host_rays rays = random_rays(&shape.box, 500, 2);
    for (size_t at = 0; at < 3 * rays.count; at++)
        rays.direction[at] *= ldexpf(0.3F, (int)(at / 3 % 6));
    assert_true(assert_marches_truly(shape, 0.4, &rays, steps_of(0.02F)) < MOST_EXCUSED);
    free_host_rays(&rays);
}

/* Each ray keeps one or two components of its direction; the others become zeros of either sign,
 * or nearly so. */
static void flatten_directions(const host_rays *rays) {
    static const float nothing[] = {0, -0.0F, 1e-42F, -1e-30F, 1e-9F};
    for (size_t ray = 0; ray < rays->count; ray++)
        for (size_t axis = 0; axis < 3; axis++) {
            float *component = &rays->direction[3 * ray + axis];
            *component = (1 + ray % 6) >> axis & 1 ? copysignf(1, *component)
                                                   : nothing[ray % COUNT_OF(nothing)];
        }
}

TEST(rays_parallel_to_axes_and_planes) {
    rf_grid_options shape = lopsided_grid(23, 16, 9, 3);
    host_rays rays = random_rays(&shape.box, 1200, 2.5);
    flatten_directions(&rays);
    assert_true(assert_marches_truly(shape, 0.4, &rays, steps_of(0.03F)) < MOST_EXCUSED);
    free_host_rays(&rays);
}

TEST(rays_along_faces_and_through_corners) {
    rf_grid_options shape = lopsided_grid(8, 16, 4, 2);
    shape.box = (rf_box){{-1, -1, -1}, {1, 1, 1}};
    host_rays rays = random_rays(&shape.box, 1500, 1.3);
    flatten_directions(&rays);
    for (size_t at = 0; at < 3 * rays.count; at++)
        rays.origin[at] = roundf(rays.origin[at] * 4) / 4;
    rf_march_options cone = steps_of(0.03F);
    cone.cone_angle = 0.02F;
    static const double chances[] = {0.5, 0.9, 1};
    for (size_t choice = 0; choice < COUNT_OF(chances); choice++) {
        assert_marches_truly(shape, chances[choice], &rays, steps_of(0.0625F));
        assert_marches_truly(shape, chances[choice], &rays, cone);
    }
    free_host_rays(&rays);
}

TEST(near_and_far_for_all_and_for_each) {
    rf_grid_options shape = lopsided_grid(19, 33, 14, 2);
    rf_march_options options = steps_of(0.017F);
    options.near = 0.63F;
    options.far = 3.1F;
    assert_random_rays(shape, 0.6, options);

    host_rays rays = random_rays(&shape.box, 900, 1.5);
    rays.near = allocate(rays.count, sizeof(float));
    rays.far = allocate(rays.count, sizeof(float));
    uint64_t key = 1;
    for (size_t ray = 0; ray < rays.count; ray++) {
        rays.near[ray] = random_between(&key, -0.5, 2);
        rays.far[ray] = rays.near[ray] + random_between(&key, -0.5, 3);
    }
    assert_true(assert_marches_truly(shape, 0.6, &rays, options) < MOST_EXCUSED);
    assert_true(assert_marches_truly(shape, 0.6, &rays, steps_of(0.017F)) < MOST_EXCUSED);
    options.cone_angle = 0.01F;
    assert_marches_truly(shape, 0.6, &rays, options);
    free_host_rays(&rays);
}

TEST(steps_grow_with_a_cone_angle) {
    static const float angles[] = {1e-5F, 0.004F, 0.05F, 1};
    for (size_t choice = 0; choice < COUNT_OF(angles); choice++) {
        rf_march_options options = steps_of(0.03F);
        options.cone_angle = angles[choice];
        options.near = choice % 2 ? 0.2F : 0;
        assert_random_rays(lopsided_grid(15, 22, 9, 3), 0.5, options);
        assert_random_rays(lopsided_grid(15, 22, 9, 1), 1, options);
    }
}

/* In a full grid that holds the origins, the first sample shows each ray's jitter. */
static float *jittered_starts(const host_rays *rays, rf_march_options options) {
    rf_grid_options shape = lopsided_grid(1, 1, 1, 1);
    shape.box = (rf_box){{-50, -50, -50}, {50, 50, 50}};
    test_grid full = open_grid(shape);
    options.far = options.near + 3 * options.step_size;
    sample_list found = march(&full, rays, options);
    float *starts = allocate(rays->count, sizeof(float));
    for (size_t ray = 0; ray < rays->count; ray++) {
        assert_in_range(samples_of_ray(&found, ray), 2, 3);
        starts[ray] = found.samples[found.first[ray]].t_start;
    }
    free_samples(&found);
    rf_grid_close(full.handle);
    return starts;
}

TEST(jitter_shifts_a_whole_ray_by_up_to_one_step) {
    enum { BINS = 8, RAYS_PER_BIN = 250 };
    test_grid grid = open_noisy_grid(lopsided_grid(19, 33, 14, 2), 0.4);
    host_rays rays = random_rays(&grid.options.box, BINS * RAYS_PER_BIN, 2);
    rf_march_options options = steps_of(0.04F);
    options.near = 0.25F;
    options.jitter = true;
    sample_list found = march(&grid, &rays, options);
    assert_same_on_cpu(&grid, &rays, options, &found);
    rays.near = jittered_starts(&rays, options);
    assert_true_samples(&grid, &rays, &options, &found);

    size_t bins[BINS + 1] = {0};
    for (size_t ray = 0; ray < rays.count; ray++) {
        float shift = (rays.near[ray] - options.near) / options.step_size;
        check(shift >= 0 && shift < 1.0001F, "ray %zu starts %g steps late", ray, shift);
        bins[(int)(shift * BINS)]++;
    }
    for (int bin = 0; bin < BINS; bin++)
        assert_in_range(bins[bin], RAYS_PER_BIN * 3 / 4, RAYS_PER_BIN * 5 / 4);
    free_samples(&found);
    free_host_rays(&rays);
    rf_grid_close(grid.handle);
}

static size_t count_equal(const float *one, const float *other, size_t count) {
    size_t equal = 0;
    for (size_t at = 0; at < count; at++)
        equal += one[at] == other[at];
    return equal;
}

TEST(jitter_follows_the_ray_number_and_the_seed) {
    enum { RAYS = 500, SHIFT = 123 };
    const rf_box box = {{0, 0, 0}, {1, 1, 1}};
    host_rays rays = random_rays(&box, RAYS, 1);
    rf_march_options options = steps_of(0.04F);
    options.jitter = true;
    rays.first_number = UINT32_MAX - 200;
    float *starts = jittered_starts(&rays, options);
    options.seed = (uint64_t)1 << 40;
    float *reseeded = jittered_starts(&rays, options);
    options.seed = 0;
    rays.first_number += SHIFT;
    float *shifted = jittered_starts(&rays, options);
    rays.first_number += (uint64_t)1 << 32;
    float *much_later = jittered_starts(&rays, options);

    assert_int_equal(count_equal(shifted, starts + SHIFT, RAYS - SHIFT), RAYS - SHIFT);
    assert_in_range(count_equal(reseeded, starts, RAYS), 0, 2);
    assert_in_range(count_equal(much_later, shifted, RAYS), 0, 2);
    free(starts), free(reseeded), free(shifted), free(much_later);
    free_host_rays(&rays);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_resolution_on_each_axis),
        cmocka_unit_test(the_finest_level_decides),
        cmocka_unit_test(sparse_dense_and_full_grids),
        cmocka_unit_test(hundreds_of_runs_on_a_ray),
        cmocka_unit_test(steps_longer_than_cells),
        cmocka_unit_test(a_flat_box_far_from_the_origin),
        cmocka_unit_test(directions_of_any_length),
        cmocka_unit_test(rays_parallel_to_axes_and_planes),
        cmocka_unit_test(rays_along_faces_and_through_corners),
        cmocka_unit_test(near_and_far_for_all_and_for_each),
        cmocka_unit_test(steps_grow_with_a_cone_angle),
        cmocka_unit_test(jitter_shifts_a_whole_ray_by_up_to_one_step),
        cmocka_unit_test(jitter_follows_the_ray_number_and_the_seed),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
