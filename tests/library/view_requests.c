/* Streams give the views of rf_store_view_rays at any size, in any order and in a small budget. */
#include <unistd.h>

#include "support/viewing.h"

enum { LARGE = 0, LARGE_JPEG = 1, IMAGES = 6 };

/* The first two take several times the budget once they are decoded. */
static test_capture capture, small_jpegs;
static rf_camera lens;

static int make_captures(void **state) {
    (void)state;
    lens = plain_camera(1, 1900, 1300);
    lens.lens = RF_LENS_OPENCV;
    lens.distortion[0] = -0.15;
    const image_spec specs[IMAGES] = {
        {1800, 1400, .mask = MASK_PARTIAL},
        {lens.width, lens.height, .camera = &lens, .jpeg = {JPEG_420}},
        {300, 200, .jpeg = {JPEG_422}},
        {65, 270, .channels = 1},
        {257, 64, .mask = MASK_PARTIAL, .jpeg = {JPEG_444}},
        {40, 40, .split = RF_SPLIT_TEST},
    };
    capture = make_capture("sizes.rays", specs, IMAGES);
    small_jpegs =
        make_uniform_capture("small.rays", (image_spec){300, 260, .jpeg = {JPEG_420}}, 12);
    return 0;
}

static int free_captures(void **state) {
    (void)state;
    free_capture(&capture);
    free_capture(&small_jpegs);
    return 0;
}

static rf_stream_options in_mib(uint64_t budget_mib) {
    rf_stream_options options = small_options();
    options.budget_bytes = budget_mib * MIB;
    return options;
}

static void assert_next_is(const test_capture *from, rf_stream *stream, uint32_t image,
                           rf_view_options views) {
    const rf_view_info info = peek_view(stream);
    assert_int_equal(info.image, image);
    uint64_t ready;
    assert_ok(rf_stream_wait(stream, 1, 60, &ready));
    assert_true(ready > 0);
    host_view expected = stored_view(from, image,
                                     (rf_view_request){.size = sizeof(rf_view_request),
                                                       .device = test_device,
                                                       .downscale = views.downscale,
                                                       .undistort = views.undistort,
                                                       .undistortion = views.undistortion,
                                                       .rect = info.rect,
                                                       .resize = views.resize});
    assert_next_view(stream, &expected);
    free_rays(&expected.rays);
}

TEST(views_larger_than_the_budget_come_in_pieces) {
    const rf_view_options choices[] = {
        VIEWS(.downscale = 5),
        VIEWS(.resize = {.max_width = 333}),
        VIEWS(.resize = {.factor = 6, .filter = RF_FILTER_LANCZOS},
              .undistortion = RF_UNDISTORT_OPTIMAL),
        VIEWS(.undistort = 1, .crop_width = 200, .crop_height = 90),
        VIEWS(.resize = {.width = 700, .height = 500}, .crop_width = 100, .crop_height = 120),
    };
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        rf_view_options views = choices[i];
        views.in_order = 1;
        rf_stream *stream = open_views(&capture, in_mib(6), views);
        assert_true(plan_of(stream).device_bytes <= 6 * MIB);
        for (uint32_t turn = 0; turn < IMAGES; turn++)
            assert_next_is(&capture, stream, turn % (IMAGES - 1), views);
        rf_stream_close(stream);
    }
}

TEST(the_size_can_change_between_views) {
    static const rf_resize sizes[] = {
        {.factor = 4}, {.width = 17, .height = 31}, {.factor = 0.75}, {.factor = 0}};
    rf_view_options views = VIEWS(.in_order = 1);
    rf_stream *stream = open_views(&small_jpegs, in_mib(8), views);
    for (uint32_t i = 0; i < COUNT_OF(sizes); i++) {
        views.resize = sizes[i];
        assert_ok(
            rf_stream_resize_views(stream, sizes[i].factor || sizes[i].width ? &sizes[i] : NULL));
        assert_next_is(&small_jpegs, stream, 2 * i, views);
        assert_status(RF_ERROR_ARGUMENT,
                      rf_stream_resize_views(stream, &(rf_resize){.factor = 1000}));
        assert_next_is(&small_jpegs, stream, 2 * i + 1, views);
    }
    rf_stream_close(stream);
}

TEST(a_size_that_the_budget_cannot_make_is_refused) {
    const rf_view_options views = VIEWS(.in_order = 1, .crop_width = 64, .crop_height = 64);
    rf_stream *stream = open_views(&capture, in_mib(2), views);
    assert_status(RF_ERROR_BUDGET,
                  rf_stream_resize_views(stream, &(rf_resize){.width = 1, .height = 1}));
    assert_message_has("too small to make image");
    assert_next_is(&capture, stream, LARGE, views);
    rf_stream_close(stream);
}

