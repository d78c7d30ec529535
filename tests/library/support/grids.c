#include "grids.h"

rf_grid_options lopsided_grid(uint32_t x, uint32_t y, uint32_t z, uint32_t levels) {
    return (rf_grid_options){.size = sizeof(rf_grid_options),
                             .device = test_device,
                             .box = {{-1.1F, -0.4F, 0.3F}, {0.9F, 0.8F, 1.9F}},
                             .resolution = {x, y, z},
                             .levels = levels};
}

test_grid open_grid(rf_grid_options options) {
    test_grid grid = {.options = options};
    assert_ok(rf_grid_open(&options, &grid.handle));
    grid.level_cells =
        (size_t)options.resolution[0] * options.resolution[1] * options.resolution[2];
    grid.cell_count = grid.level_cells * options.levels;
    return grid;
}

test_grid open_noisy_grid(rf_grid_options options, double chance) {
    test_grid grid = open_grid(options);
    grid_cells cells = {allocate(grid.cell_count, 1), NULL};
    uint64_t key = grid.cell_count;
    for (size_t cell = 0; cell < grid.cell_count; cell++)
        cells.binaries[cell] = random_between(&key, 0, 1) < chance || chance == 1;
    import_cells(&grid, cells);
    free_cells(&cells);
    return grid;
}

rf_grid_info info_of(const test_grid *grid) {
    rf_grid_info info = RF_INIT(rf_grid_info);
    assert_ok(rf_grid_get_info(grid->handle, &info, NULL));
    return info;
}

void import_cells(const test_grid *grid, grid_cells cells) {
    rf_device device = grid->options.device;
    uint8_t *binaries = upload(device, cells.binaries, grid->cell_count);
    float *values = upload(device, cells.values, grid->cell_count * sizeof(float));
    assert_ok(rf_grid_import(grid->handle, binaries, values, NULL));
    release(device, binaries, grid->cell_count);
    release(device, values, grid->cell_count * sizeof(float));
}

grid_cells export_cells(const test_grid *grid) {
    rf_device device = grid->options.device;
    size_t value_bytes = grid->cell_count * sizeof(float);
    uint8_t *binaries = device_array(device, grid->cell_count);
    float *values = grid->options.bits_only ? NULL : device_array(device, value_bytes);
    assert_ok(rf_grid_export(grid->handle, binaries, values, NULL));
    return (grid_cells){take_home(device, binaries, grid->cell_count),
                        values ? take_home(device, values, value_bytes) : NULL};
}

void free_cells(grid_cells *cells) {
    free(cells->binaries);
    free(cells->values);
}

void assert_grid_holds(const test_grid *grid, grid_cells expected) {
    grid_cells found = export_cells(grid);
    for (size_t cell = 0; cell < grid->cell_count; cell++) {
        check(found.binaries[cell] == expected.binaries[cell], "cell %zu is %d, not %d", cell,
              found.binaries[cell], expected.binaries[cell]);
        if (found.values && expected.values)
            check(found.values[cell] == expected.values[cell], "cell %zu holds %.9g, not %.9g",
                  cell, found.values[cell], expected.values[cell]);
    }
    free_cells(&found);
}

file_contents save_grid(const test_grid *grid) {
    size_t bytes = info_of(grid).saved_bytes;
    void *saved = device_array(RF_DEVICE_CPU, bytes);
    assert_ok(rf_grid_save(grid->handle, saved, bytes, NULL));
    return (file_contents){take_home(RF_DEVICE_CPU, saved, bytes), bytes};
}

static double level_side(const test_grid *grid, uint32_t level, int axis) {
    return ((double)grid->options.box.max[axis] - grid->options.box.min[axis]) * (1U << level);
}

static double level_corner(const test_grid *grid, uint32_t level, int axis) {
    const rf_box *box = &grid->options.box;
    return ((double)box->min[axis] + box->max[axis] - level_side(grid, level, axis)) / 2;
}

size_t cell_in_level(const test_grid *grid, uint32_t level, const double point[3]) {
    size_t cell = level;
    for (int axis = 0; axis < 3; axis++) {
        uint32_t resolution = grid->options.resolution[axis];
        double share =
            (point[axis] - level_corner(grid, level, axis)) / level_side(grid, level, axis);
        if (!(share >= 0 && share < 1))
            return NO_CELL;
        cell = cell * resolution + (size_t)(share * resolution);
    }
    return cell;
}

bool is_occupied_at(const test_grid *grid, const uint8_t *binaries, const double point[3]) {
    for (uint32_t level = 0; level < grid->options.levels; level++) {
        size_t cell = cell_in_level(grid, level, point);
        if (cell != NO_CELL)
            return binaries[cell];
    }
    return false;
}

void cell_bounds(const test_grid *grid, size_t cell, double low[3], double high[3]) {
    uint32_t level = (uint32_t)(cell / grid->level_cells);
    for (int axis = 2; axis >= 0; axis--) {
        uint32_t resolution = grid->options.resolution[axis];
        double side = level_side(grid, level, axis) / resolution;
        low[axis] = level_corner(grid, level, axis) + (double)(cell % resolution) * side;
        high[axis] = low[axis] + side;
        cell /= resolution;
    }
}

size_t begin_update(const test_grid *grid, const rf_grid_update_options *options) {
    uint64_t count = UINT64_MAX;
    assert_ok(rf_grid_begin_update(grid->handle, options, &count, NULL));
    assert_in_range(count, 0, 2 * grid->cell_count);
    return count;
}

float *get_points(const test_grid *grid, size_t count, size_t piece) {
    float *points = device_array(grid->options.device, count * sizeof(float[3]));
    for (size_t first = 0; first < count; first += piece)
        assert_ok(rf_grid_get_points(grid->handle, first,
                                     piece < count - first ? piece : count - first,
                                     points + 3 * first, NULL));
    return take_home(grid->options.device, points, count * sizeof(float[3]));
}

void finish_update(const test_grid *grid, const float *densities, size_t count, size_t piece) {
    float *uploaded = upload(grid->options.device, densities, count * sizeof(float));
    for (size_t first = 0; first < count; first += piece)
        assert_ok(rf_grid_put_densities(grid->handle, first,
                                        piece < count - first ? piece : count - first,
                                        uploaded + first, NULL));
    assert_ok(rf_grid_end_update(grid->handle, NULL));
    release(grid->options.device, uploaded, count * sizeof(float));
}

void update_randomly(const test_grid *grid, uint64_t training_step, double low, double high) {
    rf_grid_update_options options = RF_INIT(rf_grid_update_options);
    options.training_step = training_step;
    size_t count = begin_update(grid, &options);
    float *densities = allocate(count, sizeof(float));
    for (size_t point = 0; point < count; point++)
        densities[point] = random_between(&training_step, low, high);
    finish_update(grid, densities, count, count);
    free(densities);
}
