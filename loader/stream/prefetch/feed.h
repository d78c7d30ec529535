/* What fills a ring: an endless sequence of visits, each of which decodes to some items. An item is
 * a pixel's record, the records of a patch, or a tile's slot. */
#ifndef RF_STREAM_PREFETCH_FEED_H
#define RF_STREAM_PREFETCH_FEED_H

#include "store/tile.h"
#include "stream/rays/order.h"

/* Working memory for one thread. */
typedef struct rf_scratch {
    rf_coder *coder;
    union {
        uint16_t usable[RF_TILE_PIXELS];
        rf_cell_map cells;
    };
    uint16_t picked[RF_TILE_PIXELS];
} rf_scratch;

typedef struct rf_item_shape {
    size_t bytes;
    uint32_t most_in_job;
} rf_item_shape;

/* A kind of feed has this as its first member. */
typedef struct rf_feed rf_feed;
struct rf_feed {
    const rf_selection *selection;
    uint32_t capacity; /* of the ring. Item number n lies at n modulo this. */
    bool once;         /* the ring holds all that there is, and is never released */

    /* Under the ring state's lock. The visit has at least one item. */
    uint64_t position;
    rf_visit (*peek)(const rf_feed *feed);
    void (*advance)(rf_feed *feed, uint32_t items);

    /* On any thread. `bytes` are the extents of the visit's unit. Writes visit->count items. */
    rf_status (*decode)(const rf_feed *feed, rf_scratch *scratch, const rf_visit *visit,
                        const uint8_t *const *bytes, void *items);
};

#endif
