/* The order of a rank's views and crops, and the feed that brings their tiles. */
#ifndef RF_STREAM_TOUR_H
#define RF_STREAM_TOUR_H

#include "stream/feed.h"
#include "views/framing.h"

typedef struct rf_tour {
    const rf_order *order; /* for its selection, key and share */
    rf_view_options options;
    rf_camera *replaced; /* for each chosen image; NULL while they are as stored */
} rf_tour;

/* One view of the tour. */
typedef struct rf_stop {
    uint32_t image;
    rf_framing framing;
    rf_rect tiles;
} rf_stop;

rf_stop rf_tour_at(const rf_tour *tour, uint64_t position);

RF_SHARED uint32_t rf_stop_tiles(const rf_stop *stop) {
    return stop->tiles.width * stop->tiles.height;
}

/* If so, the feed must be restarted when a camera is replaced. */
bool rf_tour_tiles_follow_cameras(const rf_view_options *options);

/* A bound on the tiles of any stop, whatever the cameras. */
uint32_t rf_tour_most_tiles(const rf_selection *selection, const rf_view_options *options);

rf_slot_layout rf_tour_slot_layout(const rf_selection *selection, uint32_t image);

typedef struct rf_view_feed {
    rf_feed feed;
    rf_tour tour;
    uint64_t view;
    rf_stop stop;
    uint32_t tile; /* within the stop */
} rf_view_feed;

/* Its items count from 0 at view number `position`. */
rf_view_feed rf_view_feed_at(const rf_tour *tour, uint32_t capacity, uint64_t position);

#endif
