/* What streams of rays, patches and views have in common, and what each refuses of the others. */
#include "support/census.h"
#include "support/marching.h"
#include "support/viewing.h"

#include <math.h>

typedef enum { RAYS, PATCHES, LARGER_PATCHES, SHUFFLED_VIEWS, ORDERED_VIEWS, KIND_COUNT } kind;

static test_capture capture;

static int make_shared_capture(void **state) {
    (void)state;
    capture = make_streaming_capture("streaming.rays");
    return 0;
}

static int free_shared_capture(void **state) {
    (void)state;
    free_capture(&capture);
    return 0;
}

static rf_stream *open_kind(kind wanted) {
    rf_stream_options options = small_options();
    if (wanted >= SHUFFLED_VIEWS)
        return open_views(&capture, options, VIEWS(.in_order = wanted == ORDERED_VIEWS));
    options.patch_size = 3 * wanted;
    return open_stream(&capture, options);
}

/* Rays or views, with none of their fields. */
static void take(rf_stream *stream, kind its_kind, uint64_t count) {
    if (its_kind < SHUFFLED_VIEWS)
        assert_ok(rf_stream_next(stream, count, &RF_INIT(rf_batch), NULL));
    for (uint64_t i = 0; its_kind >= SHUFFLED_VIEWS && i < count; i++)
        pass_view(stream);
}

TEST(what_was_waited_for_is_taken_without_a_stall) {
    for (kind each = RAYS; each < KIND_COUNT; each++) {
        rf_stream *stream = open_kind(each);
        const size_t count = each >= SHUFFLED_VIEWS ? 7 : plan_of(stream).segment_rays * 2 / 3;
        for (int round = 0; round < 4; round++) {
            uint64_t ready = 0;
            assert_ok(rf_stream_wait(stream, count, INFINITY, &ready));
            const rf_stream_stats stats = stats_of(stream);
            assert_in_range(ready, count, stats.ready_rays);
            take(stream, each, round % 2 ? ready : count);
            assert_int_equal(stats_of(stream).stall_count, stats.stall_count);
        }
        rf_stream_close(stream);
    }
}

TEST(a_wait_for_more_than_the_ring_holds_ends_when_it_is_full) {
    for (kind each = RAYS; each < KIND_COUNT; each++) {
        rf_stream *stream = open_kind(each);
        const rf_plan plan = plan_of(stream);
        uint64_t ready = 0;
        take(stream, each, 3);
        assert_ok(rf_stream_wait(stream, SIZE_MAX, INFINITY, &ready));
        if (each >= SHUFFLED_VIEWS)
            assert_int_equal(ready, 10); /* tiles of RGB with a mask, in 2 MiB */
        else
            assert_in_range(ready, plan.segment_rays + 1, 2 * plan.segment_rays - 3);
        rf_stream_close(stream);
    }
}

TEST(a_resident_stream_is_ready_for_any_number) {
    rf_stream_options options = small_options();
    options.budget_bytes = 16 * MIB;
    rf_stream *stream = open_stream(&capture, options);
    uint64_t ready = 0;
    assert_ok(rf_stream_wait(stream, SIZE_MAX, INFINITY, &ready));
    assert_int_equal(ready, UINT64_MAX);
    rf_stream_close(stream);
}

/* The workers may refill the ring between a seek and the next call, but not time after time. */
TEST(a_wait_that_runs_out_of_time_is_no_failure) {
    for (kind each = RAYS; each < KIND_COUNT; each++) {
        rf_stream *stream = open_kind(each);
        uint64_t early = 0, full = 0;
        for (int attempt = 0; early == full && attempt < 1000; attempt++) {
            assert_ok(rf_stream_seek(stream, 0));
            assert_ok(rf_stream_wait(stream, SIZE_MAX, attempt % 2 ? 0 : 1e-6, &early));
            assert_ok(rf_stream_wait(stream, SIZE_MAX, INFINITY, &full));
        }
        assert_true(early < full);
        assert_int_equal(stats_of(stream).position, 0);
        assert_ok(rf_stream_wait(stream, 0, 0, &early));
        assert_int_equal(early, full);
        assert_status(RF_ERROR_ARGUMENT, rf_stream_wait(stream, 1, -1, &early));
        assert_status(RF_ERROR_ARGUMENT, rf_stream_wait(stream, 1, NAN, &early));
        assert_status(RF_ERROR_ARGUMENT, rf_stream_wait(stream, 1, 0, NULL));
        rf_stream_close(stream);
    }
}

