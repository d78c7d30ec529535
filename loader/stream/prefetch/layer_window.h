/* Where the decoded layers of rays wait on the host, between the passes that come back for them.
 *
 * A tile's layers are decoded once, with its pixels in the order in which the passes pick them. The
 * tiles lie in the order of their turns, in a circular buffer. Offsets into it count items, and
 * only grow. A window of the order begins at the offset that is its first item's number, so a
 * tile's offset follows from its visit. Workers fill the buffer up to one window ahead of the feed,
 * so that a first pass need not wait for the decoding.
 *
 * Of a window that is too large, the first tiles are kept, and the others are decoded again for
 * each visit. None of this changes a result. Every call but open and close needs the ring state's
 * lock. */
#ifndef RF_STREAM_PREFETCH_LAYER_WINDOW_H
#define RF_STREAM_PREFETCH_LAYER_WINDOW_H

#include "stream/rays/order.h"

typedef struct rf_layer_window {
    const rf_order *order;
    uint8_t *samples; /* NULL if nothing is kept */
    uint64_t bytes;
    uint64_t capacity; /* in items */
    uint32_t item_bytes;

    rf_cursor next;                /* the tile to be decoded next */
    uint64_t feed_begin, feed_end; /* of the window that the feed is in */
    uint64_t released;             /* no visit needs the offsets before this any more */
    uint64_t first_owed;           /* the first offset that a worker is writing, or UINT64_MAX */
} rf_layer_window;

/* A tile may reach past the end of the buffer, so that it never wraps around. */
RF_SHARED uint64_t rf_layer_window_capacity(uint64_t bytes, uint32_t item_bytes) {
    return RF_MAX(bytes / item_bytes, RF_TILE_PIXELS) - RF_TILE_PIXELS;
}

/* The window must be zeroed. Close is needed even if open fails. */
rf_status rf_layer_window_open(rf_layer_window *window, const rf_order *order, uint64_t bytes);
void rf_layer_window_close(rf_layer_window *window);

/* Drops all tiles, for workers that start at `position`. */
void rf_layer_window_restart(rf_layer_window *window, uint64_t position);

/* Follows the feed to its next visit. Every item before `done` is in the ring. */
void rf_layer_window_enter(rf_layer_window *window, const rf_visit *visit, uint64_t done);

/* Gives where the layers of the visit's items lie, or NULL if its tile is not kept. False if the
 * tile is yet to be decoded. */
bool rf_layer_window_find(const rf_layer_window *window, const rf_visit *visit, uint8_t **kept);

/* Whether the next tile is at most one window ahead of the feed, and has room. */
bool rf_layer_window_has_work(const rf_layer_window *window, uint64_t done);

uint64_t rf_layer_window_next_offset(const rf_layer_window *window);

/* Moves past the next tile, and returns where to decode it. */
uint8_t *rf_layer_window_claim(rf_layer_window *window);

#endif
