/* A stream of whole views or crops. */
#include "stream/views/plan.h"
#include "stream/views/reads.h"
#include "stream/views/requests.h"
#include "stream/views/take.h"

const rf_stream_kind rf_stream_of_views = {
    .gives = RF_GIVES_VIEWS,
    .counts = "views",
    .measure = rf_views_measure,
    .lay_out = rf_views_lay_out,
    .init_order = rf_order_init,
    .describe = rf_views_describe,
    .list_sources = rf_views_list_sources,
    .peek = rf_views_peek,
    .advance = rf_views_advance,
    .first_staged_byte = rf_views_first_staged_byte,
    .decode = rf_views_decode,
    .check_seek = rf_views_check_seek,
    .seek = rf_views_seek,
    .needs = rf_views_needs,
    .offers = rf_views_offers,
    .set_cameras = rf_views_set_cameras,
};
