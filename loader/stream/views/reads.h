/* Estimates what a stream of views reads. kind.h describes the function. */
#ifndef RF_STREAM_VIEWS_READS_H
#define RF_STREAM_VIEWS_READS_H

#include "stream/plan.h"

void rf_views_describe(const rf_blueprint *blueprint, rf_plan *plan);

#endif
