/* Marking spares each cell that a pixel looks through, and takes most of those far from any. */
#include "support/grids.h"
#include "support/lenses.h"

#include <math.h>

/* Sets `crossed` for the cells, of every level, that the ray passes through within `reach`. */
static void walk_ray(const test_grid *grid, const ray_list *rays, size_t ray, double reach,
                     uint8_t *crossed) {
    enum { STEPS = 200 };
    const float *origin = rays->batch.origin + 3 * ray;
    const float *direction = rays->batch.direction + 3 * ray;
    uint64_t key = ray;
    double offset = random_between(&key, 0, 1);
    for (int step = 0; step < STEPS; step++) {
        double t = (step + offset) * reach / STEPS, point[3];
        for (int axis = 0; axis < 3; axis++)
            point[axis] = origin[axis] + t * direction[axis];
        for (uint32_t level = 0; level < grid->options.levels; level++) {
            size_t cell = cell_in_level(grid, level, point);
            if (cell != NO_CELL)
                crossed[cell] = true;
        }
    }
}

static bool is_near_crossed(const test_grid *grid, const uint8_t *crossed, size_t cell) {
    enum { MARGIN = 3, WIDTH = 2 * MARGIN + 1 };
    double low[3], high[3];
    cell_bounds(grid, cell, low, high);
    for (int neighbour = 0; neighbour < WIDTH * WIDTH * WIDTH; neighbour++) {
        double point[3];
        for (int axis = 0, rest = neighbour; axis < 3; axis++, rest /= WIDTH)
            point[axis] = low[axis] + (rest % WIDTH - MARGIN + 0.5) * (high[axis] - low[axis]);
        size_t other = cell_in_level(grid, (uint32_t)(cell / grid->level_cells), point);
        if (other != NO_CELL && crossed[other])
            return true;
    }
    return false;
}

/* Marks a full grid. Returns the marked share of the cells that are over three from any ray. */
static double mark_and_check(const test_grid *grid, const rf_camera *cameras, uint32_t count,
                             const double *transform, double reach) {
    assert_ok(rf_grid_mark_unseen(grid->handle, cameras, count, transform, NULL));
    uint8_t *crossed = allocate(grid->cell_count, 1);
    for (uint32_t index = 0; index < count; index++) {
        ray_list rays = camera_rays(&cameras[index], view_request(transform));
        for (size_t ray = 0; ray < rays.count; ray++)
            if (has_direction(&rays, ray))
                walk_ray(grid, &rays, ray, reach, crossed);
        free_rays(&rays);
    }
    grid_cells cells = export_cells(grid);
    size_t crossed_count = 0, unseen = 0, distant = 0, distant_unseen = 0;
    for (size_t cell = 0; cell < grid->cell_count; cell++) {
        bool marked = cells.values[cell] == UNSEEN;
        check(!marked || !crossed[cell], "%s, fx %g: cell %zu is marked, yet a ray crosses it",
              rf_lens_name(cameras->lens), cameras->fx, cell);
        check(cells.binaries[cell] == !marked, "cell %zu is %d", cell, cells.binaries[cell]);
        crossed_count += crossed[cell];
        unseen += marked;
        if (cell % 11 == 0 && !crossed[cell] && !is_near_crossed(grid, crossed, cell)) {
            distant++;
            distant_unseen += marked;
        }
    }
    assert_true(crossed_count > 0);
    assert_int_equal(info_of(grid).unseen_cells, unseen);
    free(crossed);
    free_cells(&cells);
    return (double)distant_unseen / fmax((double)distant, 1);
}

static rf_grid_options around_the_cameras(void) {
    rf_grid_options shape = lopsided_grid(27, 22, 25, 2);
    shape.box = (rf_box){{-5, -4, -4.5F}, {5.5F, 4, 4.5F}};
    return shape;
}

static double mark_for_one(const rf_camera *camera, const double *transform) {
    test_grid grid = open_grid(around_the_cameras());
    double share = mark_and_check(&grid, camera, 1, transform, 22);
    rf_grid_close(grid.handle);
    return share;
}

TEST(an_ordinary_view_through_each_lens) {
    for (uint32_t lens = 0; lens < LENS_COUNT; lens++) {
        rf_camera camera = lens_camera((rf_lens)lens, lens, 40, 30);
        double share = mark_for_one(&camera, lens % 2 ? test_transform : NULL);
        check(share > 0.8, "%s: only %g of the distant cells", rf_lens_name(camera.lens), share);
    }
}

/* Some of these see behind themselves, fold over, or have no ray at the border of the image. */
TEST(wide_cropped_and_skewed_views_through_each_lens) {
    static const double focal_lengths[] = {16, 9, 6.4, 3};
    for (uint32_t lens = 0; lens < LENS_COUNT; lens++)
        for (uint32_t choice = 0; choice < COUNT_OF(focal_lengths); choice++) {
            rf_camera camera = lens_camera((rf_lens)lens, lens + choice, 40, 24);
            camera.fx = camera.fy = focal_lengths[choice];
            if (choice == 0)
                camera.cx = -4, camera.skew = 5;
            mark_for_one(&camera, NULL);
        }
}

