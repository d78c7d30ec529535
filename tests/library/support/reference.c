#include "reference.h"

struct reference_run reference;

int make_reference(void **state) {
    (void)state;
    reference.capture = make_streaming_capture("reference.rays");
    rf_stream_options options = small_options();
    options.device = RF_DEVICE_CPU;
    rf_stream *stream = open_stream(&reference.capture, options);
    reference.plan = plan_of(stream);
    assert_true(segments_per_epoch(&reference.plan) > 2);
    reference.rays = draw(stream, reference.plan.epoch_rays * 3 / 2);
    rf_stream_close(stream);
    return 0;
}

int free_reference(void **state) {
    (void)state;
    free_rays(&reference.rays);
    free_capture(&reference.capture);
    return 0;
}
