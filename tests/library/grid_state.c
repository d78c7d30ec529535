/* A grid's cells go in and out unchanged: by import and export, and by save and restore. */
#include "support/grids.h"

#include <math.h>

/* A tenth of the cells are unseen. */
static grid_cells random_cells(const test_grid *grid, uint64_t key) {
    grid_cells cells = {allocate(grid->cell_count, 1), allocate(grid->cell_count, sizeof(float))};
    for (size_t cell = 0; cell < grid->cell_count; cell++) {
        bool unseen = random_between(&key, 0, 1) < 0.1 && cell > 0;
        cells.values[cell] = unseen ? UNSEEN : random_between(&key, 0, 3);
        cells.binaries[cell] = !unseen && random_between(&key, 0, 1) < 0.4;
    }
    return cells;
}

static void assert_true_info(const test_grid *grid, grid_cells cells) {
    size_t occupied = 0, unseen = 0;
    double sum = 0;
    for (size_t cell = 0; cell < grid->cell_count; cell++) {
        occupied += cells.binaries[cell];
        unseen += cells.values[cell] == UNSEEN;
        sum += fmaxf(cells.values[cell], 0);
    }
    rf_grid_info info = info_of(grid);
    assert_int_equal(info.cell_count, grid->cell_count);
    assert_int_equal(info.occupied_cells, occupied);
    assert_int_equal(info.unseen_cells, unseen);
    double mean = sum / (double)(grid->cell_count - unseen);
    check(fabs(info.mean_value - mean) <= 1e-5 * mean, "the mean is %.9g, not %.9g",
          info.mean_value, mean);
}

TEST(a_new_grid_is_full) {
    test_grid grid = open_grid(lopsided_grid(7, 9, 5, 3));
    grid_cells full = {allocate(grid.cell_count, 1), allocate(grid.cell_count, sizeof(float))};
    memset(full.binaries, 1, grid.cell_count);
    assert_grid_holds(&grid, full);
    assert_true_info(&grid, full);
    free_cells(&full);
    rf_grid_close(grid.handle);
}

TEST(export_gives_what_was_imported) {
    static const uint32_t shapes[][4] = {{1, 1, 1, 1},    {1, 1, 1, 16},  {3, 5, 7, 3},
                                         {32, 32, 32, 2}, {33, 1, 65, 2}, {67, 71, 61, 1}};
    for (size_t choice = 0; choice < COUNT_OF(shapes); choice++) {
        const uint32_t *shape = shapes[choice];
        test_grid grid = open_grid(lopsided_grid(shape[0], shape[1], shape[2], shape[3]));
        for (uint64_t round = 0; round < 2; round++) {
            grid_cells cells = random_cells(&grid, round);
            import_cells(&grid, cells);
            assert_grid_holds(&grid, cells);
            assert_true_info(&grid, cells);
            free_cells(&cells);
        }
        rf_grid_close(grid.handle);
    }
}

TEST(either_array_may_be_left_out) {
    test_grid grid = open_grid(lopsided_grid(7, 9, 5, 2));
    grid_cells cells = random_cells(&grid, 1);
    import_cells(&grid, cells);
    for (size_t cell = 0; cell < grid.cell_count; cell++)
        cells.binaries[cell] = cells.values[cell] > 2;
    import_cells(&grid, (grid_cells){cells.binaries, NULL});
    assert_grid_holds(&grid, cells);
    for (size_t cell = 0; cell < grid.cell_count; cell++)
        cells.values[cell] *= cells.values[cell] > 0 ? 2 : 1;
    import_cells(&grid, (grid_cells){NULL, cells.values});
    assert_grid_holds(&grid, cells);

    size_t bytes = grid.cell_count * sizeof(float);
    float *values = device_array(test_device, bytes);
    assert_ok(rf_grid_export(grid.handle, NULL, values, NULL));
    values = take_home(test_device, values, bytes);
    assert_memory_equal(values, cells.values, bytes);
    free(values);
    free_cells(&cells);
    rf_grid_close(grid.handle);
}

