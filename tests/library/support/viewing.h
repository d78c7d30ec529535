/* Whole views and crops, from a stream or a store, in host memory. */
#ifndef TESTS_VIEWING_H
#define TESTS_VIEWING_H

#include "lenses.h"

/* Options for views, such as VIEWS(.downscale = 2). */
#define VIEWS(...) ((rf_view_options){.size = sizeof(rf_view_options), __VA_ARGS__})

typedef struct {
    rf_view_info info;
    ray_list rays;
} host_view;

rf_stream *open_views(const test_capture *capture, rf_stream_options options,
                      rf_view_options views);

/* small_options() for all splits, with the smallest budget that these views allow. */
rf_stream_options tightest_options(const test_capture *capture, rf_view_options views);

rf_view_info peek_view(const rf_stream *stream);

/* Takes the next view, but none of its fields. */
rf_view_info pass_view(rf_stream *stream);

/* Both check that the rows are the rectangle's pixels in order, and that nothing follows them. */
host_view next_view(rf_stream *stream);
host_view stored_view(const test_capture *capture, uint32_t index, rf_view_request request);

/* Bit for bit. */
void assert_same_info(const rf_view_info *found, const rf_view_info *expected);
void assert_next_view(rf_stream *stream, const host_view *expected);

/* Every field of a crop must be, bit for bit, that of the same pixel in the whole view, and its
 * camera that of the whole with the principal point moved. */
void assert_part_of(const host_view *crop, const host_view *whole);

#endif
