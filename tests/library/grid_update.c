/* Updates follow the rule that the header states. */
#include "support/grids.h"

#include <float.h>
#include <math.h>

static rf_grid_update_options at_step(uint64_t training_step) {
    return (rf_grid_update_options){
        .size = sizeof(rf_grid_update_options), .training_step = training_step, .seed = 3};
}

static void assert_point_in_cell(const test_grid *grid, const float *point, size_t cell) {
    double low[3], high[3];
    cell_bounds(grid, cell, low, high);
    for (int axis = 0; axis < 3; axis++)
        check(point[axis] >= low[axis] - 1e-5 && point[axis] <= high[axis] + 1e-5,
              "%g is outside cell %zu, from %g to %g", point[axis], cell, low[axis], high[axis]);
}

typedef struct {
    size_t count;
    size_t *cell; /* of each point; NO_CELL if another point has the same */
    size_t distinct;
} proposal;

/* Levels overlap, so a point alone does not tell its cell. A twin of the grid is given a density
 * that names each point, and shows where it went. */
static proposal find_proposal(const test_grid *grid, rf_grid_update_options options) {
    enum { FIRST_NAME = 1000000 };
    test_grid twin = open_grid(grid->options);
    grid_cells before = export_cells(grid);
    import_cells(&twin, before);
    options.step_size = 1;
    size_t count = begin_update(&twin, &options);
    proposal found = {count, allocate(count, sizeof(size_t)), 0};
    float *points = get_points(&twin, count, count), *names = allocate(count, sizeof(float));
    for (size_t point = 0; point < count; point++) {
        names[point] = (float)(FIRST_NAME + point);
        found.cell[point] = NO_CELL;
    }
    finish_update(&twin, names, count, count);
    grid_cells after = export_cells(&twin);
    for (size_t cell = 0; cell < grid->cell_count; cell++) {
        if (after.values[cell] < FIRST_NAME)
            continue;
        size_t point = (size_t)after.values[cell] - FIRST_NAME;
        check(point < count && found.cell[point] == NO_CELL, "cell %zu has no point", cell);
        check(before.values[cell] != UNSEEN, "the unseen cell %zu was proposed", cell);
        assert_point_in_cell(grid, points + 3 * point, cell);
        found.cell[point] = cell;
        found.distinct++;
    }
    free(points), free(names);
    free_cells(&before), free_cells(&after);
    rf_grid_close(twin.handle);
    return found;
}

static void assert_thresholded(const test_grid *grid, grid_cells cells, double threshold) {
    double sum = 0, seen = 0;
    for (size_t cell = 0; cell < grid->cell_count; cell++) {
        sum += fmaxf(cells.values[cell], 0);
        seen += cells.values[cell] != UNSEEN;
    }
    double limit = fmin(sum / seen, threshold);
    for (size_t cell = 0; cell < grid->cell_count; cell++)
        check(cells.binaries[cell] == (cells.values[cell] > limit) ||
                  fabs(cells.values[cell] - limit) < 1e-6 * limit,
              "cell %zu, at %.9g against %.9g, is %d", cell, cells.values[cell], limit,
              cells.binaries[cell]);
}

static float or_default(float value, float fallback) {
    return value != 0 ? value : fallback;
}

