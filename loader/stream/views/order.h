/* The order of a rank's views and crops, and the feed that brings their tiles. */
#ifndef RF_STREAM_VIEWS_ORDER_H
#define RF_STREAM_VIEWS_ORDER_H

#include "stream/prefetch/feed.h"
#include "views/framing.h"

typedef struct rf_view_order {
    const rf_order *order; /* for its selection, key and share */
    rf_view_options options;
    rf_camera *replaced; /* for each chosen image; NULL while they are as stored */
} rf_view_order;

/* One view of the tour. */
typedef struct rf_ordered_view {
    uint32_t image;
    rf_framing framing;
    rf_rect tiles;
} rf_ordered_view;

rf_ordered_view rf_view_at(const rf_view_order *tour, uint64_t position);

RF_SHARED uint32_t rf_view_tile_count(const rf_ordered_view *stop) {
    return stop->tiles.width * stop->tiles.height;
}

/* If so, the feed must be restarted when a camera is replaced. */
bool rf_view_tiles_follow_cameras(const rf_view_options *options);

/* A bound on the tiles of any stop, whatever the cameras. */
uint32_t rf_view_most_tiles(const rf_selection *selection, const rf_view_options *options);

rf_slot_layout rf_view_slot_layout(const rf_selection *selection, uint32_t image);

typedef struct rf_view_feed {
    rf_feed feed;
    rf_view_order tour;
    uint64_t view;
    rf_ordered_view stop;
    uint32_t tile; /* within the stop */
} rf_view_feed;

/* Its items count from 0 at view number `position`. */
rf_view_feed rf_view_feed_at(const rf_view_order *tour, uint32_t capacity, uint64_t position);

#endif
