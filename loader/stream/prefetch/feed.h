/* What fills a ring: an endless sequence of visits, each of which decodes to some items. */
#ifndef RF_STREAM_PREFETCH_FEED_H
#define RF_STREAM_PREFETCH_FEED_H

#include "store/task.h"
#include "stream/order.h"

typedef struct rf_item_shape {
    size_t bytes;
    uint32_t most_staged; /* the most items that the host can write in one job */
    uint32_t layer_bytes; /* those of its bytes that lie in the ring's second array */
} rf_item_shape;

/* What an item has in the ring's first array. */
RF_SHARED size_t rf_item_pitch(rf_item_shape item) {
    return item.bytes - item.layer_bytes;
}

/* Each kind of stream has a larger struct that starts with this. */
typedef struct rf_feed {
    const rf_selection *selection;
    uint32_t capacity; /* of the ring. Item number n lies at n modulo this. */
    bool once;         /* the ring holds all that there is, and is never released */
    uint64_t position; /* the next item to be claimed */
} rf_feed;

/* A patch reaches into at most four tiles. */
#define RF_VISIT_SOURCES 4

RF_SHARED uint32_t rf_most_sources(const rf_selection *selection) {
    return selection->patch_size > 1 ? RF_VISIT_SOURCES : 1;
}

/* A page or a tile that a visit decodes. */
typedef struct rf_source {
    uint32_t id;
    bool is_page;
    bool is_slab;      /* of a view's layer, which no window keeps */
    bool is_neighbour; /* patches only reach into it, so later passes do not come back for it */
    uint64_t offset;   /* in the file */
    rf_tile_parts parts;

    /* Where the worker finds it. If kernels decode its device part, that lies at `on_device`, and
     * `bytes` need hold only the host's part. */
    const uint8_t *bytes;
    uint8_t *on_device;
} rf_source;

/* As much of a tile as its levels up to `level` need. */
RF_SHARED rf_source rf_tile_source(const rf_store *store, uint32_t tile, uint32_t level) {
    return (rf_source){.id = tile,
                       .offset = store->tiles[tile].offset,
                       .parts = rf_tile_parts_of(store, tile, level)};
}

RF_SHARED uint32_t rf_source_bytes(const rf_source *source) {
    return source->parts.host_bytes + source->parts.device_bytes;
}

RF_SHARED rf_tile_bytes rf_source_tile(const rf_source *source) {
    return (rf_tile_bytes){
        .tile = source->id, .bytes = source->bytes, .host_part_only = source->on_device != NULL};
}

/* Where a visit of rays or patches finds its layers. */
typedef struct rf_layer_sources {
    /* As stored, for each source and within that each layer; NULL if they are kept already. */
    const uint8_t *const *bytes;
    uint8_t *kept; /* where they lie, or are to go, in the layer window; or NULL */
} rf_layer_sources;

/* A visit whose bytes have arrived, and what a worker decodes it with. */
typedef struct rf_decoding {
    const rf_visit *visit;
    const rf_source *sources;
    uint32_t source_count;
    rf_coder *coder;
    void *scratch;
    void *staged;         /* for what the host writes of the items, on its way to the ring */
    uint8_t *items;       /* where they lie in the ring */
    rf_tile_tasks *tasks; /* takes one for each source of which kernels decode a part */
    rf_layer_sources layers;
    void *layer_scratch;
    uint8_t *staged_layers; /* for the items' bytes in the second array */
} rf_decoding;

#endif
