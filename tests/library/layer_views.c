/* Layers in whole views, from a stream and from the store. */
#include <math.h>

#include "support/arrays.h"
#include "support/layers.h"
#include "support/viewing.h"

enum { PLACE, NORMAL, WIDE, FEATURE, COARSE, LAYER_COUNT };

static const layer_spec layers[LAYER_COUNT] = {
    {"place", RF_SAMPLE_U16, 2, 0, 0, 0}, {"normal", RF_SAMPLE_F32, 3, 0, 0, 0},
    {"wide", RF_SAMPLE_U8, 33, 0, 0, 0},  {"feature", RF_SAMPLE_F16, 131, 5, 3, 0},
    {"coarse", RF_SAMPLE_U8, 3, 7, 9, 0},
};
static const char *const names[LAYER_COUNT] = {"place", "normal", "wide", "feature", "coarse"};

static rf_camera distorted;
static const image_spec images[] = {
    {.width = 530, .height = 270, .depth = RF_DEPTH_F32, .jpeg = {JPEG_420}},
    {.width = 300, .height = 260, .depth = RF_DEPTH_F32, .camera = &distorted},
    {.width = 9, .height = 7, .depth = RF_DEPTH_F32, .mask = MASK_PARTIAL},
};
static test_capture capture;

static int make_shared_capture(void **state) {
    (void)state;
    distorted = plain_camera(1, 300, 260);
    distorted.lens = RF_LENS_OPENCV;
    distorted.distortion[0] = -0.1;
    distorted.distortion[2] = 0.01;
    capture = make_layered_capture("layers.rays", images, COUNT_OF(images), layers, LAYER_COUNT);
    return 0;
}

static int free_shared_capture(void **state) {
    (void)state;
    free_capture(&capture);
    return 0;
}

/* A view's depth and its first layers, on the device and later on the host. */
typedef struct {
    rf_view_info info;
    rf_batch batch;
    rf_layer_array arrays[LAYER_COUNT];
} layered_view;

static size_t pixels_of(const layered_view *view) {
    return (size_t)view->info.rect.width * view->info.rect.height;
}

static void open_view(layered_view *view, rf_view_info info, uint32_t count) {
    *view = (layered_view){.info = info, .batch = RF_INIT(rf_batch)};
    view->batch.depth = device_array(test_device, pixels_of(view) * sizeof(float));
    view->batch.layers = view->arrays;
    view->batch.layer_count = count;
    for (uint32_t i = 0; i < count; i++) {
        const rf_layer layer = describe_layer(&layers[i], &images[info.image], info.image);
        const size_t pixels = i < FEATURE ? pixels_of(view) : (size_t)layer.width * layer.height;
        const size_t bytes = pixels * layer_pixel_bytes(&layers[i]);
        view->arrays[i] = (rf_layer_array){device_array(test_device, bytes), bytes};
    }
}

static void load_pixel(const layered_view *view, uint32_t i, rf_layout layout, size_t row,
                       void *pixel) {
    const size_t bytes = layer_sample_bytes(&layers[i]), channels = layers[i].channels;
    for (size_t channel = 0; channel < channels; channel++) {
        const size_t at = layout == RF_CHANNELS_FIRST ? channel * pixels_of(view) + row
                                                      : row * channels + channel;
        memcpy((uint8_t *)pixel + channel * bytes, (uint8_t *)view->arrays[i].samples + at * bytes,
               bytes);
    }
}

/* "place" says which stored pixel a view's pixel took. Its depth and its other layers must be that
 * pixel's. Returns false for one that has none, and must then be 0. */
static bool check_pixel(const layered_view *view, rf_layout layout, size_t row, uint16_t place[2]) {
    const uint32_t index = view->info.image;
    load_pixel(view, PLACE, layout, row, place);
    const bool is_inside = place[0]-- && place[1]--;
    const double depth = is_inside ? depth_at(&capture.specs[index], index, place[0], place[1]) : 0;
    check(fabs(view->batch.depth[row] - depth) <= 1e-6 * depth,
          "row %zu of image %u has its depth from another pixel than its layers", row, index);
    for (uint32_t i = NORMAL; i < FEATURE && i < view->batch.layer_count; i++) {
        uint8_t found[33], expected[33] = {0};
        load_pixel(view, i, layout, row, found);
        if (is_inside)
            layer_pixel_at(&layers[i], index, place[0], place[1], expected);
        check(memcmp(found, expected, layer_pixel_bytes(&layers[i])) == 0,
              "row %zu of image %u has another pixel's %s", row, index, names[i]);
    }
    return is_inside;
}

