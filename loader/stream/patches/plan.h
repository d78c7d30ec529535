/* Plans a stream of patches. kind.h describes the functions. */
#ifndef RF_STREAM_PATCHES_PLAN_H
#define RF_STREAM_PATCHES_PLAN_H

#include "stream/plan.h"

rf_status rf_patches_measure(rf_blueprint *blueprint);
void rf_patches_describe(const rf_blueprint *blueprint, rf_plan *plan);

#endif