TEST(requested_views_come_in_that_order) {
    static const uint32_t images[] = {4, LARGE_JPEG, 4, 2, LARGE, 3};
    const rf_view_options views = VIEWS(.on_request = 1, .resize = {.max_width = 150});
    rf_stream_options options = in_mib(6);
    options.rank = 7;
    options.world_size = 8;
    rf_stream *stream = open_views(&capture, options, views);
    assert_ok(rf_stream_request_views(stream, images, 2));
    assert_next_is(&capture, stream, images[0], views);
    assert_ok(rf_stream_request_views(stream, images + 2, COUNT_OF(images) - 2));
    for (size_t i = 1; i < COUNT_OF(images); i++)
        assert_next_is(&capture, stream, images[i], views);

    uint64_t ready;
    assert_ok(rf_stream_wait(stream, 1, 1000, &ready));
    assert_int_equal(ready, 0);
    assert_status(RF_ERROR_ARGUMENT, rf_stream_next_view(stream, &RF_INIT(rf_batch), NULL));
    assert_message_has("request one first");
    rf_stream_close(stream);
}

TEST(each_request_may_have_a_size_of_its_own) {
    rf_view_options views = VIEWS(.on_request = 1, .undistort = 1);
    rf_stream *stream = open_views(&capture, in_mib(8), views);
    for (uint32_t turn = 0; turn < 10; turn++) {
        const uint32_t image = turn % (IMAGES - 1);
        views.resize = (rf_resize){.width = 200 - 17 * turn, .height = 30 + 11 * turn};
        if (turn % 3 == 2)
            assert_ok(rf_stream_request_views(stream, &image, 1));
        assert_ok(rf_stream_resize_views(stream, &views.resize));
        assert_ok(rf_stream_select_view(stream, image));
        assert_next_is(&capture, stream, image, views);
    }
    rf_stream_close(stream);
}

/* Against a model of the queue, with few and with many requests to drop. */
TEST(any_image_can_be_had_at_once) {
    const rf_view_options views = VIEWS(.on_request = 1, .resize = {.factor = 8});
    rf_stream *stream = open_views(&small_jpegs, in_mib(4), views);
    uint32_t queue[1000], first = 0, end = 0;
    for (uint64_t step = 0; step < 40; step++) {
        for (uint64_t i = scramble(step) % 4 * (step % 7 ? 1 : 9); i > 0; i--) {
            queue[end] = scramble(step << 8 | i) % (small_jpegs.count - 1);
            assert_ok(rf_stream_request_views(stream, &queue[end++], 1));
        }
        const uint32_t wanted = scramble(~step) % small_jpegs.count;
        while (first < end && queue[first] != wanted)
            first++;
        if (first == end)
            queue[end++] = wanted;
        assert_ok(rf_stream_select_view(stream, wanted));
        assert_int_equal(stats_of(stream).position, first++);
        assert_next_is(&small_jpegs, stream, wanted, views);
    }
    rf_stream_close(stream);
}

TEST(bad_requests_are_refused_and_change_nothing) {
    static uint32_t images[RF_MAX_REQUESTED_VIEWS + 1] = {2, IMAGES - 1, IMAGES};
    const rf_view_options views = VIEWS(.on_request = 1);
    rf_stream *stream = open_views(&capture, in_mib(6), views);
    assert_status(RF_ERROR_ARGUMENT, rf_stream_request_views(stream, images, 2));
    assert_message_has("image 5 is not in this stream");
    assert_status(RF_ERROR_ARGUMENT, rf_stream_select_view(stream, IMAGES));
    assert_message_has("has no image 6");
    images[1] = images[2] = 3;
    assert_status(RF_ERROR_ARGUMENT, rf_stream_request_views(stream, images, COUNT_OF(images)));
    assert_message_has("take some first");
    assert_status(RF_ERROR_ARGUMENT, rf_stream_seek(stream, 1));
    assert_ok(rf_stream_request_views(stream, images + 1, 1));
    assert_next_is(&capture, stream, 3, views);
    assert_status(RF_ERROR_ARGUMENT, rf_stream_seek(stream, 0));
    rf_stream_close(stream);

    stream = open_views(&capture, in_mib(6), VIEWS());
    assert_status(RF_ERROR_ARGUMENT, rf_stream_request_views(stream, images, 1));
    assert_message_has("an order of its own");
    rf_stream_close(stream);
}

TEST(a_store_that_fits_compressed_stays_on_the_device_at_every_size) {
    rf_view_options views = VIEWS(.in_order = 1);
    rf_stream *stream = open_views(&small_jpegs, in_mib(8), views);
    assert_true(plan_of(stream).reads_once && plan_of(stream).device_window_bytes > 0);
    for (uint32_t image = 0; image < small_jpegs.count; image++)
        pass_view(stream);
    const uint64_t read_bytes = stats_of(stream).read_bytes;
    views.resize.factor = 3;
    assert_ok(rf_stream_resize_views(stream, &views.resize));
    for (uint32_t image = 0; image < small_jpegs.count; image++)
        assert_next_is(&small_jpegs, stream, image, views);
    assert_int_equal(stats_of(stream).read_bytes, read_bytes);
    rf_stream_close(stream);
}

