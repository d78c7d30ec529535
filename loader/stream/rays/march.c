/* Marches a stream's rays until the arrays of samples are full. */
#include "grid/march.h"
#include "base/sized.h"
#include "stream/rays/take.h"

/* More than fitted last time, so that one round nearly always decides. How many rays are tried
 * changes the cost, never the result. */
static uint64_t rays_to_try(const rf_marcher *marcher) {
    return marcher->latest_ray_count + marcher->latest_ray_count / 4 + 1024;
}

static rf_status fill(rf_stream *stream, rf_marcher *marcher, rf_march_args *args,
                      const rf_batch *batch, void *queue, rf_march_result *total) {
    for (uint64_t tried = rays_to_try(marcher);; tried = RF_MIN(4 * tried, marcher->max_rays)) {
        const uint64_t row = total->ray_count, position = stream->position + row;
        const uint64_t wanted = RF_MIN(tried, marcher->max_rays - row);
        args->rays.first = row;
        args->ray_count = (uint32_t)RF_MIN(wanted, rf_rays_horizon(stream, position) - position);
        RF_TRY(rf_rays_draw_ahead(stream, row, args->ray_count, batch, queue));
        RF_TRY(rf_march_more(marcher, args, queue, total));
        RF_TRY(rf_rays_release(stream, stream->position + total->ray_count, queue));
        if (total->ray_count < row + args->ray_count || total->ray_count == marcher->max_rays)
            return RF_OK;
    }
}

static rf_status take_rays(rf_stream *stream, rf_marcher *marcher, rf_march_args *args,
                           const rf_batch *batch, void *queue, rf_march_result *total) {
    RF_TRY(rf_stream_begin_call(stream, marcher->max_rays, queue));
    const rf_status status = fill(stream, marcher, args, batch, queue, total);
    return rf_stream_end_call(stream, status, total->ray_count, queue);
}

static rf_status take_rays_on_device(rf_stream *stream, rf_marcher *marcher, rf_march_args *args,
                                     const rf_batch *batch, void *queue, rf_march_result *total) {
    RF_RETURN_ON_TARGET(&marcher->target, take_rays(stream, marcher, args, batch, queue, total));
}

rf_status rf_stream_march(rf_stream *stream, rf_marcher *marcher, const rf_grid *grid,
                          const rf_march_options *options, const rf_batch *batch,
                          const rf_samples *samples, rf_march_result *result, void *cuda_stream) {
    RF_REQUIRE(result);
    rf_march_result total = {0};
    rf_march_args args;
    rf_batch arrays;
    RF_TRY(RF_WRITE_STRUCT(rf_march_result, result, &total));
    RF_TRY(rf_stream_require_output(stream, RF_GIVES_RAYS));
    if (rf_kind_of(stream) == &rf_stream_of_patches)
        return RF_FAIL(
            RF_ERROR_ARGUMENT,
            "%s: filling a budget of samples would cut patches; use rf_stream_next and rf_march",
            stream->store->path);
    RF_TRY(rf_march_prepare(marcher, grid, options, samples, &args));
    RF_TRY(rf_rays_read_batch(stream, &arrays, batch, marcher->max_rays));
    if (!arrays.origin || !arrays.direction)
        return RF_FAIL(RF_ERROR_ARGUMENT, "marching needs a batch with origin and direction");
    if (rf_stream_device(stream) != marcher->target.id)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: the stream and the marcher are on different devices; open both on one",
                       stream->store->path);
    RF_REFUSE_GRAPH_CAPTURE(&marcher->target, cuda_stream);

    args.rays = (rf_rays){
        .origin = arrays.origin, .direction = arrays.direction, .first_number = stream->position};
    RF_TRY(take_rays_on_device(stream, marcher, &args, &arrays, cuda_stream, &total));
    if (total.ray_count == 0)
        return rf_march_no_room(&args);
    marcher->latest_ray_count = (uint32_t)total.ray_count;
    return RF_WRITE_STRUCT(rf_march_result, result, &total);
}