TEST(views_narrower_than_a_cell) {
    static const uint32_t sizes[][2] = {{1, 1}, {300, 1}, {2, 200}};
    for (uint32_t choice = 0; choice < COUNT_OF(sizes); choice++) {
        rf_camera camera = plain_camera(choice, sizes[choice][0], sizes[choice][1]);
        camera.fx = camera.fy = 400;
        assert_true(mark_for_one(&camera, NULL) > 0.8);
    }
}

/* Each looks down on a cell or two of its own, so none can be left out unnoticed. */
TEST(a_survey_of_thousands_of_cameras) {
    enum { COLUMNS = 50, CAMERAS = 4001 };
    rf_camera *cameras = allocate(CAMERAS, sizeof *cameras);
    for (uint32_t index = 0; index < CAMERAS; index++) {
        uint32_t column = index % COLUMNS, row = index / COLUMNS;
        cameras[index] = (rf_camera){
            2,
            2,
            .fx = 12,
            .fy = 12,
            .cx = 1,
            .cy = 1,
            .camera_to_world = {{1, 0, 0, 0.5 + column}, {0, -1, 0, 0.5 + row}, {0, 0, -1, 3}}};
    }
    rf_grid_options shape = lopsided_grid(100, 90, 2, 1);
    shape.box = (rf_box){{0, 0, 0}, {100, 90, 1}};
    test_grid grid = open_grid(shape);
    double share = mark_and_check(&grid, cameras, CAMERAS, NULL, 4);
    check(share > 0.95, "only %g of the distant cells", share);
    free(cameras);
    rf_grid_close(grid.handle);
}

TEST(marks_outlast_updates_until_others_replace_them) {
    const rf_camera cameras[] = {plain_camera(0, 40, 30), plain_camera(3, 40, 30)};
    test_grid grid = open_grid(around_the_cameras()), fresh = open_grid(around_the_cameras());
    assert_ok(rf_grid_mark_unseen(grid.handle, &cameras[0], 1, NULL, NULL));
    uint64_t unseen = info_of(&grid).unseen_cells;
    assert_in_range(unseen, grid.cell_count / 2, grid.cell_count - 1);
    for (uint64_t step = 240; step <= 272; step += 16) {
        update_randomly(&grid, step, 1, 2);
        assert_int_equal(info_of(&grid).occupied_cells, grid.cell_count - unseen);
    }

    assert_ok(rf_grid_mark_unseen(grid.handle, &cameras[1], 1, NULL, NULL));
    assert_ok(rf_grid_mark_unseen(fresh.handle, &cameras[1], 1, NULL, NULL));
    assert_int_equal(info_of(&grid).unseen_cells, info_of(&fresh).unseen_cells);
    update_randomly(&grid, 0, 1, 2);
    grid_cells expected = export_cells(&fresh);
    assert_grid_holds(&grid, (grid_cells){expected.binaries, NULL});
    free_cells(&expected);
    rf_grid_close(grid.handle), rf_grid_close(fresh.handle);
}

TEST(a_bad_pose_is_refused_and_changes_nothing) {
    enum { CAMERAS = 3000 };
    rf_camera *cameras = allocate(CAMERAS, sizeof *cameras);
    for (uint32_t index = 0; index < CAMERAS; index++)
        cameras[index] = plain_camera(0, 4, 3);
    cameras[CAMERAS - 1].camera_to_world[2][3] = NAN;
    test_grid grid = open_noisy_grid(lopsided_grid(5, 6, 7, 2), 0.5);
    grid_cells before = export_cells(&grid);
    assert_status(RF_ERROR_ARGUMENT,
                  rf_grid_mark_unseen(grid.handle, cameras, CAMERAS, NULL, NULL));
    assert_message_has("pose");
    assert_status(RF_ERROR_ARGUMENT,
                  rf_grid_mark_unseen(grid.handle, cameras, 1, (double[12]){NAN}, NULL));
    assert_status(RF_ERROR_ARGUMENT, rf_grid_mark_unseen(grid.handle, NULL, 1, NULL, NULL));
    assert_grid_holds(&grid, before);
    free(cameras);
    free_cells(&before);
    rf_grid_close(grid.handle);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_ordinary_view_through_each_lens),
        cmocka_unit_test(wide_cropped_and_skewed_views_through_each_lens),
        cmocka_unit_test(views_narrower_than_a_cell),
        cmocka_unit_test(a_survey_of_thousands_of_cameras),
        cmocka_unit_test(marks_outlast_updates_until_others_replace_them),
        cmocka_unit_test(a_bad_pose_is_refused_and_changes_nothing),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