/* Gives random densities up to `highest`, some of them negative or not finite. */
static void assert_update_follows_the_rule(const test_grid *grid, rf_grid_update_options options,
                                           double highest, size_t piece) {
    static const float invalid[] = {NAN, INFINITY, -INFINITY};
    proposal proposed = find_proposal(grid, options);
    grid_cells model = export_cells(grid);
    uint64_t invalid_count = info_of(grid).invalid_densities, key = options.training_step;
    float *densities = allocate(proposed.count, sizeof(float));
    for (size_t point = 0; point < proposed.count; point++) {
        size_t cell = proposed.cell[point];
        if (cell == NO_CELL)
            continue;
        float density = point % 3 ? random_between(&key, -highest / 4, highest) : 0;
        density = point % 50 == 7 ? -1 : density;
        bool is_invalid = point % 41 == 5;
        invalid_count += is_invalid;
        densities[point] = is_invalid ? invalid[point % 3] : density;
        model.values[cell] = fmaxf(or_default(options.decay, 0.95F) * model.values[cell],
                                   is_invalid ? 0 : density * or_default(options.step_size, 1));
    }
    assert_int_equal(begin_update(grid, &options), proposed.count);
    finish_update(grid, densities, proposed.count, piece);

    grid_cells found = export_cells(grid);
    for (size_t cell = 0; cell < grid->cell_count; cell++)
        check(found.values[cell] == model.values[cell], "cell %zu holds %.9g, not %.9g", cell,
              found.values[cell], model.values[cell]);
    assert_thresholded(grid, found, or_default(options.threshold, 0.01F));
    assert_int_equal(info_of(grid).invalid_densities, invalid_count);
    free(densities), free(proposed.cell);
    free_cells(&model), free_cells(&found);
}

/* Every `period`th cell becomes unseen. Returns their number. */
static size_t hide_cells(const test_grid *grid, size_t period) {
    grid_cells cells = export_cells(grid);
    size_t hidden = 0;
    for (size_t cell = 0; cell < grid->cell_count; cell += period, hidden++) {
        cells.values[cell] = UNSEEN;
        cells.binaries[cell] = 0;
    }
    import_cells(grid, cells);
    free_cells(&cells);
    return hidden;
}

TEST(the_defaults_through_and_past_the_warm_up) {
    static const size_t pieces[] = {100000, 1, 33, 1000};
    test_grid grid = open_grid(lopsided_grid(13, 9, 17, 3));
    for (uint64_t round = 0; round < 12; round++) {
        if (round == 2)
            hide_cells(&grid, 7);
        /* The mean is the lower limit at first, and the threshold later. */
        assert_update_follows_the_rule(&grid, at_step(192 + 16 * round), round < 6 ? 0.01 : 0.2,
                                       pieces[round % COUNT_OF(pieces)]);
    }
    rf_grid_close(grid.handle);
}

TEST(other_steps_decays_and_thresholds) {
    test_grid grid = open_grid(lopsided_grid(40, 37, 33, 1));
    for (uint64_t step = 0; step < 5; step++) {
        rf_grid_update_options options = at_step(step);
        options.warmup_steps = 2;
        options.step_size = 0.005F;
        options.decay = 0.5F;
        options.threshold = step % 2 ? 0.04F : 50;
        assert_update_follows_the_rule(&grid, options, 100, 4097);
    }
    rf_grid_close(grid.handle);
}

TEST(the_warm_up_proposes_each_seen_cell_once) {
    test_grid grid = open_noisy_grid(lopsided_grid(11, 6, 15, 4), 0.1);
    size_t seen = grid.cell_count - hide_cells(&grid, 5);
    rf_grid_update_options choices[] = {at_step(0), at_step(255), at_step(999)};
    choices[2].warmup_steps = 1000;
    for (size_t choice = 0; choice < COUNT_OF(choices); choice++) {
        proposal proposed = find_proposal(&grid, choices[choice]);
        assert_int_equal(proposed.count, seen);
        assert_int_equal(proposed.distinct, seen);
        free(proposed.cell);
    }
    rf_grid_close(grid.handle);
}