/* Closes the view. */
static void check_view(layered_view *view, rf_view_options options) {
    const uint32_t index = view->info.image;
    const rf_rect rect = view->info.rect;
    view->batch.depth = take_home(test_device, view->batch.depth, pixels_of(view) * sizeof(float));
    for (size_t i = 0; i < view->batch.layer_count; i++)
        view->arrays[i].samples =
            take_home(test_device, view->arrays[i].samples, view->arrays[i].bytes);

    const bool as_stored =
        !options.downscale && !options.undistort && !options.undistortion && !options.resize.factor;
    size_t inside = 0;
    for (size_t row = 0; row < pixels_of(view); row++) {
        uint16_t place[2] = {0};
        inside += check_pixel(view, options.layout, row, place);
        if (as_stored)
            check(place[0] == rect.x + row % rect.width && place[1] == rect.y + row / rect.width,
                  "row %zu of image %u is of (%u, %u)", row, index, place[0], place[1]);
    }
    check(inside > pixels_of(view) * 9 / 10, "only %zu pixels have layers", inside);

    for (size_t i = FEATURE; i < LAYER_COUNT && i < view->batch.layer_count; i++) {
        const file_contents map = render_layer(&layers[i], &images[index], index, options.layout);
        check(memcmp(view->arrays[i].samples, map.bytes, map.size) == 0, "%s of image %u differs",
              names[i], index);
        free(map.bytes);
    }
    for (size_t i = 0; i < view->batch.layer_count; i++)
        free(view->arrays[i].samples);
    free(view->batch.depth);
}

/* With the smallest budget. */
static rf_stream_options options_for(uint32_t count, rf_view_options views) {
    rf_stream_options options = small_options();
    rf_plan plan = RF_INIT(rf_plan);
    options.layers = names;
    options.layer_count = count;
    options.budget_bytes = 256 * MIB;
    assert_ok(rf_stream_plan_views(capture.store, &options, &views, &plan));
    options.budget_bytes = plan.min_budget_bytes;
    return options;
}

static void check_next_view(rf_stream *stream, uint32_t count, rf_view_options views) {
    layered_view view;
    open_view(&view, peek_view(stream), count);
    assert_ok(rf_stream_next_view(stream, &view.batch, NULL));
    check_view(&view, views);
}

static void check_stream(uint32_t count, rf_view_options views, uint64_t more_budget) {
    rf_stream_options options = options_for(count, views);
    options.budget_bytes += more_budget;
    rf_stream *stream = open_views(&capture, options, views);
    for (uint32_t i = 0; i < capture.count; i++)
        check_next_view(stream, count, views);
    assert_true(stats_of(stream).device_bytes <= options.budget_bytes);
    rf_stream_close(stream);
}

static rf_view_request request_for(uint32_t count, rf_view_options views) {
    return (rf_view_request){.size = sizeof(rf_view_request),
                             .device = test_device,
                             .downscale = views.downscale,
                             .undistort = views.undistort,
                             .undistortion = views.undistortion,
                             .layout = views.layout,
                             .resize = views.resize,
                             .layers = names,
                             .layer_count = count};
}

static void check_stored(uint32_t index, uint32_t count, rf_view_options views, rf_rect rect) {
    rf_view_request request = request_for(count, views);
    rf_view_info info = RF_INIT(rf_view_info);
    layered_view view;
    request.rect = rect;
    assert_ok(rf_store_view_info(capture.store, index, &request, &info));
    open_view(&view, info, count);
    assert_ok(rf_store_view_rays(capture.store, index, &request, &view.batch, NULL));
    check_view(&view, views);
}

TEST(maps_far_larger_than_the_budget_come_whole) {
    assert_true(options_for(LAYER_COUNT, VIEWS()).budget_bytes <= 4 * MIB);
    check_stream(LAYER_COUNT, VIEWS(), 0);
    check_stream(LAYER_COUNT, VIEWS(.layout = RF_CHANNELS_FIRST), 32 * MIB);
    check_stored(0, LAYER_COUNT, VIEWS(), (rf_rect){0});
}

TEST(resizing_picks_from_a_map_of_the_images_size_and_leaves_a_smaller_one) {
    check_stream(LAYER_COUNT, VIEWS(.resize.factor = 2.7, .layout = RF_CHANNELS_FIRST), 0);
    check_stream(LAYER_COUNT, VIEWS(.downscale = 4), 8 * MIB);
    check_stored(2, LAYER_COUNT, VIEWS(.resize.factor = 0.3), (rf_rect){0});
}

