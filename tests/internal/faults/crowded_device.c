/* Another process takes the device's memory between the query and the allocation. */
#include "injection.h"
#include "scenarios.h"

#include "support/reference.h"

static int make_room(void **state) {
    (void)state;
    device_room_bytes = SIZE_MAX;
    return 0;
}

static rf_stream_options automatic(double fraction) {
    rf_stream_options options = small_options();
    options.budget_bytes = 0;
    options.budget_fraction = fraction;
    return options;
}

static void assert_refused(rf_stream_options options) {
    const long before = resources_held;
    rf_stream *stream = NULL;
    assert_status(RF_ERROR_MEMORY, rf_stream_open(reference.capture.store, &options, &stream));
    assert_message_has("the device is full");
    assert_null(stream);
    assert_int_equal(resources_held, before);
}

TEST(a_budget_that_follows_the_free_memory_shrinks) {
    static const double fractions[] = {0, 0.5};
    for (size_t choice = 0; choice < COUNT_OF(fractions); choice++) {
        const long before = resources_held;
        device_room_bytes = SMALLEST_BUDGET;
        rf_stream *stream = open_stream(&reference.capture, automatic(fractions[choice]));
        assert_in_range(plan_of(stream).budget_bytes, SMALLEST_BUDGET, 2 * SMALLEST_BUDGET - 1);
        device_room_bytes = SIZE_MAX;
        assert_next_rays(stream, reference.rays.count, &reference.rays, 0);
        rf_stream_close(stream);
        assert_int_equal(resources_held, before);
    }
}

TEST(a_stream_of_views_prefetches_fewer) {
    const rf_stream_options options = automatic(0);
    rf_stream *stream = NULL;
    device_room_bytes = SMALLEST_BUDGET;
    assert_ok(rf_stream_open_views(reference.capture.store, &options, NULL, &stream));
    assert_in_range(plan_of(stream).device_bytes, 1, SMALLEST_BUDGET);
    for (uint32_t view = 0; view < reference.capture.count; view++)
        assert_ok(rf_stream_next_view(stream, &RF_INIT(rf_batch), NULL));
    rf_stream_close(stream);
}

TEST(a_budget_in_bytes_is_never_changed) {
    rf_stream_options options = small_options();
    options.budget_bytes = 2 * SMALLEST_BUDGET;
    device_room_bytes = SMALLEST_BUDGET;
    assert_refused(options);
}

TEST(shrinking_ends_at_the_smallest_budget) {
    device_room_bytes = SMALLEST_BUDGET / 2;
    assert_refused(automatic(0));
}

TEST(a_ring_that_cannot_grow_resumes_only_approximately) {
    rf_checkpoint checkpoint;
    rf_stream *stream = open_stream(&reference.capture, automatic(0));
    assert_ok(rf_stream_seek(stream, 1000));
    assert_ok(rf_stream_save(stream, &checkpoint));
    rf_stream_close(stream);

    device_room_bytes = SMALLEST_BUDGET;
    stream = open_stream(&reference.capture, automatic(0));
    assert_status(RF_ERROR_MEMORY, rf_stream_restore(stream, &checkpoint, 0));
    assert_next_rays(stream, 100, &reference.rays, 0);
    assert_ok(rf_stream_restore(stream, &checkpoint, RF_RESTORE_APPROXIMATE));
    assert_next_rays(stream, 100, &reference.rays, 1000);
    rf_stream_close(stream);
}

int run_crowded_device_scenarios(void) {
    const struct CMUnitTest crowded[] = {
        cmocka_unit_test_teardown(a_budget_that_follows_the_free_memory_shrinks, make_room),
        cmocka_unit_test_teardown(a_stream_of_views_prefetches_fewer, make_room),
        cmocka_unit_test_teardown(a_budget_in_bytes_is_never_changed, make_room),
        cmocka_unit_test_teardown(shrinking_ends_at_the_smallest_budget, make_room),
        cmocka_unit_test_teardown(a_ring_that_cannot_grow_resumes_only_approximately, make_room),
    };
    return cmocka_run_group_tests(crowded, make_reference, free_reference);
}
