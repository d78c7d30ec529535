/* Opens and describes grids, and converts them to and from nerfacc's layout. */
#include "grid/grid.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/sized.h"
#include "grid/saved.h"

#define DEFAULT_RESOLUTION 128

static uint64_t cell_count(const rf_cells *cells) {
    return (uint64_t)cells->levels * cells->resolution[0] * cells->resolution[1] *
           cells->resolution[2];
}

/* Fills in the options and the shape of the cells, of a grid that is zeroed. */
static rf_status shape_grid(rf_grid *grid, const rf_grid_options *given) {
    rf_grid_options *options = &grid->options;
    rf_cells *cells = &grid->cells;
    RF_TRY(RF_READ_STRUCT(rf_grid_options, options, given));
    RF_TRY(rf_box_check(&options->box));
    options->bits_only = options->bits_only != 0;
    cells->levels = options->levels = RF_MAX(options->levels, 1);
    cells->level_bricks = 1;
    bool within_limits = cells->levels <= RF_MAX_GRID_LEVELS;
    for (int axis = 0; axis < 3; axis++) {
        if (options->resolution[axis] == 0)
            options->resolution[axis] = DEFAULT_RESOLUTION;
        within_limits &= options->resolution[axis] <= RF_MAX_GRID_SIDE;
        cells->resolution[axis] = options->resolution[axis];
        cells->bricks[axis] = (uint32_t)rf_divide_up(cells->resolution[axis], RF_BRICK_SIDE);
        cells->level_bricks *= cells->bricks[axis];
        cells->centre[axis] = (options->box.min[axis] + options->box.max[axis]) / 2;
        cells->half[axis] = (options->box.max[axis] - options->box.min[axis]) / 2;
    }
    if (!within_limits || cell_count(cells) > RF_MAX_GRID_CELLS)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "a grid of %ux%ux%u cells and %u levels is too large; the limits are %d a "
                       "side, %d levels and 2^32 cells",
                       cells->resolution[0], cells->resolution[1], cells->resolution[2],
                       cells->levels, RF_MAX_GRID_SIDE, RF_MAX_GRID_LEVELS);
    return RF_OK;
}

uint64_t rf_grid_brick_count(const rf_grid *grid) {
    return (uint64_t)grid->cells.levels * grid->cells.level_bricks;
}

static size_t tally_bytes(const rf_grid *grid) {
    return (size_t)grid->cells.levels * RF_TALLY_PARTS * sizeof(rf_tally);
}

/* Where each array starts in the grid's memory. The occupied bits come first. */
typedef struct layout {
    uint64_t seen, values, invalid_count, tallies, chosen, before, end;
} layout;

static layout layout_of(const rf_grid *grid) {
    const uint64_t bricks = rf_grid_brick_count(grid), updatable = !grid->options.bits_only;
    layout at;
    at.seen = bricks * sizeof(uint64_t);
    at.values = at.seen + bricks * sizeof(uint64_t);
    at.invalid_count = at.values + updatable * bricks * RF_BRICK_CELLS * sizeof(float);
    at.tallies = at.invalid_count + sizeof *grid->cells.invalid_count;
    at.chosen = at.tallies + tally_bytes(grid);
    at.before = at.chosen + updatable * bricks * sizeof(uint64_t);
    at.end = at.before + updatable * (bricks + 1) * sizeof(rf_counts);
    return at;
}

uint64_t rf_grid_state_bytes(const rf_grid *grid) {
    return layout_of(grid).tallies;
}

static rf_grid_info sizes_of(const rf_grid *grid) {
    return (rf_grid_info){.device_bytes = layout_of(grid).end,
                          .saved_bytes = rf_saved_grid_bytes(rf_grid_state_bytes(grid)),
                          .cell_count = cell_count(&grid->cells)};
}

rf_status rf_grid_plan(const rf_grid_options *options, rf_grid_info *info) {
    RF_REQUIRE(options);
    RF_REQUIRE(info);
    rf_grid grid = {0};
    RF_TRY(shape_grid(&grid, options));
    const rf_grid_info sizes = sizes_of(&grid);
    return RF_WRITE_STRUCT(rf_grid_info, info, &sizes);
}

