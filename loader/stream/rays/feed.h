/* The feed of a stream of rays: it follows the order, and turns visits into records. */
#ifndef RF_STREAM_RAYS_FEED_H
#define RF_STREAM_RAYS_FEED_H

#include "stream/prefetch/feed.h"
#include "stream/rays/records.h"

typedef struct rf_ray_feed {
    rf_feed feed;
    const rf_order *order;
    rf_record_layout layout;
    rf_cursor cursor;
} rf_ray_feed;

/* Starts with the segment that holds record number `position`. */
rf_ray_feed rf_ray_feed_at(const rf_order *order, const rf_record_layout *layout,
                           uint64_t position);

#endif
