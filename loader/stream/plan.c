#include "stream/plan.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/launcher.h"
#include "base/sized.h"
#include "stream/prefetch/worker.h"
#include "stream/spare.h"

/* CUDA hands out memory in these steps. The CPU rounds its budget likewise, so that it gives the
 * same rays. */
#define BUDGET_STEP (2 * RF_MIB)

#define AUTO_FRACTION 0.05
#define MIN_AUTO_BUDGET (64 * RF_MIB)
#define MAX_AUTO_BUDGET (2048 * RF_MIB)
#define DEFAULT_HOST_BUDGET (128 * RF_MIB)
#define DEFAULT_HOST_BUDGET_WITH_LAYERS (1024 * RF_MIB)
#define MAX_AUTO_THREADS 16

static rf_status check_options(rf_stream_options *options) {
    options->world_size = RF_MAX(options->world_size, 1);
    if (options->rank >= options->world_size)
        return RF_FAIL(RF_ERROR_ARGUMENT, "rank %u is not in a world of %u; ranks count from 0",
                       options->rank, options->world_size);
    if (!(options->budget_fraction >= 0 && options->budget_fraction <= 1))
        return RF_FAIL(RF_ERROR_ARGUMENT, "budget_fraction is %g; it must be from 0 to 1",
                       options->budget_fraction);
    if (options->threads > RF_MAX_WORKERS)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%u threads are too many; a stream takes at most %d",
                       options->threads, RF_MAX_WORKERS);
    if (options->patch_size == 1 || options->patch_size > RF_MAX_PATCH_SIZE)
        return RF_FAIL(RF_ERROR_ARGUMENT, "patch_size is %u; it must be 0, or from 2 to %d",
                       options->patch_size, RF_MAX_PATCH_SIZE);
    if (options->order_version > RF_LATEST_ORDER)
        return RF_FAIL(RF_ERROR_UNSUPPORTED,
                       "order version %u is one that rayfeed %s lacks; give 0, 1 or 2, or upgrade",
                       options->order_version, rf_version());
    RF_TRY(rf_reserved_check(options->reserved, "rf_stream_options"));
    if ((uint32_t)options->io > RF_IO_PREAD)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%d is no I/O method; give an rf_io", (int)options->io);
    return rf_background_check(&options->background);
}

/* One core is left to the trainer. */
static uint32_t automatic_threads(uint32_t local_ranks) {
    const uint32_t cores = rf_rank_cores(local_ranks);
    return RF_MIN(RF_MAX(cores, 2) - 1, MAX_AUTO_THREADS);
}

static uint64_t host_budget(const rf_stream_options *options) {
    if (options->host_budget_bytes)
        return options->host_budget_bytes;
    return options->layer_count ? DEFAULT_HOST_BUDGET_WITH_LAYERS : DEFAULT_HOST_BUDGET;
}

static uint64_t all_workers_bytes(const rf_blueprint *blueprint) {
    return blueprint->threads * rf_worker_bytes(&blueprint->selection, blueprint->item);
}

static rf_status choose_threads(rf_blueprint *blueprint) {
    const rf_stream_options *options = &blueprint->options;
    const rf_store *store = blueprint->selection.store;
    const uint64_t budget = host_budget(options);
    const uint64_t each = rf_worker_bytes(&blueprint->selection, blueprint->item);
    if (budget < each)
        return RF_FAIL(RF_ERROR_BUDGET,
                       "%s: a host budget of %" PRIu64 " bytes is too small; give at least %" PRIu64
                       " bytes",
                       store->path, budget, each);
    blueprint->threads = (uint32_t)RF_MIN(options->threads, budget / each);
    return RF_OK;
}

static uint64_t camera_bytes(const rf_blueprint *blueprint) {
    return blueprint->camera_count * sizeof(rf_device_camera);
}

static uint64_t budget_for_area(const rf_blueprint *blueprint, uint64_t area_bytes) {
    return rf_round_up(camera_bytes(blueprint) + area_bytes, BUDGET_STEP);
}

static uint64_t room_in(const rf_blueprint *blueprint, uint64_t budget_bytes) {
    return budget_bytes / BUDGET_STEP * BUDGET_STEP - camera_bytes(blueprint);
}

uint64_t rf_room_bytes(const rf_blueprint *blueprint) {
    return room_in(blueprint, blueprint->budget_bytes);
}

uint64_t rf_budget_for(const rf_blueprint *blueprint, uint64_t ring_items) {
    return budget_for_area(blueprint, rf_item_bytes(blueprint, ring_items));
}

