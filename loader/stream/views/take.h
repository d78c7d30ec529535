/* Takes whole views and crops from a ring of decoded tiles, on the caller's thread. kind.h
 * describes the functions. */
#ifndef RF_STREAM_VIEWS_TAKE_H
#define RF_STREAM_VIEWS_TAKE_H

#include "stream/stream.h"

rf_feed *rf_views_seek(rf_stream *stream, bool refill);
uint64_t rf_views_needs(const rf_stream *stream, uint64_t count);
uint64_t rf_views_offers(rf_stream *stream, uint64_t filled);
rf_status rf_views_set_cameras(rf_stream *stream, const uint32_t *images, const rf_camera *cameras,
                               uint32_t count, void *queue);

#endif
