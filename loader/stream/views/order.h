/* The order of a rank's views and crops. */
#ifndef RF_STREAM_VIEWS_ORDER_H
#define RF_STREAM_VIEWS_ORDER_H

#include "stream/order.h"
#include "views/pieces.h"

typedef struct rf_view_order {
    const rf_order *order; /* for its selection, key and share */
    rf_view_options options;
    rf_view_style style;
    rf_camera *replaced; /* for each chosen image; NULL while they are as stored */
} rf_view_order;

/* One view of the order. */
typedef struct rf_ordered_view {
    uint32_t image;
    rf_framing framing;
    rf_rect tiles;
} rf_ordered_view;

rf_ordered_view rf_view_at(const rf_view_order *views, uint64_t position);

RF_SHARED uint32_t rf_view_tile_count(const rf_ordered_view *view) {
    return view->tiles.width * view->tiles.height;
}

/* If so, the feed must be restarted when a camera is replaced. */
bool rf_view_tiles_follow_cameras(const rf_view_options *options);

/* A bound on the tiles of any view, whatever the cameras. */
uint32_t rf_view_most_tiles(const rf_selection *selection, const rf_view_options *options);

#endif