static rf_status choose_budget(rf_blueprint *blueprint) {
    const rf_stream_options *options = &blueprint->options;
    uint64_t budget = options->budget_bytes;
    if (!budget) {
        rf_device_info device = RF_INIT(rf_device_info);
        RF_TRY(rf_device_query(blueprint->target.id, &device));
        const double fraction = options->budget_fraction ? options->budget_fraction : AUTO_FRACTION;
        budget = (uint64_t)(fraction * (double)device.free_bytes);
        if (!options->budget_fraction)
            budget = RF_MAX(RF_MIN(RF_MAX(budget, MIN_AUTO_BUDGET), MAX_AUTO_BUDGET),
                            blueprint->min_budget_bytes);
    }
    if (budget < blueprint->min_budget_bytes)
        return RF_FAIL(RF_ERROR_BUDGET,
                       "%s: a budget of %" PRIu64 " bytes is too small; give at least %" PRIu64
                       " MiB (%" PRIu64 " bytes)",
                       blueprint->selection.store->path, budget,
                       blueprint->min_budget_bytes / RF_MIB, blueprint->min_budget_bytes);
    blueprint->budget_bytes = budget;
    /* Free memory differs from run to run, so an automatic budget may grow to fit a checkpoint. */
    blueprint->max_budget_bytes = options->budget_bytes ? 0 : 2 * budget;
    return RF_OK;
}

static void lay_out(rf_blueprint *blueprint) {
    blueprint->selection.kind->lay_out(blueprint, rf_room_bytes(blueprint));
    const uint64_t host_room = host_budget(&blueprint->options) - all_workers_bytes(blueprint);
    /* Compressed tiles may always have an eighth: they take far less room than decoded layers, and
     * save as many reads. */
    uint64_t tile_room =
        host_room - RF_MIN(rf_layer_window_bytes_for(blueprint, 1), host_room / 8 * 7);
    if (!blueprint->options.host_budget_bytes)
        tile_room = RF_MIN(tile_room, DEFAULT_HOST_BUDGET);
    rf_spare_plan(blueprint, tile_room);
    /* The layer window gets the rest, up to two windows, so that it can decode one ahead. */
    blueprint->layer_window_bytes =
        RF_MIN(rf_layer_window_bytes_for(blueprint, 2), host_room - blueprint->spare.host_bytes);
}

static rf_status read_view_options(rf_view_order *views, const rf_view_options *given) {
    rf_view_options *ours = &views->options;
    RF_TRY(RF_READ_STRUCT(rf_view_options, ours, given));
    RF_TRY(rf_reserved_check(ours->reserved, "rf_view_options"));
    return rf_view_style_read(&views->style, ours);
}

/* Single rays keep order 1 if the first release could have streamed them, so that their order does
 * not change. */
static uint32_t default_order(const rf_selection *selection) {
    return selection->kind == &rf_stream_of_rays && !selection->largest_device_part &&
                   !selection->layers.count
               ? RF_FIRST_ORDER
               : RF_LATEST_ORDER;
}

rf_status rf_blueprint_init(rf_blueprint *blueprint, const rf_store *store,
                            const rf_stream_options *options, const rf_view_options *views) {
    rf_stream_options *ours = &blueprint->options;
    RF_TRY(read_view_options(&blueprint->views, views));
    RF_TRY(RF_READ_STRUCT(rf_stream_options, ours, options));
    RF_TRY(check_options(ours));
    ours->threads = ours->threads ? ours->threads : automatic_threads(ours->local_ranks);
    RF_TRY(rf_world_init(&blueprint->world, ours->world_transform));
    RF_TRY(rf_target_find(ours->device, &blueprint->target));
    const rf_stream_kind *kind = views              ? &rf_stream_of_views
                                 : ours->patch_size ? &rf_stream_of_patches
                                                    : &rf_stream_of_rays;
    RF_TRY(rf_selection_init(&blueprint->selection, store, kind, ours, &blueprint->world));
    ours->images = NULL;
    ours->layers = NULL;
    ours->world_transform = NULL;
    ours->region = NULL;
    if (!ours->order_version)
        ours->order_version = default_order(&blueprint->selection);
    RF_TRY(kind->measure(blueprint));

    const rf_selection *selection = &blueprint->selection;
    if (rf_share_of(selection, ours->order_version, ours->rank, ours->world_size) == 0)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: %" PRIu64 " %s leave rank %u of %u with none; use fewer ranks",
                       store->path, rf_epoch_length(selection, ours->order_version), kind->counts,
                       ours->rank, ours->world_size);
    blueprint->min_budget_bytes = rf_budget_for(blueprint, blueprint->fewest_ring_items);
    RF_TRY(choose_threads(blueprint));
    RF_TRY(choose_budget(blueprint));
    lay_out(blueprint);
    return RF_OK;
}

