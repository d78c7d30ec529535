/* What the orders of all kinds of stream have in common. An order is arithmetic on the index alone;
 * docs/order.md gives the reasons. Any change to a result needs a new order version. */
#ifndef RF_STREAM_ORDER_H
#define RF_STREAM_ORDER_H

#include "base/shuffle.h"
#include "stream/selection.h"

/* Order 2 cuts each level of rays into windows, gives every place of a patch the same chance, and
 * keeps ranks from getting the same view in one step. */
#define RF_FIRST_ORDER 1
#define RF_WINDOWED_ORDER 2
#define RF_LATEST_ORDER RF_WINDOWED_ORDER

#define RF_MAX_SEGMENT_RAYS (1U << 30)
#define RF_MAX_POSITION ((uint64_t)1 << 62)

/* All that an order depends on, besides the selection. */
typedef struct rf_order_key {
    uint64_t seed;
    uint32_t rank, world_size;
    uint32_t segment_items;
    uint32_t version;
} rf_order_key;

/* A level's units are shuffled by the seed alone, into its lineup, and each rank has a range of
 * that. The range is the same in every epoch, so that one rank can keep its share resident while
 * another streams. */
typedef struct rf_level_share {
    rf_shuffle lineup; /* of all the level's units */
    /* Shuffles the rank's entries in the lineup anew in each epoch. A turn is a position in it. */
    rf_shuffle turns;
    uint32_t first_entry;
    uint32_t first_begin, last_end; /* where the range starts and stops within its end units */
    uint32_t filled_count; /* the turns whose unit gives any item; needed only for windows */
    uint32_t windows, passes;
    uint64_t items;
} rf_level_share;

typedef struct rf_traversal rf_traversal;

typedef struct rf_order {
    const rf_selection *selection;
    rf_order_key key;
    uint32_t group; /* the rays in one item */
    uint64_t share; /* the rank's items in one epoch */
    /* The ranks take views from one endless sequence, round robin. An epoch then ends for all of
     * them together, and `share` is only that of the first. */
    bool round_robin;

    /* The order of views leaves these zero. */
    const rf_traversal *traversal;
    uint32_t ring_items;    /* how many the ring must hold */
    bool resident;          /* the ring holds the whole share */
    uint64_t segment_count; /* in an epoch; 1 if resident */
    rf_level_share levels[RF_LEVELS];
} rf_order;

/* Sets the fields that every order has. */
void rf_order_init(rf_order *order, const rf_selection *selection, const rf_order_key *key);

/* What a level's items are taken from. */
const rf_level_units *rf_units_of(const rf_selection *selection, uint32_t version, uint32_t level);

uint64_t rf_epoch_length(const rf_selection *selection, uint32_t version);
uint64_t rf_share_of(const rf_selection *selection, uint32_t version, uint32_t rank,
                     uint32_t world_size);

/* The epoch of a ray or a view. */
uint64_t rf_epoch_at(const rf_order *order, uint64_t position);

/* The position that is as many epochs into `order` as the given one is into `other`. */
uint64_t rf_matching_position(const rf_order *order, const rf_order *other, uint64_t position);

/* Each random choice has a key of its own, which follows from the seed. */
typedef enum rf_key_purpose {
    RF_KEY_LINEUP,
    RF_KEY_TURNS,
    RF_KEY_TILE,
    RF_KEY_SEGMENT,
    RF_KEY_BACKGROUND,
    RF_KEY_PATCH,
    RF_KEY_VIEWS
} rf_key_purpose;

/* `level` is 0 for a choice that is the same in all levels. */
uint64_t rf_key_for(const rf_order *order, rf_key_purpose purpose, uint32_t level);

/* A run of items that all come from one level of one unit, which is a tile or a page. */
typedef struct rf_visit {
    uint64_t epoch;
    uint64_t earlier; /* the rank's items in the units that came before in this pass */
    uint64_t window_begin, window_end; /* for rays: the items of all the window's passes */
    uint32_t level, window, pass, unit;
    uint32_t later_passes; /* those that will come back to the unit in this window */
    uint32_t begin, end;   /* the rank's range of the unit's items */
    uint32_t layer, slab;  /* for views: a slab of image `unit`, in a layer counted from 1; or 0 */
    uint32_t skip, count;  /* the run, within the pass's slice of that range */
    uint32_t entry;        /* for patches of order 2: the tile's index in the lineup */
    bool stays_in_tile;    /* and whether no patch reaches into a neighbouring tile */
} rf_visit;

#endif