TEST(imported_nan_and_infinity_do_not_spread) {
    test_grid grid = open_grid(lopsided_grid(7, 9, 5, 1));
    grid_cells cells = random_cells(&grid, 1);
    cells.values[3] = NAN;
    cells.values[40] = INFINITY;
    cells.values[41] = -INFINITY;
    import_cells(&grid, cells);
    update_randomly(&grid, 0, 0, 1);
    rf_grid_info info = info_of(&grid);
    check(isfinite(info.mean_value), "the mean is %g", info.mean_value);
    assert_in_range(info.occupied_cells, grid.cell_count * 3 / 4, grid.cell_count);
    free_cells(&cells);
    rf_grid_close(grid.handle);
}

TEST(a_grid_of_bits_only_has_no_values) {
    rf_grid_options shape = lopsided_grid(40, 41, 42, 2);
    test_grid with_values = open_noisy_grid(shape, 0.3);
    shape.bits_only = true;
    test_grid bits = open_noisy_grid(shape, 0.3), restored = open_grid(shape);
    grid_cells cells = export_cells(&with_values);
    assert_grid_holds(&bits, cells);
    assert_in_range(info_of(&bits).device_bytes, bits.cell_count / 8,
                    info_of(&with_values).device_bytes - 4 * bits.cell_count);
    file_contents saved = save_grid(&bits);
    assert_ok(rf_grid_restore(restored.handle, saved.bytes, saved.size, NULL));
    assert_grid_holds(&restored, cells);

    uint64_t count;
    float *values = device_array(test_device, bits.cell_count * sizeof(float));
    assert_status(RF_ERROR_ARGUMENT, rf_grid_export(bits.handle, NULL, values, NULL));
    assert_status(RF_ERROR_ARGUMENT, rf_grid_import(bits.handle, NULL, values, NULL));
    assert_status(
        RF_ERROR_ARGUMENT,
        rf_grid_begin_update(bits.handle, &RF_INIT(rf_grid_update_options), &count, NULL));
    assert_message_has("bits_only");
    release(test_device, values, 0);
    free(saved.bytes);
    free_cells(&cells);
    rf_grid_close(with_values.handle), rf_grid_close(bits.handle), rf_grid_close(restored.handle);
}

static test_grid open_random_grid(rf_grid_options shape, uint64_t key) {
    test_grid grid = open_grid(shape);
    grid_cells cells = random_cells(&grid, key);
    import_cells(&grid, cells);
    free_cells(&cells);
    return grid;
}

static void assert_saves_as(const test_grid *grid, file_contents expected) {
    file_contents saved = save_grid(grid);
    assert_int_equal(saved.size, expected.size);
    assert_memory_equal(saved.bytes, expected.bytes, saved.size);
    free(saved.bytes);
}

static void assert_goes_on_alike(rf_device from, rf_device to) {
    rf_grid_options shape = lopsided_grid(21, 10, 17, 3);
    shape.device = from;
    test_grid original = open_random_grid(shape, 1);
    shape.device = to;
    test_grid restored = open_random_grid(shape, 2);
    file_contents saved = save_grid(&original);
    assert_ok(rf_grid_restore(restored.handle, saved.bytes, saved.size, NULL));
    assert_saves_as(&restored, saved);
    for (uint64_t step = 240; step < 300; step += 16) {
        grid_cells cells = export_cells(&original);
        assert_grid_holds(&restored, cells);
        assert_true_info(&restored, cells);
        free_cells(&cells);
        update_randomly(&original, step, 0, 2);
        update_randomly(&restored, step, 0, 2);
    }
    free(saved.bytes);
    rf_grid_close(original.handle), rf_grid_close(restored.handle);
}

TEST(a_saved_grid_goes_on_alike_on_any_device) {
    assert_goes_on_alike(test_device, RF_DEVICE_CPU);
    if (test_device != RF_DEVICE_CPU)
        assert_goes_on_alike(RF_DEVICE_CPU, test_device);
}

