/* Views in the order in which the caller asks for them. */
#ifndef RF_STREAM_VIEWS_REQUESTS_H
#define RF_STREAM_VIEWS_REQUESTS_H

#include "stream/stream.h"

/* As kind.h describes it. */
rf_status rf_views_check_seek(const rf_stream *stream, uint64_t position);

#endif