TEST(a_store_that_only_the_host_decodes_stays_there_if_it_fits_the_host_budget) {
    enum { VIEW_COUNT = 12 };
    test_capture pngs =
        make_uniform_capture("levels.rays", (image_spec){300, 260, .channels = 3}, VIEW_COUNT);
    rf_view_options views = VIEWS(.in_order = 1);
    rf_stream_options options = in_mib(4);
    options.threads = 1;
    rf_stream *stream = open_views(&pngs, options, views);
    const rf_plan kept = plan_of(stream);
    assert_true(kept.reads_once && kept.host_window_bytes > 0 && !kept.device_window_bytes);
    for (uint32_t image = 0; image < VIEW_COUNT; image++)
        assert_next_is(&pngs, stream, image, views);
    const uint64_t read_bytes = stats_of(stream).read_bytes;
    for (uint32_t i = 0; i < 2 * VIEW_COUNT; i++) {
        if (i == VIEW_COUNT) {
            views.resize.factor = 3;
            assert_ok(rf_stream_resize_views(stream, &views.resize));
        }
        assert_next_is(&pngs, stream, i % VIEW_COUNT, views);
    }
    assert_int_equal(stats_of(stream).read_bytes, read_bytes);
    rf_stream_close(stream);

    options.host_budget_bytes = kept.host_bytes - 1;
    stream = open_views(&pngs, options, VIEWS(.in_order = 1));
    const rf_plan streamed = plan_of(stream);
    assert_true(!streamed.reads_once && !streamed.host_window_bytes);
    assert_true(streamed.index_bytes < kept.index_bytes);
    for (uint32_t i = 0; i < 2 * VIEW_COUNT; i++)
        pass_view(stream);
    assert_true(stats_of(stream).read_bytes >= 2 * kept.host_window_bytes);
    rf_stream_close(stream);
    free_capture(&pngs);
}

TEST(new_poses_keep_the_prefetched_tiles_of_undistorted_crops) {
    static const uint32_t image = LARGE_JPEG;
    rf_stream_options options = in_mib(4);
    options.images = &image;
    options.image_count = 1;
    rf_stream *stream =
        open_views(&capture, options, VIEWS(.undistort = 1, .crop_width = 50, .crop_height = 50));
    uint64_t before, after;
    rf_camera moved = lens;
    moved.camera_to_world[0][3] += 1;
    assert_ok(rf_stream_wait(stream, 3, 60, &before));
    assert_ok(rf_stream_set_cameras(stream, &image, &moved, 1, NULL));
    assert_ok(rf_stream_wait(stream, 0, 0, &after));
    assert_true(before >= 3 && after >= before);
    assert_true(peek_view(stream).camera.camera_to_world[0][3] == moved.camera_to_world[0][3]);
    rf_stream_close(stream);
}

/* Asking for the statistics, unlike waiting, does not tell the stream that it is late. */
static uint64_t poll_until_ready(rf_stream *stream) {
    uint64_t ready;
    while (!(ready = stats_of(stream).ready_rays))
        (void)usleep(100);
    return ready;
}

TEST(a_stream_that_is_well_ahead_refills_half_its_ring_at_once) {
    enum { STRIPS = 7, STRIP_TILES = 5, RING_VIEWS = 256 / STRIP_TILES };
    test_capture strips =
        make_uniform_capture("strips.rays", (image_spec){1030, 8, .jpeg = {JPEG_420}}, STRIPS);
    const rf_view_options views = VIEWS(.in_order = 1);
    rf_stream *stream = open_views(&strips, in_mib(64), views);
    uint32_t taken = 0;
    for (; taken < 17 * RING_VIEWS; taken++) {
        poll_until_ready(stream);
        pass_view(stream);
    }
    uint64_t fewest_ready = UINT64_MAX;
    for (; taken < 19 * RING_VIEWS; taken++) {
        (void)usleep(1000);
        const uint64_t ready = poll_until_ready(stream);
        fewest_ready = ready < fewest_ready ? ready : fewest_ready;
        assert_next_is(&strips, stream, taken % STRIPS, views);
    }
    assert_true(fewest_ready <= RING_VIEWS / 2 + 2);

    uint64_t ready;
    assert_ok(rf_stream_wait(stream, RING_VIEWS, 60, &ready));
    assert_int_equal(ready, RING_VIEWS);
    rf_stream_close(stream);
    free_capture(&strips);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(views_larger_than_the_budget_come_in_pieces),
        cmocka_unit_test(the_size_can_change_between_views),
        cmocka_unit_test(a_size_that_the_budget_cannot_make_is_refused),
        cmocka_unit_test(requested_views_come_in_that_order),
        cmocka_unit_test(each_request_may_have_a_size_of_its_own),
        cmocka_unit_test(any_image_can_be_had_at_once),
        cmocka_unit_test(bad_requests_are_refused_and_change_nothing),
        cmocka_unit_test(a_store_that_fits_compressed_stays_on_the_device_at_every_size),
        cmocka_unit_test(a_store_that_only_the_host_decodes_stays_there_if_it_fits_the_host_budget),
        cmocka_unit_test(new_poses_keep_the_prefetched_tiles_of_undistorted_crops),
        cmocka_unit_test(a_stream_that_is_well_ahead_refills_half_its_ring_at_once),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, make_captures, free_captures);
}
