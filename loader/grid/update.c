/* The steps of a grid's update, and the marking of unseen cells. */
#include <inttypes.h>

#include "base/error.h"
#include "base/sized.h"
#include "grid/grid.h"

#define CERTAIN ((uint64_t)1 << 32)

static rf_status read_options(rf_grid_update_options *options,
                              const rf_grid_update_options *given) {
    RF_TRY(RF_READ_STRUCT(rf_grid_update_options, options, given));
    if (!(options->step_size >= 0 && options->step_size < INFINITY && options->decay >= 0 &&
          options->decay <= 1 && options->threshold >= 0))
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "the update's step_size, decay and threshold are %g, %g and %g; none may be "
                       "negative or NaN, and decay is at most 1",
                       options->step_size, options->decay, options->threshold);
    options->warmup_steps = options->warmup_steps ? options->warmup_steps : 256;
    options->step_size = options->step_size > 0 ? options->step_size : 1;
    options->decay = options->decay > 0 ? options->decay : 0.95F;
    options->threshold = options->threshold > 0 ? options->threshold : 0.01F;
    return RF_OK;
}

static rf_status choose_cells(rf_grid *grid, void *queue) {
    rf_choose_cells_args args = {.proposal = grid->proposal, .chance = CERTAIN};
    if (grid->update.training_step >= grid->update.warmup_steps) {
        const uint32_t *resolution = grid->cells.resolution;
        const uint64_t quarter = (uint64_t)resolution[0] * resolution[1] * resolution[2] / 4;
        rf_grid_totals totals;
        RF_TRY(rf_grid_add_up(grid, queue, &totals));
        args.chance = CERTAIN / 4;
        for (uint32_t level = 0; level < grid->cells.levels; level++)
            args.occupied_chance[level] = CERTAIN * quarter / RF_MAX(totals.occupied[level], 1);
    }
    return RF_RUN(&grid->target, choose_cells, &args, rf_grid_brick_count(grid), queue);
}

rf_status rf_grid_begin_update(rf_grid *grid, const rf_grid_update_options *options,
                               uint64_t *point_count, void *cuda_stream) {
    RF_REQUIRE(grid);
    RF_REQUIRE(point_count);
    *point_count = 0;
    RF_REFUSE_GRAPH_CAPTURE(&grid->target, cuda_stream);
    grid->updating = false;
    if (grid->options.bits_only)
        return RF_FAIL(
            RF_ERROR_ARGUMENT,
            "a bits_only grid cannot be updated; set its cells yourself, or open another");
    RF_TRY(read_options(&grid->update, options));
    grid->proposal.key = rf_mix(rf_mix(0, grid->update.seed), grid->update.training_step);

    const uint64_t bricks = rf_grid_brick_count(grid);
    RF_TRY(choose_cells(grid, cuda_stream));
    RF_TRY(rf_target_scan(&grid->target, grid->proposal.before, bricks, cuda_stream));
    RF_TRY(rf_device_copy(grid->target.id, &grid->point_count, &grid->proposal.before[bricks].items,
                          sizeof grid->point_count, cuda_stream));
    grid->updating = true;
    *point_count = grid->point_count;
    return RF_OK;
}

static rf_status check_piece(const rf_grid *grid, uint64_t first, size_t count, const void *array) {
    RF_REQUIRE(grid);
    if (count)
        RF_REQUIRE(array);
    if (!grid->updating)
        return RF_FAIL(RF_ERROR_ARGUMENT, "no update is under way; call rf_grid_begin_update");
    if (first > grid->point_count || count > grid->point_count - first)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%zu points from number %" PRIu64 " on reach past the update's %" PRIu64,
                       count, first, grid->point_count);
    return RF_OK;
}

rf_status rf_grid_get_points(const rf_grid *grid, uint64_t first, size_t count, float *points,
                             void *cuda_stream) {
    RF_TRY(check_piece(grid, first, count, points));
    RF_REFUSE_GRAPH_CAPTURE(&grid->target, cuda_stream);
    const rf_place_points_args args = {grid->proposal, first, points};
    return RF_RUN(&grid->target, place_points, &args, count, cuda_stream);
}

rf_status rf_grid_put_densities(rf_grid *grid, uint64_t first, size_t count, const float *densities,
                                void *cuda_stream) {
    RF_TRY(check_piece(grid, first, count, densities));
    RF_REFUSE_GRAPH_CAPTURE(&grid->target, cuda_stream);
    const rf_take_densities_args args = {grid->proposal, first, densities, grid->update.step_size,
                                         grid->update.decay};
    return RF_RUN(&grid->target, take_densities, &args, count, cuda_stream);
}

rf_status rf_grid_end_update(rf_grid *grid, void *cuda_stream) {
    RF_TRY(check_piece(grid, 0, 0, NULL));
    RF_REFUSE_GRAPH_CAPTURE(&grid->target, cuda_stream);
    rf_grid_totals totals;
    RF_TRY(rf_grid_add_up(grid, cuda_stream, &totals));
    const rf_threshold_cells_args args = {grid->cells,
                                          fminf((float)totals.mean_value, grid->update.threshold)};
    RF_TRY(RF_RUN(&grid->target, threshold_cells, &args, rf_grid_brick_count(grid), cuda_stream));
    RF_TRY(rf_target_finish(&grid->target, cuda_stream));
    grid->updating = false;
    return RF_OK;
}

rf_status rf_grid_mark_unseen(rf_grid *grid, const rf_camera *cameras, uint32_t count,
                              const double *world_transform, void *cuda_stream) {
    RF_REQUIRE(grid);
    rf_world world;
    RF_TRY(rf_world_init(&world, world_transform));
    RF_TRY(rf_cameras_check(cameras, count));
    RF_REFUSE_GRAPH_CAPTURE(&grid->target, cuda_stream);

    for (uint32_t done = 0; done < count;) {
        rf_see_cells_args args = {.cells = grid->cells, .first = done == 0};
        while (args.count < RF_FRUSTA_AT_ONCE && done < count)
            args.frusta[args.count++] = rf_frustum_of(&cameras[done++], &world);
        args.last = done == count;
        RF_TRY(RF_RUN(&grid->target, see_cells, &args, rf_grid_brick_count(grid), cuda_stream));
    }
    return RF_OK;
}
