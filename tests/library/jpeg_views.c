/* Views that kernels decode are, bit for bit, those of the same pixels in the levels codec. */
#include "support/twin.h"
#include "support/viewing.h"

static test_capture mixed, mixed_twin;

static int make_captures(void **state) {
    (void)state;
    mixed = make_jpeg_capture("mixed.rays");
    mixed_twin = make_levels_twin("mixed-twin.rays", &mixed);
    return 0;
}

static int free_captures(void **state) {
    (void)state;
    free_capture(&mixed);
    free_capture(&mixed_twin);
    return 0;
}

/* Returns the plan of the JPEG store's stream. */
static rf_plan assert_same_views(const test_capture *jpeg, const test_capture *twin,
                                 rf_stream_options options, rf_view_options views, uint32_t count) {
    rf_stream *found = open_views(jpeg, options, views),
              *expected = open_views(twin, options, views);
    for (uint32_t i = 0; i < count; i++) {
        host_view view = next_view(expected);
        assert_next_view(found, &view);
        free_rays(&view.rays);
    }
    const rf_plan plan = plan_of(found);
    assert_true(plan.device_bytes <= options.budget_bytes);
    rf_stream_close(found);
    rf_stream_close(expected);
    return plan;
}

TEST(streams_of_views_and_crops) {
    const rf_view_options choices[] = {VIEWS(), VIEWS(.downscale = 3, .undistort = 1),
                                       VIEWS(.crop_width = 70, .crop_height = 33)};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        rf_stream_options options = tightest_options(&mixed_twin, choices[i]);
        assert_same_views(&mixed, &mixed_twin, options, choices[i], mixed.count);
        options.budget_bytes += 4 * MIB;
        options.disregard_mask = i == 2;
        const rf_plan plan =
            assert_same_views(&mixed, &mixed_twin, options, choices[i], 2 * mixed.count);
        assert_true(plan.epoch_decoded_pixels > 0);
    }
}

TEST(a_view_that_fills_the_budget_is_decoded_on_the_host) {
    const image_spec spec = {1024, 512, .channels = 4, .jpeg = {JPEG_444}};
    test_capture jpeg = make_uniform_capture("full.rays", spec, 1);
    test_capture twin = make_levels_twin("full-twin.rays", &jpeg);
    const rf_view_options views = VIEWS(.downscale = 8);
    assert_int_equal(
        assert_same_views(&jpeg, &twin, small_options(), views, 1).epoch_decoded_pixels, 0);
    free_capture(&jpeg);
    free_capture(&twin);
}

static void assert_same_stored_view(const test_capture *jpeg, const test_capture *twin,
                                    uint32_t index, rf_view_request request) {
    host_view found = stored_view(jpeg, index, request),
              expected = stored_view(twin, index, request);
    assert_same_rays(&found.rays, &expected.rays, 0);
    free_rays(&found.rays);
    free_rays(&expected.rays);
}

TEST(single_views_and_rectangles_of_them) {
    for (uint32_t index = 0; index < mixed.count; index++) {
        const uint32_t width = mixed.specs[index].width, height = mixed.specs[index].height;
        rf_view_request request = {.size = sizeof request, .device = test_device};
        assert_same_stored_view(&mixed, &mixed_twin, index, request);
        request.rect = (rf_rect){width / 2, height / 3, width - width / 2, (height + 1) / 2};
        request.background = (rf_background){RF_BACKGROUND_FIXED, {1, 0.5F, 0}};
        assert_same_stored_view(&mixed, &mixed_twin, index, request);
    }
}

TEST(a_view_of_several_strips_has_no_seams) {
    rf_camera camera = plain_camera(0, 40, 34000);
    camera.lens = RF_LENS_OPENCV;
    camera.distortion[0] = 0.1;
    const image_spec spec = {camera.width, camera.height, .mask = MASK_PARTIAL, .camera = &camera,
                             .jpeg = {JPEG_420}};
    test_capture jpeg = make_uniform_capture("tall.rays", spec, 1);
    test_capture twin = make_levels_twin("tall-twin.rays", &jpeg);
    rf_view_request request = {.size = sizeof request, .device = test_device, .downscale = 3};
    for (; request.undistort < 2; request.undistort++)
        assert_same_stored_view(&jpeg, &twin, 0, request);
    free_capture(&jpeg);
    free_capture(&twin);
}

TEST(a_damaged_tile_is_named) {
    test_capture jpeg =
        make_uniform_capture("damaged.rays", (image_spec){90, 70, .jpeg = {JPEG_420}}, 1);
    const rf_view_request request = {.size = sizeof request, .device = test_device};
    const rf_batch batch = guarded_batch((size_t)90 * 70);
    flip_bit(jpeg.path, middle_of_image(&jpeg, 0), 5);
    assert_status(RF_ERROR_DAMAGED, rf_store_view_rays(jpeg.store, 0, &request, &batch, NULL));
    assert_message_has("of image 0 (");
    rf_stream *stream = open_views(&jpeg, small_options(), VIEWS());
    assert_status(RF_ERROR_DAMAGED, rf_stream_next_view(stream, &batch, NULL));
    assert_message_has("of image 0 (");
    rf_stream_close(stream);
    release_batch(&batch, (size_t)90 * 70);
    free_capture(&jpeg);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(streams_of_views_and_crops),
        cmocka_unit_test(a_view_that_fills_the_budget_is_decoded_on_the_host),
        cmocka_unit_test(single_views_and_rectangles_of_them),
        cmocka_unit_test(a_view_of_several_strips_has_no_seams),
        cmocka_unit_test(a_damaged_tile_is_named),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, make_captures, free_captures);
}
