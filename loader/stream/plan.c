#include "stream/plan.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/sized.h"
#include "stream/worker.h"

#define MIB ((uint64_t)1 << 20)

/* CUDA hands out memory in these steps. The CPU takes them too, to give the same rays. */
#define BUDGET_STEP (2 * MIB)

#define AUTO_FRACTION 0.05
#define MIN_AUTO_BUDGET (64 * MIB)
#define MAX_AUTO_BUDGET (2048 * MIB)
#define DEFAULT_HOST_BUDGET (128 * MIB)
#define MAX_AUTO_THREADS 16

/* Below this, visits are so thin that nearly all decoding is wasted. */
#define MIN_RING_RECORDS 100000
#define MAX_SEGMENT_RECORDS ((uint64_t)1 << 30)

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
    if ((uint32_t)options->io > RF_IO_PREAD)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%d is no I/O method; give an rf_io", (int)options->io);
    return RF_OK;
}

/* One core is left to the trainer. */
static uint32_t automatic_threads(uint64_t local_ranks) {
    const char *from_launcher = getenv("LOCAL_WORLD_SIZE");
    if (!local_ranks && from_launcher)
        local_ranks = strtoull(from_launcher, NULL, 10);
    const uint64_t cores = rf_cpu_count() / RF_MAX(local_ranks, 1);
    return (uint32_t)RF_MIN(RF_MAX(cores, 2) - 1, MAX_AUTO_THREADS);
}

static rf_status choose_threads(rf_blueprint *blueprint) {
    const rf_stream_options *options = &blueprint->options;
    const rf_store *store = blueprint->selection.store;
    const uint64_t budget =
        options->host_budget_bytes ? options->host_budget_bytes : DEFAULT_HOST_BUDGET;
    const uint64_t each = rf_worker_bytes(store, &blueprint->layout);
    if (budget < each)
        return RF_FAIL(RF_ERROR_BUDGET,
                       "%s: a host budget of %" PRIu64 " bytes is too small; give at least %" PRIu64
                       " bytes",
                       store->path, budget, each);
    const uint32_t wanted =
        options->threads ? options->threads : automatic_threads(options->local_ranks);
    blueprint->threads = (uint32_t)RF_MIN(wanted, budget / each);
    return RF_OK;
}

uint64_t rf_budget_for(const rf_blueprint *blueprint, uint64_t ring_records) {
    return rf_round_up(rf_ring_bytes(&blueprint->selection, &blueprint->layout, ring_records),
                       BUDGET_STEP);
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
                       blueprint->selection.store->path, budget, blueprint->min_budget_bytes / MIB,
                       blueprint->min_budget_bytes);
    blueprint->budget_bytes = budget;
    return RF_OK;
}

static void lay_out_order(rf_blueprint *blueprint) {
    const rf_stream_options *options = &blueprint->options;
    const rf_selection *selection = &blueprint->selection;
    const uint64_t share = rf_share_of(selection, options->rank, options->world_size);
    const uint64_t room = blueprint->budget_bytes / BUDGET_STEP * BUDGET_STEP -
                          rf_ring_bytes(selection, &blueprint->layout, 0);
    const uint64_t records = room / (blueprint->layout.words * sizeof(uint32_t));
    const uint64_t segment = records >= share ? rf_divide_up(share, 2) : records / 2;
    const rf_order_key key = {options->seed, options->rank, options->world_size,
                              (uint32_t)RF_MIN(segment, MAX_SEGMENT_RECORDS)};
    rf_order_init(&blueprint->order, selection, &key);
}

rf_status rf_blueprint_init(rf_blueprint *blueprint, const rf_store *store,
                            const rf_stream_options *options) {
    rf_stream_options *ours = &blueprint->options;
    RF_TRY(RF_READ_STRUCT(rf_stream_options, ours, options));
    RF_TRY(check_options(ours));
    RF_TRY(rf_world_init(&blueprint->world, ours->world_transform));
    RF_TRY(rf_target_find(ours->device, &blueprint->target));
    RF_TRY(rf_selection_init(&blueprint->selection, store, ours));
    ours->images = NULL;
    ours->world_transform = NULL;

    const uint64_t share = rf_share_of(&blueprint->selection, ours->rank, ours->world_size);
    if (share == 0)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: %" PRIu64 " pixels leave rank %u of %u with none; use fewer ranks",
                       store->path, blueprint->selection.pixels, ours->rank, ours->world_size);
    blueprint->layout = rf_record_layout_for(&blueprint->selection);
    blueprint->min_budget_bytes = rf_budget_for(blueprint, RF_MIN(share, MIN_RING_RECORDS));
    RF_TRY(choose_threads(blueprint));
    RF_TRY(choose_budget(blueprint));
    lay_out_order(blueprint);
    return RF_OK;
}

void rf_blueprint_free(rf_blueprint *blueprint) {
    rf_selection_free(&blueprint->selection);
}

bool rf_blueprint_shrink(rf_blueprint *blueprint) {
    const uint64_t needed = rf_budget_for(blueprint, rf_ring_records(&blueprint->order));
    if (blueprint->options.budget_bytes || needed <= blueprint->min_budget_bytes)
        return false;
    blueprint->budget_bytes = RF_MAX(needed / 2, blueprint->min_budget_bytes);
    lay_out_order(blueprint);
    return true;
}

rf_plan rf_blueprint_plan(const rf_blueprint *blueprint) {
    const rf_selection *selection = &blueprint->selection;
    const rf_order *order = &blueprint->order;
    rf_plan plan = {
        .budget_bytes = blueprint->budget_bytes,
        .min_budget_bytes = blueprint->min_budget_bytes,
        .device_bytes = rf_ring_bytes(selection, &blueprint->layout, rf_ring_records(order)),
        .host_bytes = blueprint->threads * rf_worker_bytes(selection->store, &blueprint->layout),
        .index_bytes = rf_store_table_bytes(selection->store) + rf_selection_bytes(selection),
        .epoch_rays = order->share,
        .segment_rays = order->key.segment_records,
        .record_bytes = blueprint->layout.words * sizeof(uint32_t),
        .resident = order->resident,
        .image_count = selection->image_count,
        .threads = blueprint->threads,
        .device = blueprint->target.id,
    };
    for (uint32_t level = 0; level < RF_LEVELS; level++) {
        const uint32_t passes = order->levels[level].passes;
        plan.passes += passes;
        plan.epoch_read_bytes += passes * (selection->levels[level].bytes / order->key.world_size);
    }
    return plan;
}

rf_status rf_store_plan(const rf_store *store, const rf_stream_options *options, rf_plan *plan) {
    RF_REQUIRE(store);
    RF_REQUIRE(plan);
    rf_blueprint blueprint = {0};
    rf_status status = rf_blueprint_init(&blueprint, store, options);
    if (status == RF_OK) {
        const rf_plan ours = rf_blueprint_plan(&blueprint);
        status = RF_WRITE_STRUCT(rf_plan, plan, &ours);
    }
    rf_blueprint_free(&blueprint);
    return status;
}
