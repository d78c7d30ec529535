/* Follows the order of a stream of rays, and turns visits into records. kind.h describes the
 * functions. */
#ifndef RF_STREAM_RAYS_FEED_H
#define RF_STREAM_RAYS_FEED_H

#include "stream/prefetch/feed.h"
#include "stream/rays/order.h"
#include "stream/rays/records.h"

typedef struct rf_ray_feed {
    rf_feed feed;
    const rf_order *order;
    rf_record_layout layout;
    rf_cursor cursor;
} rf_ray_feed;

/* Starts with the segment that holds item number `position`. */
rf_ray_feed rf_ray_feed_at(const rf_order *order, const rf_record_layout *layout,
                           uint64_t position);

/* Adds the task that colours those of the visit's records that lie in the source. */
rf_tile_task *rf_add_record_task(const rf_ray_feed *rays, const rf_decoding *work,
                                 const rf_source *source);

typedef struct rf_ray_scratch {
    uint16_t usable[RF_TILE_PIXELS], picked[RF_TILE_PIXELS];
} rf_ray_scratch;

uint32_t rf_rays_list_sources(const rf_selection *selection, const rf_visit *visit,
                              rf_source sources[RF_VISIT_SOURCES]);
rf_visit rf_rays_peek(rf_feed *feed);
void rf_rays_advance(rf_feed *feed, uint32_t items);
size_t rf_rays_first_staged_byte(const rf_feed *feed, const rf_visit *visit,
                                 const rf_source *sources);
rf_status rf_rays_decode(const rf_feed *feed, const rf_decoding *work);
rf_status rf_rays_keep_layers(const rf_feed *feed, const rf_decoding *work);

#endif
