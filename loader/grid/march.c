#include "grid/march.h"

#include <float.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/sized.h"

#define DEFAULT_FAR 1e10F

/* With a smaller cone, the growth of a step would be lost in rounding. */
#define MIN_CONE_ANGLE 1e-5F

/* The threads of a warp wait for each other where they diverge. So a small batch is spread over
 * about this many threads, most of them idle, which a large GPU runs all at once. */
#define SPREAD_THREADS 32768

static uint64_t group_count(uint64_t rays) {
    return rf_divide_up(rays, RF_GROUP_RAYS);
}

uint64_t rf_marcher_bytes(size_t max_rays) {
    return sizeof(rf_fit) + (group_count(max_rays) + 1) * sizeof(rf_counts) +
           max_rays * (RF_KEPT_RUNS * sizeof(rf_run) + sizeof(rf_ray_tally));
}

rf_status rf_marcher_open(rf_device device, size_t max_rays, rf_marcher **marcher) {
    RF_REQUIRE(marcher);
    *marcher = NULL;
    if (max_rays == 0 || max_rays > RF_MAX_MARCH_RAYS)
        return RF_FAIL(RF_ERROR_ARGUMENT, "a marcher takes from 1 to %d rays, not %zu",
                       RF_MAX_MARCH_RAYS, max_rays);
    rf_target target;
    RF_TRY(rf_target_find(device, &target));
    rf_marcher *made = malloc(sizeof *made);
    if (!made)
        return RF_OUT_OF_MEMORY("a marcher");
    *made = (rf_marcher){
        .target = target, .max_rays = (uint32_t)max_rays, .latest_ray_count = (uint32_t)max_rays};
    const rf_status status =
        rf_device_alloc(target.id, rf_marcher_bytes(max_rays), (void **)&made->memory);
    if (status == RF_OK)
        *marcher = made;
    else
        rf_marcher_close(made);
    return status;
}

void rf_marcher_close(rf_marcher *marcher) {
    if (!marcher)
        return;
    rf_device_free(marcher->target.id, marcher->memory);
    free(marcher);
}

static rf_status check_options(const rf_march_options *options) {
    if (!(options->step_size > 0 && isnormal(options->step_size)))
        return RF_FAIL(RF_ERROR_ARGUMENT, "step_size is %g; it must be positive and finite",
                       options->step_size);
    if (options->cone_angle != 0 &&
        !(options->cone_angle >= MIN_CONE_ANGLE && options->cone_angle <= 1))
        return RF_FAIL(RF_ERROR_ARGUMENT, "cone_angle is %g; it must be 0, or from %g to 1",
                       options->cone_angle, MIN_CONE_ANGLE);
    if (!(options->near >= 0 && options->near < INFINITY && options->far >= 0))
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "near and far are %g and %g; neither may be negative, and near is finite",
                       options->near, options->far);
    return RF_OK;
}

rf_status rf_march_prepare(const rf_marcher *marcher, const rf_grid *grid,
                           const rf_march_options *options, const rf_samples *samples,
                           rf_march_args *args) {
    RF_REQUIRE(marcher);
    RF_REQUIRE(grid);
    RF_REQUIRE(options);
    RF_REQUIRE(samples);
    rf_march_options chosen;
    RF_TRY(RF_READ_STRUCT(rf_march_options, &chosen, options));
    RF_TRY(rf_reserved_check(chosen.reserved, "rf_march_options"));
    RF_TRY(check_options(&chosen));
    if (marcher->target.id != grid->target.id)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "the marcher and the grid are on different devices; open both on one");
    *args = (rf_march_args){
        .cells = grid->cells,
        .lanes = marcher->target.backend->lanes,
        .step = chosen.step_size,
        .cone = chosen.cone_angle,
        .near = chosen.near,
        .far = chosen.far > 0 ? fminf(chosen.far, FLT_MAX) : DEFAULT_FAR,
        .jitter = chosen.jitter ? chosen.step_size : 0,
        .jitter_key = rf_mix(0, chosen.seed),
        .fit = marcher->memory,
        .groups = (rf_counts *)(marcher->memory + 1),
    };
    args->runs = (rf_run *)(args->groups + group_count(marcher->max_rays) + 1);
    args->tallies = (rf_ray_tally *)(args->runs + (size_t)marcher->max_rays * RF_KEPT_RUNS);
    return RF_READ_STRUCT(rf_samples, &args->samples, samples);
}

