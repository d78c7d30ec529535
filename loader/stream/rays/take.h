/* Takes rays from a ring of records, on the caller's thread. */
#ifndef RF_STREAM_RAYS_TAKE_H
#define RF_STREAM_RAYS_TAKE_H

#include "stream/stream.h"

/* rf_stream_read_batch, with the arrays of layers checked too. */
rf_status rf_rays_read_batch(const rf_stream *stream, rf_batch *ours, const rf_batch *batch,
                             size_t rows);

/* The steps of a call that takes rays, between rf_stream_begin_call and rf_stream_end_call. */

/* Fills `count` rows from `row` on. Row 0 is the ray at the stream's position, which stays. */
rf_status rf_rays_draw_ahead(rf_stream *stream, size_t row, size_t count, const rf_batch *batch,
                             void *queue);

/* Lets the workers overwrite the segments before that of ray `position`. */
rf_status rf_rays_release(rf_stream *stream, uint64_t position, void *queue);

/* How far rf_rays_draw_ahead can reach once everything before ray `position` is released. */
uint64_t rf_rays_horizon(const rf_stream *stream, uint64_t position);

/* kind.h describes these. */
rf_feed *rf_rays_seek(rf_stream *stream, bool refill);
uint64_t rf_rays_needs(const rf_stream *stream, uint64_t count);
uint64_t rf_rays_offers(rf_stream *stream, uint64_t filled);
rf_status rf_rays_set_cameras(rf_stream *stream, const uint32_t *images, const rf_camera *cameras,
                              uint32_t count, void *queue);

#endif