static rf_status build_grid(rf_grid *grid, const rf_grid_options *options) {
    RF_TRY(shape_grid(grid, options));
    RF_TRY(rf_target_find(grid->options.device, &grid->target));
    RF_TRY(rf_target_refuse_graph_capture(&grid->target, NULL, "rf_grid_open"));
    const layout at = layout_of(grid);
    grid->host_tallies = malloc(tally_bytes(grid));
    if (!grid->host_tallies)
        return RF_OUT_OF_MEMORY("a grid");
    RF_TRY(rf_device_alloc(grid->target.id, at.end, (void **)&grid->memory));

    grid->cells.occupied = (uint64_t *)grid->memory;
    grid->cells.seen = (uint64_t *)(grid->memory + at.seen);
    grid->cells.values = grid->options.bits_only ? NULL : (float *)(grid->memory + at.values);
    grid->cells.invalid_count = (unsigned long long *)(grid->memory + at.invalid_count);
    grid->tallies = (rf_tally *)(grid->memory + at.tallies);
    grid->proposal = (rf_proposal){.cells = grid->cells,
                                   .chosen = (uint64_t *)(grid->memory + at.chosen),
                                   .before = (rf_counts *)(grid->memory + at.before)};

    /* The copy blocks, so that the grid is ready for any CUDA stream. */
    const unsigned long long none = 0;
    const rf_fill_grid_args fill = {grid->cells};
    RF_TRY(RF_RUN(&grid->target, fill_grid, &fill, rf_grid_brick_count(grid), NULL));
    return rf_device_copy(grid->target.id, grid->cells.invalid_count, &none, sizeof none, NULL);
}

rf_status rf_grid_open(const rf_grid_options *options, rf_grid **grid) {
    RF_REQUIRE(grid);
    *grid = NULL;
    RF_REQUIRE(options);
    rf_grid *made = calloc(1, sizeof *made);
    if (!made)
        return RF_OUT_OF_MEMORY("a grid");
    const rf_status status = build_grid(made, options);
    if (status == RF_OK)
        *grid = made;
    else
        rf_grid_close(made);
    return status;
}

void rf_grid_close(rf_grid *grid) {
    if (!grid)
        return;
    rf_device_free(grid->target.id, grid->memory);
    free(grid->host_tallies);
    free(grid);
}

rf_status rf_grid_add_up(rf_grid *grid, void *queue, rf_grid_totals *totals) {
    const uint32_t parts = grid->cells.levels * RF_TALLY_PARTS;
    const rf_tally_cells_args args = {grid->cells, grid->tallies};
    RF_TRY(RF_RUN(&grid->target, tally_cells, &args, parts, queue));
    RF_TRY(rf_device_copy(grid->target.id, grid->host_tallies, grid->tallies, tally_bytes(grid),
                          queue));
    double value_sum = 0;
    *totals = (rf_grid_totals){0};
    for (uint32_t part = 0; part < parts; part++) {
        value_sum += grid->host_tallies[part].value_sum;
        totals->seen += grid->host_tallies[part].seen;
        totals->occupied[part / RF_TALLY_PARTS] += grid->host_tallies[part].occupied;
    }
    totals->mean_value = totals->seen ? value_sum / (double)totals->seen : 0;
    return RF_OK;
}

rf_status rf_grid_get_info(rf_grid *grid, rf_grid_info *info, void *cuda_stream) {
    RF_REQUIRE(grid);
    RF_REQUIRE(info);
    RF_REFUSE_GRAPH_CAPTURE(&grid->target, cuda_stream);
    rf_grid_info ours = sizes_of(grid);
    rf_grid_totals totals;
    RF_TRY(rf_grid_add_up(grid, cuda_stream, &totals));
    RF_TRY(rf_device_copy(grid->target.id, &ours.invalid_densities, grid->cells.invalid_count,
                          sizeof ours.invalid_densities, cuda_stream));
    for (uint32_t level = 0; level < grid->cells.levels; level++)
        ours.occupied_cells += totals.occupied[level];
    ours.unseen_cells = ours.cell_count - totals.seen;
    ours.mean_value = totals.mean_value;
    return RF_WRITE_STRUCT(rf_grid_info, info, &ours);
}

static rf_status check_exchange(const rf_grid *grid, const float *values) {
    RF_REQUIRE(grid);
    if (values && grid->options.bits_only)
        return RF_FAIL(RF_ERROR_ARGUMENT, "a bits_only grid has no values; pass NULL for them");
    return RF_OK;
}

rf_status rf_grid_import(rf_grid *grid, const uint8_t *binaries, const float *values,
                         void *cuda_stream) {
    RF_TRY(check_exchange(grid, values));
    RF_REFUSE_GRAPH_CAPTURE(&grid->target, cuda_stream);
    const rf_import_grid_args args = {grid->cells, binaries, values};
    return RF_RUN(&grid->target, import_grid, &args, rf_grid_brick_count(grid), cuda_stream);
}

rf_status rf_grid_export(const rf_grid *grid, uint8_t *binaries, float *values, void *cuda_stream) {
    RF_TRY(check_exchange(grid, values));
    RF_REFUSE_GRAPH_CAPTURE(&grid->target, cuda_stream);
    const rf_export_grid_args args = {grid->cells, binaries, values};
    return RF_RUN(&grid->target, export_grid, &args, rf_grid_brick_count(grid), cuda_stream);
}