TEST(a_checkpoint_fits_only_its_own_kind) {
    rf_stream *streams[KIND_COUNT];
    for (kind each = RAYS; each < KIND_COUNT; each++) {
        streams[each] = open_kind(each);
        take(streams[each], each, 1 + each);
    }
    for (kind saved = RAYS; saved < KIND_COUNT; saved++) {
        rf_checkpoint checkpoint;
        assert_ok(rf_stream_save(streams[saved], &checkpoint));
        for (kind each = RAYS; each < KIND_COUNT; each++) {
            assert_status(each == saved ? RF_OK : RF_ERROR_MISMATCH,
                          rf_stream_restore(streams[each], &checkpoint, RF_RESTORE_APPROXIMATE));
            assert_int_equal(stats_of(streams[each]).position, 1 + each);
        }
    }
    for (kind each = RAYS; each < KIND_COUNT; each++)
        rf_stream_close(streams[each]);
}

TEST(calls_for_another_kind_are_refused_and_do_no_harm) {
    const rf_batch batch = guarded_batch(1);
    const rf_march_options steps = steps_of(0.1F);
    const rf_samples samples = guarded_samples(test_device, 1000, 1);
    test_grid grid = open_grid(lopsided_grid(4, 4, 4, 1));
    rf_marcher *marcher = open_marcher(test_device, 1);
    for (kind each = RAYS; each < KIND_COUNT; each++) {
        rf_stream *stream = open_kind(each);
        if (each >= SHUFFLED_VIEWS) {
            assert_status(RF_ERROR_ARGUMENT, rf_stream_next(stream, 1, &batch, NULL));
            assert_message_has("rf_stream_next_view");
        } else {
            assert_status(RF_ERROR_ARGUMENT, rf_stream_peek_view(stream, &RF_INIT(rf_view_info)));
            assert_status(RF_ERROR_ARGUMENT, rf_stream_next_view(stream, &batch, NULL));
            assert_message_has("rf_stream_open_views");
        }
        assert_status(each == RAYS ? RF_OK : RF_ERROR_ARGUMENT,
                      rf_stream_march(stream, marcher, grid.handle, &steps, &batch, &samples,
                                      &RF_INIT(rf_march_result), NULL));
        take(stream, each, 1);
        assert_int_equal(stats_of(stream).position, each == RAYS ? 2 : 1);
        rf_stream_close(stream);
    }
    rf_marcher_close(marcher);
    rf_grid_close(grid.handle);
    release_samples(test_device, &samples, 1);
    release_batch(&batch, 1);
}

TEST(a_view_is_not_taken_with_bad_arguments) {
    rf_stream *stream = open_kind(SHUFFLED_VIEWS);
    const rf_view_info next = peek_view(stream);
    const size_t rows = (size_t)next.rect.width * next.rect.height;
    rf_batch batch = guarded_batch(0);
    batch.capacity = rows - 1;
    assert_status(RF_ERROR_ARGUMENT, rf_stream_next_view(stream, &batch, NULL));
    assert_message_has("capacity");
    assert_status(RF_ERROR_ARGUMENT, rf_stream_next_view(stream, NULL, NULL));
    assert_status(RF_ERROR_ARGUMENT, rf_stream_next_view(stream, &(rf_batch){0}, NULL));
    assert_status(RF_ERROR_ARGUMENT, rf_stream_next_view(NULL, &batch, NULL));
    assert_status(RF_ERROR_ARGUMENT, rf_stream_peek_view(stream, NULL));
    assert_status(RF_ERROR_ARGUMENT, rf_stream_peek_view(stream, &(rf_view_info){0}));
    const rf_view_info taken = pass_view(stream);
    assert_same_info(&taken, &next);
    release_batch(&batch, 0);
    rf_stream_close(stream);
}

static void assert_refused(rf_stream_options options, const rf_view_options *views,
                           const char *cause) {
    rf_stream *stream = NULL;
    assert_status(RF_ERROR_ARGUMENT,
                  views ? rf_stream_open_views(capture.store, &options, views, &stream)
                        : rf_stream_open(capture.store, &options, &stream));
    assert_message_has(cause);
    assert_null(stream);
}