static void assert_quarters(double chance) {
    test_grid grid = open_noisy_grid(lopsided_grid(24, 19, 21, 2), chance);
    grid_cells cells = export_cells(&grid);
    proposal proposed = find_proposal(&grid, at_step(256));
    const double quarter = (double)grid.level_cells / 4;
    for (size_t level = 0; level < grid.options.levels; level++) {
        double occupied = 0, taken[2] = {0}; /* of the empty cells, and of the occupied ones */
        const size_t first = level * grid.level_cells, end = first + grid.level_cells;
        for (size_t cell = first; cell < end; cell++)
            occupied += cells.binaries[cell];
        for (size_t point = 0; point < proposed.count; point++)
            if (proposed.cell[point] >= first && proposed.cell[point] < end)
                taken[cells.binaries[proposed.cell[point]]]++;
        double empty = (double)grid.level_cells - occupied;
        check(taken[0] >= 0.2 * empty && taken[0] <= 0.28 * empty, "%g of %g empty cells", taken[0],
              empty);
        check(taken[1] >= fmin(occupied, quarter) && taken[0] + taken[1] <= 2.1 * quarter,
              "%g of %g occupied cells", taken[1], occupied);
    }
    free(proposed.cell);
    free_cells(&cells);
    rf_grid_close(grid.handle);
}

TEST(later_a_quarter_and_the_occupied_cells_are_proposed) {
    static const double chances[] = {0, 0.05, 0.2, 0.6, 1};
    for (size_t choice = 0; choice < COUNT_OF(chances); choice++)
        assert_quarters(chances[choice]);
}

TEST(in_time_every_cell_is_proposed_again) {
    test_grid grid = open_noisy_grid(lopsided_grid(9, 8, 7, 2), 0);
    for (uint64_t round = 0; round < 60; round++)
        update_randomly(&grid, 256 + 16 * round, 1, 2);
    assert_int_equal(info_of(&grid).occupied_cells, grid.cell_count);
    rf_grid_close(grid.handle);
}

static float *points_at(const test_grid *grid, rf_grid_update_options options, size_t piece) {
    assert_int_equal(begin_update(grid, &options), grid->cell_count);
    float *points = get_points(grid, grid->cell_count, piece);
    float *zeros = allocate(grid->cell_count, sizeof(float));
    finish_update(grid, zeros, grid->cell_count, grid->cell_count);
    free(zeros);
    return points;
}

static bool is_same_point(const float *one, const float *other) {
    return one[0] == other[0] && one[1] == other[1] && one[2] == other[2];
}

TEST(points_fill_their_cells_and_follow_step_and_seed) {
    rf_grid_options shape = lopsided_grid(20, 20, 20, 1);
    shape.box = (rf_box){{0, 0, 0}, {20, 20, 20}};
    test_grid grid = open_grid(shape);
    shape.device = RF_DEVICE_CPU;
    test_grid on_cpu = open_grid(shape);
    rf_grid_update_options reseeded = at_step(16);
    reseeded.seed += (uint64_t)1 << 40;
    float *points = points_at(&grid, at_step(16), 77);
    float *again = points_at(&on_cpu, at_step(16), grid.cell_count);
    float *later = points_at(&grid, at_step(32), 1000), *other = points_at(&grid, reseeded, 1000);
    assert_memory_equal(points, again, grid.cell_count * sizeof(float[3]));

    size_t octants[8] = {0}, repeats = 0;
    for (size_t at = 0; at < 3 * grid.cell_count; at += 3) {
        size_t octant = 0;
        for (size_t axis = 0; axis < 3; axis++)
            octant = 2 * octant + (size_t)(2 * points[at + axis]) % 2;
        octants[octant]++;
        repeats += is_same_point(points + at, later + at) || is_same_point(points + at, other + at);
    }
    for (size_t octant = 0; octant < 8; octant++)
        assert_in_range(octants[octant], 850, 1150);
    assert_in_range(repeats, 0, 5);
    free(points), free(again), free(later), free(other);
    rf_grid_close(grid.handle), rf_grid_close(on_cpu.handle);
}