void rf_blueprint_free(rf_blueprint *blueprint) {
    free(blueprint->views.replaced);
    free(blueprint->views.requests);
    rf_selection_free(&blueprint->selection);
}

bool rf_blueprint_shrink(rf_blueprint *blueprint) {
    const uint64_t needed = budget_for_area(blueprint, blueprint->area_bytes);
    if (blueprint->options.budget_bytes || needed <= blueprint->min_budget_bytes)
        return false;
    blueprint->budget_bytes = RF_MAX(needed / 2, blueprint->min_budget_bytes);
    lay_out(blueprint);
    return true;
}

uint64_t rf_blueprint_larger_area(const rf_blueprint *blueprint, uint32_t ring_items) {
    const uint64_t room = room_in(blueprint, blueprint->max_budget_bytes);
    return RF_MIN(rf_item_bytes(blueprint, ring_items) +
                      rf_spare_bytes_wanted(blueprint, rf_room_bytes(blueprint)),
                  room);
}

void rf_blueprint_set_area(rf_blueprint *blueprint, uint64_t area_bytes) {
    blueprint->area_bytes = area_bytes;
    blueprint->budget_bytes =
        RF_MAX(blueprint->budget_bytes, budget_for_area(blueprint, area_bytes));
}

void rf_blueprint_set_order(rf_blueprint *blueprint, const rf_order *order) {
    blueprint->order = *order;
    if (order->ring_items)
        blueprint->ring_items = order->ring_items;
    rf_spare_divide(blueprint);
}

rf_plan rf_blueprint_sizes(const rf_blueprint *blueprint) {
    const rf_selection *selection = &blueprint->selection;
    const rf_order *order = &blueprint->order;
    return (rf_plan){
        .budget_bytes = blueprint->budget_bytes,
        .min_budget_bytes = blueprint->min_budget_bytes,
        .device_bytes = camera_bytes(blueprint) + blueprint->area_bytes,
        .host_bytes = all_workers_bytes(blueprint) + blueprint->spare.host_bytes +
                      blueprint->layer_window_bytes,
        .index_bytes = rf_store_table_bytes(selection->store) + rf_selection_bytes(selection) +
                       (rf_keeps_tiles(blueprint) ? rf_window_index_bytes(selection->store) : 0),
        .epoch_rays = order->share * order->group,
        .segment_rays = (uint64_t)order->key.segment_items * order->group,
        .record_bytes =
            blueprint->layout.words * sizeof(uint32_t) + blueprint->item.layer_bytes / order->group,
        .resident = order->resident,
        .image_count = selection->image_count,
        .threads = blueprint->threads,
        .device = blueprint->target.id,
        .device_window_bytes = blueprint->spare.device_bytes,
        .host_window_bytes = blueprint->spare.host_bytes + blueprint->layer_window_bytes,
        .order_version = order->key.version,
        .reads_once = blueprint->spare.keeps_all && !selection->layers.count,
    };
}

rf_plan rf_blueprint_plan(const rf_blueprint *blueprint) {
    rf_plan plan = rf_blueprint_sizes(blueprint);
    blueprint->selection.kind->describe(blueprint, &plan);
    return plan;
}

static rf_status plan_stream(const rf_store *store, const rf_stream_options *options,
                             const rf_view_options *views, rf_plan *plan) {
    RF_REQUIRE(store);
    RF_REQUIRE(plan);
    rf_blueprint blueprint = {0};
    rf_status status = rf_blueprint_init(&blueprint, store, options, views);
    if (status == RF_OK) {
        const rf_plan ours = rf_blueprint_plan(&blueprint);
        status = RF_WRITE_STRUCT(rf_plan, plan, &ours);
    }
    rf_blueprint_free(&blueprint);
    return status;
}

rf_status rf_stream_plan(const rf_store *store, const rf_stream_options *options, rf_plan *plan) {
    return plan_stream(store, options, NULL, plan);
}

rf_status rf_stream_plan_views(const rf_store *store, const rf_stream_options *options,
                               const rf_view_options *views, rf_plan *plan) {
    return plan_stream(store, options, views ? views : &RF_INIT(rf_view_options), plan);
}
