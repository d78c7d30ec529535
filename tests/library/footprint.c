/* Grids and marchers take the memory that was foretold, all of it at open. */
#include "support/capture.h"
#include "support/marching.h"

#include <malloc.h>

/* On a GPU this is device-wide, so nothing else may allocate there meanwhile. */
static int64_t bytes_in_use(void) {
    if (test_device == RF_DEVICE_CPU) {
        require_plain_memory();
        struct mallinfo2 heap = mallinfo2();
        return (int64_t)(heap.uordblks + heap.hblkhd);
    }
    rf_device_info info = RF_INIT(rf_device_info);
    assert_ok(rf_device_query(test_device, &info));
    return (int64_t)(info.total_bytes - info.free_bytes);
}

static void assert_grown_by(int64_t before, uint64_t expected) {
    /* Handles take a little host memory, and both back ends align large blocks to 2 MiB. */
    int64_t slack = (128 << 10) + (expected ? 2 << 20 : 0);
    int64_t grown = bytes_in_use() - before;
    check(llabs(grown - (int64_t)expected) <= slack, "%" PRId64 " bytes were taken, not %" PRIu64,
          grown, expected);
}

static void use_grid(const test_grid *grid) {
    const rf_camera camera = plain_camera(0, 40, 30);
    assert_ok(rf_grid_mark_unseen(grid->handle, &camera, 1, NULL, NULL));
    update_randomly(grid, 0, 0, 1);
    host_rays rays = random_rays(&grid->options.box, 100, 1);
    sample_list found = march(grid, &rays, steps_of(0.1F));
    free_samples(&found);
    free_host_rays(&rays);
}

/* Kernels take device memory at their first use, which belongs to no grid. */
static int load_kernels(void **state) {
    (void)state;
    test_grid grid = open_grid(lopsided_grid(4, 4, 4, 1));
    use_grid(&grid);
    rf_grid_close(grid.handle);
    return 0;
}

TEST(a_grid_takes_what_its_plan_says) {
    rf_grid_options shapes[] = {lopsided_grid(90, 101, 77, 2), lopsided_grid(500, 401, 300, 1)};
    shapes[1].bits_only = true;
    for (size_t choice = 0; choice < COUNT_OF(shapes); choice++) {
        rf_grid_info plan = RF_INIT(rf_grid_info);
        assert_ok(rf_grid_plan(&shapes[choice], &plan));
        int64_t before = bytes_in_use();
        test_grid grid = open_grid(shapes[choice]);
        assert_grown_by(before, plan.device_bytes);
        rf_grid_info info = info_of(&grid);
        assert_int_equal(plan.device_bytes, info.device_bytes);
        assert_int_equal(plan.saved_bytes, info.saved_bytes);
        assert_int_equal(plan.cell_count, grid.cell_count);
        assert_int_equal(plan.occupied_cells, 0);
        if (!shapes[choice].bits_only)
            use_grid(&grid);
        assert_grown_by(before, plan.device_bytes);
        rf_grid_close(grid.handle);
        assert_grown_by(before, 0);
    }
}

TEST(plans_for_the_default_and_the_largest_grid) {
    rf_grid_options shape = lopsided_grid(0, 0, 0, 0);
    rf_grid_info plan = RF_INIT(rf_grid_info);
    assert_ok(rf_grid_plan(&shape, &plan));
    assert_int_equal(plan.cell_count, 128 * 128 * 128);

    shape = lopsided_grid(2048, 1024, 1024, 2);
    assert_ok(rf_grid_plan(&shape, &plan));
    assert_int_equal(plan.cell_count, RF_MAX_GRID_CELLS);
    assert_in_range(plan.device_bytes, 4 * RF_MAX_GRID_CELLS, 5 * RF_MAX_GRID_CELLS);
    assert_in_range(plan.saved_bytes, 4 * RF_MAX_GRID_CELLS, 5 * RF_MAX_GRID_CELLS);
}

TEST(a_marcher_takes_what_was_foretold) {
    static const size_t sizes[] = {1, 65537, 1 << 20};
    for (size_t choice = 0; choice < COUNT_OF(sizes); choice++) {
        int64_t before = bytes_in_use();
        rf_marcher *marcher = open_marcher(test_device, sizes[choice]);
        assert_grown_by(before, rf_marcher_bytes(sizes[choice]));
        rf_marcher_close(marcher);
        assert_grown_by(before, 0);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_grid_takes_what_its_plan_says),
        cmocka_unit_test(plans_for_the_default_and_the_largest_grid),
        cmocka_unit_test(a_marcher_takes_what_was_foretold),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, load_kernels, NULL);
}