TEST(damaged_bytes_are_refused_and_change_nothing) {
    test_grid source = open_random_grid(lopsided_grid(5, 3, 6, 2), 1);
    test_grid target = open_random_grid(source.options, 2);
    file_contents saved = save_grid(&source), before = save_grid(&target);
    for (size_t at = 0; at < saved.size; at++) {
        saved.bytes[at] ^= 1U << at % 8;
        rf_status status = rf_grid_restore(target.handle, saved.bytes, saved.size, NULL);
        check(status == RF_ERROR_DAMAGED || status == RF_ERROR_UNSUPPORTED,
              "a flip in byte %zu gave status %d", at, status);
        saved.bytes[at] ^= 1U << at % 8;
    }
    for (size_t bytes = 1; bytes < saved.size; bytes += 7) {
        void *cut = upload(RF_DEVICE_CPU, saved.bytes, bytes);
        assert_status(RF_ERROR_DAMAGED, rf_grid_restore(target.handle, cut, bytes, NULL));
        release(RF_DEVICE_CPU, cut, bytes);
    }
    assert_saves_as(&target, before);
    assert_status(RF_ERROR_ARGUMENT,
                  rf_grid_save(source.handle, saved.bytes, saved.size - 1, NULL));
    free(saved.bytes), free(before.bytes);
    rf_grid_close(source.handle), rf_grid_close(target.handle);
}

TEST(a_grid_of_another_shape_is_refused) {
    test_grid source = open_random_grid(lopsided_grid(5, 3, 6, 2), 1);
    file_contents saved = save_grid(&source);
    rf_grid_options others[] = {lopsided_grid(3, 5, 6, 2), lopsided_grid(5, 3, 6, 1),
                                lopsided_grid(5, 3, 60, 2), source.options};
    others[3].box.max[1] += 0.01F;
    for (size_t choice = 0; choice < COUNT_OF(others); choice++) {
        test_grid target = open_random_grid(others[choice], 2);
        file_contents before = save_grid(&target);
        assert_status(RF_ERROR_MISMATCH,
                      rf_grid_restore(target.handle, saved.bytes, saved.size, NULL));
        assert_saves_as(&target, before);
        free(before.bytes);
        rf_grid_close(target.handle);
    }
    free(saved.bytes);
    rf_grid_close(source.handle);
}

TEST(senseless_shapes_are_refused) {
    const rf_grid_options sound = lopsided_grid(4, 4, 4, 1);
    rf_grid_options shapes[] = {sound,
                                sound,
                                sound,
                                sound,
                                sound,
                                lopsided_grid(4, RF_MAX_GRID_SIDE + 1, 4, 1),
                                lopsided_grid(4, 4, 4, RF_MAX_GRID_LEVELS + 1),
                                lopsided_grid(2048, 2048, 512, 3)};
    shapes[0].box.min[0] = NAN;
    shapes[1].box.max[2] = INFINITY;
    shapes[2].box.max[1] = sound.box.min[1];
    shapes[3].box.min[1] = 5;
    shapes[4].box = (rf_box){{-3e38F, 0, 0}, {3e38F, 1, 1}};
    for (size_t choice = 0; choice < COUNT_OF(shapes); choice++) {
        rf_grid *grid = (rf_grid *)shapes;
        assert_status(RF_ERROR_ARGUMENT, rf_grid_plan(&shapes[choice], &RF_INIT(rf_grid_info)));
        assert_status(RF_ERROR_ARGUMENT, rf_grid_open(&shapes[choice], &grid));
        assert_null(grid);
    }
    rf_grid_close(NULL);
}

TEST(an_import_leaves_unseen_cells_empty_and_counts_nan) {
    test_grid grid = open_grid(lopsided_grid(3, 1, 1, 1));
    import_cells(&grid, (grid_cells){(uint8_t[]){1, 1, 1}, (float[]){UNSEEN, NAN, 2}});
    assert_grid_holds(&grid, (grid_cells){(uint8_t[]){0, 1, 1}, (float[]){UNSEEN, 0, 2}});
    assert_int_equal(info_of(&grid).invalid_densities, 1);
    rf_grid_close(grid.handle);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_grid_is_full),
        cmocka_unit_test(export_gives_what_was_imported),
        cmocka_unit_test(either_array_may_be_left_out),
        cmocka_unit_test(imported_nan_and_infinity_do_not_spread),
        cmocka_unit_test(an_import_leaves_unseen_cells_empty_and_counts_nan),
        cmocka_unit_test(a_grid_of_bits_only_has_no_values),
        cmocka_unit_test(a_saved_grid_goes_on_alike_on_any_device),
        cmocka_unit_test(damaged_bytes_are_refused_and_change_nothing),
        cmocka_unit_test(a_grid_of_another_shape_is_refused),
        cmocka_unit_test(senseless_shapes_are_refused),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
