/* Follows the order of views, and decodes their tiles into slots. kind.h describes the functions.
 */
#ifndef RF_STREAM_VIEWS_FEED_H
#define RF_STREAM_VIEWS_FEED_H

#include "stream/prefetch/feed.h"
#include "stream/views/order.h"

typedef struct rf_view_feed {
    rf_feed feed;
    rf_view_order views;
    uint64_t view_position;
    rf_ordered_view view; /* its tile_count is 0 until it is known */
    uint32_t piece;       /* past the view's pieces, it counts the layers */
    rf_rect tiles;        /* of the current piece */
    rf_view_layer layer;  /* the current one, once past the pieces */
    uint32_t tile;        /* within `tiles`, or the slab within `layer` */
} rf_view_feed;

/* Its items count from 0 at view number `position`. */
rf_view_feed rf_view_feed_at(const rf_view_order *views, uint64_t position);

/* A slot holds a tile of any chosen image, or a slab of a layer. */
uint32_t rf_view_slot_bytes(const rf_selection *selection);
rf_slot_layout rf_view_slot_layout(const rf_selection *selection, uint32_t image);

uint32_t rf_views_list_sources(const rf_selection *selection, const rf_visit *visit,
                               rf_source sources[RF_VISIT_SOURCES]);
rf_visit rf_views_peek(rf_feed *feed);
void rf_views_advance(rf_feed *feed, uint32_t items);
size_t rf_views_first_staged_byte(const rf_feed *feed, const rf_visit *visit,
                                  const rf_source *sources);
rf_status rf_views_decode(const rf_feed *feed, const rf_decoding *work);

#endif
