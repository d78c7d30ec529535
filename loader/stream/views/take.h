/* Takes whole views and crops from a ring of decoded tiles, on the caller's thread. */
#ifndef RF_STREAM_VIEWS_TAKE_H
#define RF_STREAM_VIEWS_TAKE_H

#include "stream/stream.h"

/* Works out the view at the stream's position, if the order has one there. */
void rf_views_find_next(rf_stream *stream);

/* Moves past that view without rendering it. It must fit the budget. */
rf_status rf_views_pass_over(rf_stream *stream);

/* kind.h describes these. */
rf_feed *rf_views_seek(rf_stream *stream, bool refill);
uint64_t rf_views_needs(const rf_stream *stream, uint64_t count);
uint64_t rf_views_offers(rf_stream *stream, uint64_t filled);
rf_status rf_views_set_cameras(rf_stream *stream, const uint32_t *images, const rf_camera *cameras,
                               uint32_t count, void *queue);

#endif
