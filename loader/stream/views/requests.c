#include "stream/views/requests.h"

#include <inttypes.h>

#include "stream/views/take.h"

/* Up to this many requests are dropped by waiting for their tiles and discarding them. For more,
 * restarting the workers is quicker. */
#define MOST_PASSED_OVER 8

rf_status rf_views_check_seek(const rf_stream *stream, uint64_t position) {
    const rf_view_order *views = &stream->blueprint.views;
    if (views->requests && (position < stream->position || position > views->end))
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: this stream gives views on request, so it has no view %" PRIu64
                       " to go to; request the images again",
                       stream->store->path, position);
    return RF_OK;
}

static rf_status check_request(const rf_stream *stream, const uint32_t *images, uint32_t count) {
    RF_TRY(rf_stream_require_output(stream, RF_GIVES_VIEWS));
    if (!stream->blueprint.views.requests)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: this stream has an order of its own; open one with on_request",
                       stream->store->path);
    if (count)
        RF_REQUIRE(images);
    for (uint32_t i = 0; i < count; i++)
        RF_TRY(rf_stream_require_image(stream, images[i]));
    return RF_OK;
}

static void append(rf_stream *stream, const uint32_t *images, uint32_t count) {
    rf_view_order *views = &stream->blueprint.views;
    const bool had_none = stream->position == views->end;
    for (uint32_t i = 0; i < count; i++)
        views->requests[views->end++ % RF_MAX_REQUESTED_VIEWS] = images[i];
    rf_ring_state_pause(&stream->prefetch.state);
    stream->views.feed.views.end = views->end;
    rf_ring_state_resume(&stream->prefetch.state);
    if (had_none)
        rf_views_find_next(stream);
}

rf_status rf_stream_request_views(rf_stream *stream, const uint32_t *images, uint32_t count) {
    RF_TRY(check_request(stream, images, count));
    const uint64_t waiting = stream->blueprint.views.end - stream->position;
    if (waiting + count > RF_MAX_REQUESTED_VIEWS)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: %" PRIu64
                       " views would be waiting, and at most %d may; take some first",
                       stream->store->path, waiting + count, RF_MAX_REQUESTED_VIEWS);
    append(stream, images, count);
    return RF_OK;
}

static rf_status drop_until(rf_stream *stream, uint64_t position) {
    while (stream->position < position && position - stream->position <= MOST_PASSED_OVER &&
           stream->views.next.item_count && !stream->prefetch.state.stopped)
        RF_TRY(rf_views_pass_over(stream));
    if (stream->position == position && !stream->prefetch.state.stopped)
        return RF_OK;
    RF_RETURN_ON_TARGET(&stream->ring.target, rf_stream_restart(stream, NULL, position));
}

rf_status rf_stream_select_view(rf_stream *stream, uint32_t image) {
    RF_TRY(check_request(stream, &image, 1));
    const rf_view_order *views = &stream->blueprint.views;
    uint64_t position = stream->position;
    while (position < views->end && views->requests[position % RF_MAX_REQUESTED_VIEWS] != image)
        position++;
    RF_TRY(drop_until(stream, position));
    if (position == views->end)
        append(stream, &image, 1);
    return RF_OK;
}
