/* Plans the memory for compressed tiles: the inbox and the window of prefetch/window.h. On the
 * device that is the spare part of the stream's area, which the ring's items leave free. */
#ifndef RF_STREAM_SPARE_H
#define RF_STREAM_SPARE_H

#include "stream/plan.h"

/* What a stream would like to have spare in a room of this size; 0 if kernels decode nothing. */
uint64_t rf_spare_bytes_wanted(const rf_blueprint *blueprint, uint64_t room_bytes);

/* As much of that as the smallest ring leaves, or 0 if it would be of no use. */
uint64_t rf_spare_bytes_possible(const rf_blueprint *blueprint, uint64_t room_bytes,
                                 uint64_t wanted_bytes);

/* Divides what is spare beside the ring of the present order. */
void rf_spare_divide(rf_blueprint *blueprint);

/* The same for a new stream, which may also take so much host memory for its window. */
void rf_spare_plan(rf_blueprint *blueprint, uint64_t host_room_bytes);

/* The host memory in which single rays would keep the decoded layers of so many windows. */
uint64_t rf_layer_window_bytes_for(const rf_blueprint *blueprint, uint32_t window_count);

/* About what fraction of a level's layers the layer window keeps from one pass to the next. */
double rf_layer_window_kept_share(const rf_blueprint *blueprint, uint32_t level);

/* About what fraction of a level's bytes the window keeps from one pass to the next. */
double rf_spare_kept_share(const rf_blueprint *blueprint, uint32_t level);

#endif
