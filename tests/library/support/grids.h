/* Occupancy grids, their cells on the host, and their geometry in double precision. */
#ifndef TESTS_GRIDS_H
#define TESTS_GRIDS_H

#include "arrays.h"

#define NO_CELL SIZE_MAX
#define UNSEEN (-1.0F)

typedef struct {
    rf_grid_options options;
    rf_grid *handle;
    size_t level_cells, cell_count;
} test_grid;

/* nerfacc's layout, in host memory. A bits_only grid has no values. */
typedef struct {
    uint8_t *binaries;
    float *values;
} grid_cells;

/* For the device under test, in a box that is neither a cube nor centred on the origin. */
rf_grid_options lopsided_grid(uint32_t x, uint32_t y, uint32_t z, uint32_t levels);

test_grid open_grid(rf_grid_options options);

/* Each cell is occupied with the given chance. Equal arguments give equal cells. */
test_grid open_noisy_grid(rf_grid_options options, double chance);

rf_grid_info info_of(const test_grid *grid);

void import_cells(const test_grid *grid, grid_cells cells);
grid_cells export_cells(const test_grid *grid);
void free_cells(grid_cells *cells);
void assert_grid_holds(const test_grid *grid, grid_cells expected);

file_contents save_grid(const test_grid *grid);

/* The index, among those of all levels, of this level's cell at the point; or NO_CELL. */
size_t cell_in_level(const test_grid *grid, uint32_t level, const double point[3]);

/* Of the finest level that holds the point; false outside all. */
bool is_occupied_at(const test_grid *grid, const uint8_t *binaries, const double point[3]);

void cell_bounds(const test_grid *grid, size_t cell, double low[3], double high[3]);

/* An update's points, and its densities, in pieces of at most `piece`. Arrays are on the host. */
size_t begin_update(const test_grid *grid, const rf_grid_update_options *options);
float *get_points(const test_grid *grid, size_t count, size_t piece);
void finish_update(const test_grid *grid, const float *densities, size_t count, size_t piece);

/* A whole update, with random densities from `low` to `high`. */
void update_randomly(const test_grid *grid, uint64_t training_step, double low, double high);

#endif
