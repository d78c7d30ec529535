/* The order of a rank's pixels, and of its patches in version 1.
 *
 * An epoch runs through the levels, a level through its windows, a window through its passes, and a
 * pass through the window's units. That sequence of items is cut into segments, and each segment is
 * shuffled into rays. In order 1, all of a rank's units are one window. */
#ifndef RF_STREAM_RAYS_ORDER_H
#define RF_STREAM_RAYS_ORDER_H

#include "stream/order.h"

#define RF_VISITS_PER_SEGMENT 1024

/* The key must leave the rank a share, and have a segment size. */
void rf_ray_order_init(rf_order *order, const rf_selection *selection, const rf_order_key *key);

/* Sets all but the levels, for an order that walks through them in its own way. */
void rf_order_init_segments(rf_order *order, const rf_selection *selection, const rf_order_key *key,
                            const rf_traversal *traversal);

/* What such an order's `resident` and `ring_items` would be. */
bool rf_stays_resident(const rf_selection *selection, const rf_order_key *key);
uint32_t rf_ring_items_for(const rf_selection *selection, const rf_order_key *key);

/* How many windows a level has, given how many of the rank's units give any item. */
uint32_t rf_window_count(uint32_t order_version, const rf_level_units *units,
                         uint32_t filled_count);

RF_SHARED bool rf_revisits_tiles_in(const rf_order *order, uint32_t level) {
    return !order->selection->levels[level].paged && order->levels[level].passes > 1;
}

/* Rays begin .. end - 1 are a shuffle of items begin .. end - 1. */
typedef struct rf_segment {
    uint64_t begin, end;
} rf_segment;

rf_segment rf_segment_at(const rf_order *order, uint64_t position);

typedef struct rf_cursor {
    uint64_t position;
    uint32_t first_turn, turn, end_turn; /* the window's range of turns, and the current one */
    rf_visit visit;                      /* what is left of it: at least one item */
} rf_cursor;

/* How a cursor moves through the visits, some of which may have no items. */
struct rf_traversal {
    /* A cursor at the first visit of the pass that has this item. */
    rf_cursor (*start_of_pass)(const rf_order *order, uint64_t position);
    void (*next_visit)(const rf_order *order, rf_cursor *cursor);
};

/* Costs at most one scan of each level's units. */
rf_cursor rf_cursor_at(const rf_order *order, uint64_t position);
void rf_cursor_advance(const rf_order *order, rf_cursor *cursor, uint64_t items);

/* These move a cursor of rays through first passes only, so that it meets each unit of a window
 * once. They do not keep its position. */
rf_cursor rf_cursor_at_window(const rf_order *order, uint64_t position);
void rf_cursor_next_unit(const rf_order *order, rf_cursor *cursor);
void rf_cursor_next_window(const rf_order *order, rf_cursor *cursor);

/* Of a tile's `total` items, those numbered (first + i * step) % total for i < count. */
typedef struct rf_pick {
    uint32_t first, step, total, count;
} rf_pick;

/* Has no factor in common with `count`, and spreads any run of its multiples evenly below that. */
uint32_t rf_scattering_step(uint32_t count);

/* Removes from the visit the items that `tile` gives, and returns them. Call it for each tile of
 * the unit in turn. */
rf_pick rf_visit_take(const rf_order *order, rf_visit *visit, uint32_t tile);

/* What all passes together take of a visit's tile, in their order. There must be several passes. */
rf_pick rf_pick_of_all_passes(const rf_order *order, const rf_visit *visit);

/* How many items of that pick come before the visit's own. */
uint32_t rf_picked_before(const rf_order *order, const rf_visit *visit);

#endif
