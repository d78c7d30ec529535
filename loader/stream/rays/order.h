/* The order of a rank's pixels: arithmetic on the index alone. docs/order.md gives the reasons.
 *
 * An epoch runs through the levels, a level through its passes, and a pass through the rank's
 * units. That sequence of records is cut into segments, and each segment is shuffled into rays.
 * Any change to the result needs a new RF_ORDER_VERSION. */
#ifndef RF_STREAM_RAYS_ORDER_H
#define RF_STREAM_RAYS_ORDER_H

#include "base/shuffle.h"
#include "stream/selection.h"

#define RF_ORDER_VERSION 1
#define RF_VISITS_PER_SEGMENT 1024
#define RF_MAX_SEGMENT_RAYS (1U << 30)

/* All that the order depends on, besides the selection. */
typedef struct rf_order_key {
    uint64_t seed;
    uint32_t rank, world_size;
    uint32_t segment_records;
} rf_order_key;

/* A rank's range of one level, whose units are lined up by the seed alone. It is the same
 * in every epoch, so that one rank can keep its share resident while another streams. */
typedef struct rf_level_share {
    rf_shuffle lineup; /* of all the level's units */
    rf_shuffle turns;  /* of the rank's entries in the lineup, keyed anew in each epoch */
    uint32_t first_entry;
    uint32_t first_begin, last_end; /* where the range starts and stops within its end units */
    uint32_t passes;
    uint64_t pixels;
} rf_level_share;

typedef struct rf_order {
    const rf_selection *selection;
    rf_order_key key;
    uint32_t group;         /* the rays of a patch, which counts as one record; or 1 */
    uint64_t share;         /* records, or views, in an epoch */
    uint64_t segment_count; /* in an epoch; 1 if resident */
    bool resident;
    rf_level_share levels[RF_LEVELS];
} rf_order;

uint64_t rf_share_of(const rf_selection *selection, uint32_t rank, uint32_t world_size);

/* The key must leave the rank a share, and have a segment size. */
void rf_order_init(rf_order *order, const rf_selection *selection, const rf_order_key *key);

/* The records that the ring must hold; none for views. Record number n lies at n modulo this. */
uint32_t rf_ring_records(const rf_order *order);

/* Rays begin .. end - 1 are a shuffle of records begin .. end - 1. */
typedef struct rf_segment {
    uint64_t begin, end;
} rf_segment;

rf_segment rf_segment_at(const rf_order *order, uint64_t position);

/* Keys for what else is drawn by lot. */
uint64_t rf_segment_key(const rf_order *order);
uint64_t rf_background_key(const rf_order *order);
uint64_t rf_patch_key(const rf_order *order, uint32_t tile);
uint64_t rf_view_order_key(const rf_order *order, uint64_t epoch);

/* A run of records that all come from one level of one unit. */
typedef struct rf_visit {
    uint64_t epoch;
    uint64_t dealt; /* the rank's pixels in the units that came before in this pass */
    uint32_t level, pass, unit;
    uint32_t begin, end;  /* the rank's range of the unit's pixels */
    uint32_t skip, count; /* the run, within the pass's slice of that range */
} rf_visit;

typedef struct rf_cursor {
    uint64_t position;
    uint32_t turn;  /* within the pass */
    rf_visit visit; /* all that is left of it, which is never nothing */
} rf_cursor;

/* Costs at most one scan of a level's units. */
rf_cursor rf_cursor_at(const rf_order *order, uint64_t position);
void rf_cursor_advance(const rf_order *order, rf_cursor *cursor, uint64_t records);

/* Of a tile's `pixels` usable pixels, those numbered (first + i * step) % pixels for i < count. */
typedef struct rf_pick {
    uint32_t first, step, pixels, count;
} rf_pick;

/* Has no factor in common with `count`, and spreads any run of its multiples evenly below that. */
uint32_t rf_scattering_step(uint32_t count);

/* Takes from the visit what falls to `tile`. Call it for each tile of the unit in turn. */
rf_pick rf_visit_take(const rf_order *order, rf_visit *visit, uint32_t tile);

#endif