rf_status rf_march_more(rf_marcher *marcher, rf_march_args *args, void *queue,
                        rf_march_result *total) {
    const rf_backend *backend = marcher->target.backend;
    const uint64_t groups = group_count(args->ray_count);
    rf_fit fit;
    args->first_sample = total->sample_count;
    for (args->spacing = args->lanes; args->spacing > RF_MAX(SPREAD_THREADS / args->ray_count, 1);)
        args->spacing /= 2;
    RF_TRY(
        backend->run(rf_count_samples_id, args, (uint64_t)args->ray_count * args->spacing, queue));
    RF_TRY(backend->run(rf_sum_groups_id, args, groups, queue));
    RF_TRY(backend->scan(args->groups, groups, queue));
    RF_TRY(backend->run(rf_fit_rays_id, args, groups, queue));
    RF_TRY(backend->run(rf_write_samples_id, args, (uint64_t)args->ray_count * args->lanes, queue));
    RF_TRY(backend->copy(&fit, args->fit, sizeof fit, queue));
    RF_TRY(backend->queue_finish(queue));
    total->ray_count += fit.ray_count;
    total->sample_count += fit.samples.items;
    total->invalid_rays += fit.samples.invalid;
    return RF_OK;
}

rf_status rf_march_no_room(const rf_march_args *args) {
    return RF_FAIL(RF_ERROR_BUDGET,
                   "one ray has more samples than the capacity of %zu; raise that or the step_size",
                   args->samples.capacity);
}

static rf_status read_rays(rf_rays *rays, const rf_rays *given) {
    RF_REQUIRE(given);
    RF_TRY(RF_READ_STRUCT(rf_rays, rays, given));
    if (rays->first > rays->count)
        return RF_FAIL(RF_ERROR_ARGUMENT, "rf_rays.first is %zu, past its count of %zu",
                       rays->first, rays->count);
    if (rays->first < rays->count) {
        RF_REQUIRE(rays->origin);
        RF_REQUIRE(rays->direction);
    }
    return RF_OK;
}

static rf_status march(rf_marcher *marcher, rf_march_args *args, void *queue,
                       rf_march_result *total) {
    RF_RETURN_ON_TARGET(&marcher->target, rf_march_more(marcher, args, queue, total));
}

rf_status rf_march(rf_marcher *marcher, const rf_grid *grid, const rf_rays *rays,
                   const rf_march_options *options, const rf_samples *samples,
                   rf_march_result *result, void *cuda_stream) {
    RF_REQUIRE(result);
    rf_march_result total = {0};
    rf_march_args args;
    RF_TRY(RF_WRITE_STRUCT(rf_march_result, result, &total));
    RF_TRY(rf_march_prepare(marcher, grid, options, samples, &args));
    RF_TRY(read_rays(&args.rays, rays));
    RF_REFUSE_GRAPH_CAPTURE(&marcher->target, cuda_stream);
    args.ray_count = (uint32_t)RF_MIN(args.rays.count - args.rays.first, marcher->max_rays);
    if (args.ray_count == 0)
        return RF_OK;
    RF_TRY(march(marcher, &args, cuda_stream, &total));
    return total.ray_count ? RF_WRITE_STRUCT(rf_march_result, result, &total)
                           : rf_march_no_room(&args);
}

rf_status rf_intersect_box(rf_device device, const rf_rays *rays, const rf_box *box, float *enter,
                           float *leave, void *cuda_stream) {
    RF_REQUIRE(box);
    rf_clip_rays_args args = {.box = *box, .enter = enter, .leave = leave};
    rf_target target;
    RF_TRY(read_rays(&args.rays, rays));
    RF_TRY(rf_box_check(box));
    RF_TRY(rf_target_find(device, &target));
    if (args.rays.first < args.rays.count) {
        RF_REQUIRE(enter);
        RF_REQUIRE(leave);
    }
    RF_REFUSE_GRAPH_CAPTURE(&target, cuda_stream);
    return RF_RUN(&target, clip_rays, &args, args.rays.count - args.rays.first, cuda_stream);
}
