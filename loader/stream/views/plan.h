/* Divides the budget of a stream of views. kind.h describes the first two functions. */
#ifndef RF_STREAM_VIEWS_PLAN_H
#define RF_STREAM_VIEWS_PLAN_H

#include "stream/plan.h"

rf_status rf_views_measure(rf_blueprint *blueprint);
void rf_views_lay_out(rf_blueprint *blueprint, uint64_t room_bytes);

/* Fails unless the style gives each chosen image a view. */
rf_status rf_views_check_style(const rf_view_order *views, const rf_selection *selection);

#endif
