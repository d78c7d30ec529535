/* The planning that streams of rays and of patches share. kind.h describes the functions. */
#ifndef RF_STREAM_RAYS_PLAN_H
#define RF_STREAM_RAYS_PLAN_H

#include "stream/plan.h"

/* Sets the records, the item and the cameras, once the selection is counted. The smallest ring need
 * not hold more than `enough_items`. */
void rf_rays_shape_ring(rf_blueprint *blueprint, uint64_t enough_items);

void rf_rays_lay_out(rf_blueprint *blueprint, uint64_t room_bytes);
void rf_rays_describe(const rf_blueprint *blueprint, rf_plan *plan);

#endif
