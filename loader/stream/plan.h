/* From a stream's options to its sizes. */
#ifndef RF_STREAM_PLAN_H
#define RF_STREAM_PLAN_H

#include "kernels/record.h"
#include "stream/kind.h"
#include "stream/prefetch/window.h"
#include "stream/views/order.h"

#define RF_MIB ((uint64_t)1 << 20)

/* A stream's internal plan: all that follows from its options, before anything is allocated on the
 * device. It points into itself, so it must not be moved. */
struct rf_blueprint {
    rf_stream_options options; /* checked, and with no pointer of the caller's */
    rf_target target;
    rf_world world;
    rf_selection selection;
    rf_order order;
    rf_record_layout layout; /* for rays and patches */
    rf_view_order views;     /* for views */
    rf_item_shape item;
    uint32_t camera_count; /* on the device */
    uint32_t fewest_ring_items, ring_items;
    /* The device memory after the cameras. The ring's items come first, and the rest is spare. */
    uint64_t area_bytes;
    rf_window_plan spare;
    uint64_t layer_window_bytes; /* on the host, for the decoded layers of rays */
    uint64_t budget_bytes, min_budget_bytes;
    uint64_t max_budget_bytes; /* what a checkpoint may raise it to; 0 if it is fixed */
    uint32_t threads;
};

/* `views` is NULL for rays. The blueprint must be zeroed, and needs rf_blueprint_free even if this
 * fails. */
rf_status rf_blueprint_init(rf_blueprint *blueprint, const rf_store *store,
                            const rf_stream_options *options, const rf_view_options *views);
void rf_blueprint_free(rf_blueprint *blueprint);

/* Halves an automatic budget that could not be allocated. False if it must stay as it is. */
bool rf_blueprint_shrink(rf_blueprint *blueprint);

/* The area for a ring of so many items, once a budget that is not fixed is raised for it. */
uint64_t rf_blueprint_larger_area(const rf_blueprint *blueprint, uint32_t ring_items);
void rf_blueprint_set_area(rf_blueprint *blueprint, uint64_t area_bytes);

/* Switches to another order, whose ring must fit the area. */
void rf_blueprint_set_order(rf_blueprint *blueprint, const rf_order *order);

RF_SHARED uint64_t rf_item_bytes(const rf_blueprint *blueprint, uint64_t items) {
    return items * blueprint->item.bytes;
}

RF_SHARED bool rf_blueprint_has_room(const rf_blueprint *blueprint, uint64_t ring_items) {
    return rf_item_bytes(blueprint, ring_items) <= blueprint->area_bytes;
}

/* Whether the stream has a window. If the host decodes all tiles, rays and patches of order 1 have
 * none, and views have one only where rf_spare_plan has found room for every tile. */
RF_SHARED bool rf_keeps_tiles(const rf_blueprint *blueprint) {
    const rf_selection *selection = &blueprint->selection;
    return selection->largest_device_part || blueprint->spare.host_bytes ||
           (selection->kind->revisits_tiles &&
            blueprint->options.order_version == RF_WINDOWED_ORDER);
}

/* What the budget leaves beside the cameras. */
uint64_t rf_room_bytes(const rf_blueprint *blueprint);

/* The smallest budget whose ring holds so many items. */
uint64_t rf_budget_for(const rf_blueprint *blueprint, uint64_t ring_items);

rf_plan rf_blueprint_plan(const rf_blueprint *blueprint);

/* The same without the passes and reads, which take a while to estimate. */
rf_plan rf_blueprint_sizes(const rf_blueprint *blueprint);

#endif