TEST(crops_and_lenses_take_layers_along) {
    check_stream(FEATURE, VIEWS(.crop_width = 70, .crop_height = 258), 0);
    check_stream(FEATURE, VIEWS(.crop_width = 90, .downscale = 2, .undistort = 1), 0);
    check_stream(WIDE, VIEWS(.undistort = 1), 8 * MIB);
    check_stream(WIDE, VIEWS(.undistort = 1, .resize.factor = 1.5), 0);
    check_stream(WIDE, VIEWS(.undistortion = RF_UNDISTORT_OPTIMAL, .downscale = 3), 0);
    check_stream(
        WIDE, VIEWS(.undistortion = RF_UNDISTORT_NERFSTUDIO, .resize.factor = 2, .crop_height = 40),
        0);
    check_stored(0, FEATURE, VIEWS(.layout = RF_CHANNELS_FIRST), (rf_rect){250, 255, 270, 3});
}

TEST(requested_views_may_be_passed_over_and_resized) {
    const rf_view_options views = VIEWS(.on_request = 1);
    rf_stream_options options = options_for(LAYER_COUNT, views);
    options.budget_bytes += 8 * MIB;
    rf_stream *stream = open_views(&capture, options, views);
    assert_ok(rf_stream_request_views(stream, (const uint32_t[]){1, 1, 2, 1}, 4));
    pass_view(stream);
    assert_ok(rf_stream_select_view(stream, 2));
    check_next_view(stream, LAYER_COUNT, views);
    assert_ok(rf_stream_resize_views(stream, &(rf_resize){.factor = 3}));
    check_next_view(stream, LAYER_COUNT, VIEWS(.resize.factor = 3));
    rf_stream_close(stream);
}

TEST(a_smaller_map_refuses_crops_and_lenses_by_name) {
    const rf_stream_options options = options_for(LAYER_COUNT, VIEWS());
    rf_stream *stream = NULL;
    assert_status(RF_ERROR_ARGUMENT,
                  rf_stream_open_views(capture.store, &options, &VIEWS(.crop_width = 9), &stream));
    assert_message_has("\"feature\" is 265x81");
    assert_message_has("cropped");
    assert_status(RF_ERROR_ARGUMENT,
                  rf_stream_open_views(capture.store, &options, &VIEWS(.undistort = 1), &stream));
    assert_message_has("undistorted");
    const rf_view_request request = request_for(LAYER_COUNT, VIEWS(.undistort = 1));
    assert_status(RF_ERROR_ARGUMENT,
                  rf_store_view_rays(capture.store, 1, &request, &RF_INIT(rf_batch), NULL));
    assert_message_has("\"feature\" is 150x78");
    check_stored(2, LAYER_COUNT, VIEWS(.undistort = 1), (rf_rect){0}); /* a pinhole */
}

TEST(views_have_their_images_time_and_number) {
    rf_stream_options options = small_options();
    options.images = (const uint32_t[]){2};
    options.image_count = options.with_time = 1;
    rf_stream *stream = open_views(&capture, options, VIEWS());
    rf_batch batch = RF_INIT(rf_batch);
    const size_t bytes = sizeof(float[9 * 7]);
    batch.time = device_array(test_device, bytes);
    batch.image_number = device_array(test_device, bytes);
    assert_status(RF_ERROR_ARGUMENT,
                  rf_store_view_rays(
                      capture.store, 2,
                      &(rf_view_request){.size = sizeof(rf_view_request), .device = test_device},
                      &batch, NULL));
    assert_message_has("only within a stream");
    assert_ok(rf_stream_next_view(stream, &batch, NULL));
    float *times = take_home(test_device, batch.time, bytes);
    uint32_t *numbers = take_home(test_device, batch.image_number, bytes);
    for (size_t row = 0; row < bytes / sizeof(float); row++)
        assert_true(times[row] == time_of(2) && numbers[row] == 0);
    free(times);
    free(numbers);
    rf_stream_close(stream);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(maps_far_larger_than_the_budget_come_whole),
        cmocka_unit_test(resizing_picks_from_a_map_of_the_images_size_and_leaves_a_smaller_one),
        cmocka_unit_test(crops_and_lenses_take_layers_along),
        cmocka_unit_test(requested_views_may_be_passed_over_and_resized),
        cmocka_unit_test(a_smaller_map_refuses_crops_and_lenses_by_name),
        cmocka_unit_test(views_have_their_images_time_and_number),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, make_shared_capture, free_shared_capture);
}