TEST(no_density_empties_a_grid_and_the_largest_fills_it) {
    test_grid grid = open_grid(lopsided_grid(9, 8, 7, 2));
    update_randomly(&grid, 0, 0, 0);
    assert_int_equal(info_of(&grid).occupied_cells, 0);

    rf_grid_update_options options = at_step(16);
    options.step_size = 10;
    size_t count = begin_update(&grid, &options);
    float *densities = allocate(count, sizeof(float));
    for (size_t point = 0; point < count; point++)
        densities[point] = FLT_MAX;
    finish_update(&grid, densities, count, count);
    rf_grid_info info = info_of(&grid);
    assert_int_equal(info.occupied_cells, grid.cell_count);
    check(isfinite(info.mean_value), "the mean is %g", info.mean_value);
    free(densities);
    rf_grid_close(grid.handle);
}

TEST(a_wholly_unseen_grid_proposes_nothing) {
    test_grid grid = open_grid(lopsided_grid(9, 8, 7, 2));
    hide_cells(&grid, 1);
    for (uint64_t step = 0; step <= 256; step += 256) {
        const rf_grid_update_options options = at_step(step);
        assert_int_equal(begin_update(&grid, &options), 0);
        assert_ok(rf_grid_get_points(grid.handle, 0, 0, NULL, NULL));
        assert_ok(rf_grid_end_update(grid.handle, NULL));
        rf_grid_info info = info_of(&grid);
        assert_int_equal(info.occupied_cells, 0);
        check(info.mean_value == 0, "the mean is %g", info.mean_value);
    }
    rf_grid_close(grid.handle);
}

TEST(bad_options_and_calls_out_of_turn_are_refused) {
    static const rf_grid_update_options bad[] = {
        {.step_size = -1}, {.step_size = NAN}, {.step_size = INFINITY}, {.decay = -0.5F},
        {.decay = 1.5F},   {.decay = NAN},     {.threshold = -1},       {.threshold = NAN}};
    test_grid grid = open_grid(lopsided_grid(4, 4, 4, 1));
    uint64_t count;
    for (size_t choice = 0; choice < COUNT_OF(bad); choice++) {
        rf_grid_update_options options = bad[choice];
        options.size = sizeof options;
        assert_status(RF_ERROR_ARGUMENT, rf_grid_begin_update(grid.handle, &options, &count, NULL));
    }
    float *array = device_array(test_device, 0);
    assert_status(RF_ERROR_ARGUMENT, rf_grid_get_points(grid.handle, 0, 1, array, NULL));
    assert_status(RF_ERROR_ARGUMENT, rf_grid_put_densities(grid.handle, 0, 1, array, NULL));
    assert_status(RF_ERROR_ARGUMENT, rf_grid_end_update(grid.handle, NULL));

    count = begin_update(&grid, &RF_INIT(rf_grid_update_options));
    const uint64_t firsts[] = {count - 1, count, UINT64_MAX};
    for (size_t choice = 0; choice < COUNT_OF(firsts); choice++) {
        uint64_t first = firsts[choice];
        assert_status(RF_ERROR_ARGUMENT, rf_grid_get_points(grid.handle, first, 2, array, NULL));
        assert_status(RF_ERROR_ARGUMENT, rf_grid_put_densities(grid.handle, first, 2, array, NULL));
    }
    assert_status(RF_ERROR_ARGUMENT, rf_grid_get_points(grid.handle, 0, 1, NULL, NULL));
    assert_status(RF_ERROR_ARGUMENT, rf_grid_put_densities(grid.handle, 0, 1, NULL, NULL));
    release(test_device, array, 0);
    rf_grid_close(grid.handle);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_defaults_through_and_past_the_warm_up),
        cmocka_unit_test(other_steps_decays_and_thresholds),
        cmocka_unit_test(the_warm_up_proposes_each_seen_cell_once),
        cmocka_unit_test(later_a_quarter_and_the_occupied_cells_are_proposed),
        cmocka_unit_test(in_time_every_cell_is_proposed_again),
        cmocka_unit_test(points_fill_their_cells_and_follow_step_and_seed),
        cmocka_unit_test(no_density_empties_a_grid_and_the_largest_fills_it),
        cmocka_unit_test(a_wholly_unseen_grid_proposes_nothing),
        cmocka_unit_test(bad_options_and_calls_out_of_turn_are_refused),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