TEST(options_past_their_limits_are_refused) {
    static const uint32_t patch_sizes[] = {1, RF_MAX_PATCH_SIZE + 1, UINT32_MAX};
    rf_stream_options options = small_options();
    assert_refused(options, &VIEWS(.downscale = RF_MAX_DOWNSCALE + 1), "downscale");
    assert_refused(options, &(rf_view_options){0}, "RF_INIT");
    options.rank = capture.count;
    options.world_size = capture.count + 1;
    assert_refused(options, &VIEWS(), "fewer ranks");
    options = small_options();
    options.patch_size = 4;
    assert_refused(options, &VIEWS(), "patch_size");
    for (size_t choice = 0; choice < COUNT_OF(patch_sizes); choice++) {
        options.patch_size = patch_sizes[choice];
        assert_refused(options, NULL, "patch_size");
    }

    rf_view_info info = RF_INIT(rf_view_info);
    rf_view_request request = view_request(NULL);
    request.downscale = 2;
    request.rect = (rf_rect){0, 0, capture.specs[0].width / 2 + 1, 1};
    assert_status(RF_ERROR_ARGUMENT, rf_store_view_info(capture.store, 0, &request, &info));
    request.rect.width = 1;
    request.downscale = RF_MAX_DOWNSCALE + 1;
    assert_status(RF_ERROR_ARGUMENT, rf_store_view_info(capture.store, 0, &request, &info));
    assert_status(RF_ERROR_ARGUMENT, rf_store_view_info(capture.store, capture.count, NULL, &info));
    assert_status(RF_ERROR_ARGUMENT, rf_store_view_info(capture.store, 0, NULL, NULL));
}

TEST(views_need_no_options_and_keep_their_store_alive) {
    rf_store *store = NULL;
    rf_stream *stream = NULL;
    assert_ok(rf_store_open(capture.path, &store));
    assert_ok(rf_stream_open_views(store, NULL, NULL, &stream));
    rf_store_close(store);
    assert_int_equal(plan_of(stream).epoch_rays, capture.count);
    const rf_view_info info = pass_view(stream);
    assert_int_equal(info.rect.width, capture.specs[info.image].width);
    rf_stream_close(stream);
}

TEST(closing_with_work_in_flight_leaves_the_last_batch_whole) {
    enum { ROWS = 60 * 60 };
    const rf_batch batch = guarded_batch(ROWS);
    for (uint32_t round = 0; round < 3 * KIND_COUNT; round++) {
        const kind each = round % KIND_COUNT;
        rf_stream_close(open_kind(each));
        rf_stream *stream = open_kind(each);
        take(stream, each, round);
        size_t rows = ROWS;
        if (each >= SHUFFLED_VIEWS) {
            const rf_rect rect = peek_view(stream).rect;
            rows = (size_t)rect.width * rect.height;
        }
        assert_ok(each >= SHUFFLED_VIEWS ? rf_stream_next_view(stream, &batch, NULL)
                                         : rf_stream_next(stream, ROWS, &batch, NULL));
        rf_stream_close(stream);
        ray_list last = download(test_device, &batch, rows);
        assert_true_values(&capture, &last);
        free_rays(&last);
    }
    release_batch(&batch, ROWS);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_was_waited_for_is_taken_without_a_stall),
        cmocka_unit_test(a_wait_for_more_than_the_ring_holds_ends_when_it_is_full),
        cmocka_unit_test(a_resident_stream_is_ready_for_any_number),
        cmocka_unit_test(a_wait_that_runs_out_of_time_is_no_failure),
        cmocka_unit_test(a_checkpoint_fits_only_its_own_kind),
        cmocka_unit_test(calls_for_another_kind_are_refused_and_do_no_harm),
        cmocka_unit_test(a_view_is_not_taken_with_bad_arguments),
        cmocka_unit_test(options_past_their_limits_are_refused),
        cmocka_unit_test(views_need_no_options_and_keep_their_store_alive),
        cmocka_unit_test(closing_with_work_in_flight_leaves_the_last_batch_whole),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, make_shared_capture, free_shared_capture);
}
