/* A call writes the rows and the fields that it is asked for, and nothing else. */
#include "support/census.h"
#include "support/marching.h"

enum { CAPACITY = 1000, UNTOUCHED = 0xa5 };

static void fill_on_device(uint8_t *array, size_t bytes) {
    uint8_t *pattern = memset(allocate(bytes, 1), UNTOUCHED, bytes);
    assert_ok(rf_device_copy(test_device, array, pattern, bytes, NULL));
    free(pattern);
}

static void assert_untouched(const uint8_t *bytes, size_t count) {
    for (size_t at = 0; at < count; at++)
        assert_int_equal(bytes[at], UNTOUCHED);
}

TEST(each_field_alone_in_a_part_of_its_array) {
    enum { FIRST = 3, COUNT = 515 };
    test_capture mixed = make_mixed_capture("mixed.rays");
    rf_stream *stream = open_stream(&mixed, small_options());
    ray_list expected = draw(stream, (size_t)COUNT * BATCH_FIELD_COUNT);
    assert_ok(rf_stream_seek(stream, 0));

    for (size_t chosen = 0; chosen < BATCH_FIELD_COUNT; chosen++) {
        const batch_field *field = &batch_fields[chosen];
        rf_batch batch = RF_INIT(rf_batch);
        assert_ok(rf_batch_alloc(test_device, CAPACITY, field->flag, &batch));
        for (size_t other = 0; other < BATCH_FIELD_COUNT; other++)
            assert_int_equal(field_array(&batch, &batch_fields[other]) != NULL, other == chosen);
        size_t row = field->row_bytes;
        fill_on_device(field_array(&batch, field), CAPACITY * row);

        rf_batch part = rows_from(&batch, FIRST);
        assert_ok(rf_stream_next(stream, 0, &batch, NULL));
        assert_ok(rf_stream_next(stream, COUNT, &part, NULL));
        ray_list drawn = download(test_device, &batch, CAPACITY);
        const uint8_t *found = field_array(&drawn.batch, field);
        assert_untouched(found, FIRST * row);
        assert_memory_equal(found + FIRST * row,
                            field_array(&expected.batch, field) + chosen * COUNT * row,
                            COUNT * row);
        assert_untouched(found + (FIRST + COUNT) * row, (CAPACITY - FIRST - COUNT) * row);
        free_rays(&drawn);
        rf_batch_free(test_device, &batch);
    }
    free_rays(&expected);
    rf_stream_close(stream);
    free_capture(&mixed);
}

TEST(no_call_goes_past_the_capacity) {
    test_capture small =
        make_uniform_capture("small.rays", (image_spec){.width = 30, .height = 20}, 3);
    const rf_camera camera = plain_camera(0, 30, 20);
    const rf_view_request request = {.size = sizeof request, .device = test_device};
    const rf_march_options steps = steps_of(0.1F);
    const rf_samples samples = {.size = sizeof samples, .capacity = 1 << 20};
    const size_t rows = (size_t)30 * 20;
    test_grid grid = open_grid(lopsided_grid(4, 4, 4, 1));
    rf_marcher *marcher = open_marcher(test_device, rows);
    rf_stream *stream = open_stream(&small, small_options());
    rf_rig *rig = NULL;
    assert_ok(rf_rig_open(test_device, &camera, 1, NULL, &rig));

    for (size_t capacity = rows - 1; capacity <= rows; capacity++) {
        const rf_status expected = capacity < rows ? RF_ERROR_ARGUMENT : RF_OK;
        rf_batch batch = RF_INIT(rf_batch);
        assert_ok(rf_batch_alloc(test_device, capacity, RF_FIELDS_ALL, &batch));
        assert_status(expected, rf_stream_next(stream, rows, &batch, NULL));
        assert_status(expected, rf_rig_rays(rig, rows, &batch, NULL));
        assert_status(expected, rf_camera_rays(&camera, &request, &batch, NULL));
        assert_status(expected, rf_store_view_rays(small.store, 0, &request, &batch, NULL));
        assert_status(expected, rf_stream_march(stream, marcher, grid.handle, &steps, &batch,
                                                &samples, &RF_INIT(rf_march_result), NULL));
        assert_status(expected, rf_batch_copy(test_device, &batch, &RF_INIT(rf_batch), rows, NULL));
        assert_status(expected, rf_batch_copy(test_device, &RF_INIT(rf_batch), &batch, rows, NULL));
        assert_int_equal(stats_of(stream).position, expected == RF_OK ? 2 * rows : 0);
        rf_batch_free(test_device, &batch);
    }
    rf_rig_close(rig);
    rf_stream_close(stream);
    rf_marcher_close(marcher);
    rf_grid_close(grid.handle);
    free_capture(&small);
}

TEST(a_batch_with_no_fields_skips_rays) {
    test_capture small =
        make_uniform_capture("small.rays", (image_spec){.width = 30, .height = 20}, 3);
    ray_list expected = first_rays(&small, small_options(), CAPACITY);
    rf_stream *stream = open_stream(&small, small_options());
    rf_batch nothing = RF_INIT(rf_batch);
    assert_ok(rf_stream_next(stream, 123, &nothing, NULL));
    assert_next_rays(stream, CAPACITY - 123, &expected, 123);
    free_rays(&expected);
    rf_stream_close(stream);
    free_capture(&small);
}

TEST(ready_rays_come_without_a_stall) {
    test_capture many = make_streaming_capture("many.rays");
    rf_stream *stream = open_stream(&many, small_options());
    rf_batch nothing = RF_INIT(rf_batch);
    assert_ok(rf_stream_next(stream, 1, &nothing, NULL));
    rf_stream_stats before = stats_of(stream);
    assert_in_range(before.ready_rays, 1, 2 * plan_of(stream).segment_rays);
    assert_ok(rf_stream_next(stream, before.ready_rays, &nothing, NULL));
    assert_int_equal(stats_of(stream).stall_count, before.stall_count);
    rf_stream_close(stream);
    free_capture(&many);
}

TEST(device_memory_round_trip) {
    uint64_t sent[CAPACITY], received[CAPACITY] = {0};
    for (size_t at = 0; at < CAPACITY; at++)
        sent[at] = scramble(at);
    void *first = NULL, *second = NULL;
    assert_ok(rf_device_alloc(test_device, sizeof sent, &first));
    assert_ok(rf_device_alloc(test_device, sizeof sent, &second));
    assert_ok(rf_device_copy(test_device, first, sent, sizeof sent, NULL));
    assert_ok(rf_device_copy(test_device, second, first, sizeof sent, NULL));
    assert_ok(rf_device_copy(test_device, received, second, sizeof sent, NULL));
    assert_memory_equal(received, sent, sizeof sent);
    rf_device_free(test_device, first);
    rf_device_free(test_device, second);
}

TEST(the_device_works_on_after_a_failed_allocation) {
    rf_batch batch = RF_INIT(rf_batch);
    assert_status(RF_ERROR_MEMORY,
                  rf_batch_alloc(test_device, (size_t)1 << 50, RF_FIELDS_ALL, &batch));
    for (size_t field = 0; field < BATCH_FIELD_COUNT; field++)
        assert_null(field_array(&batch, &batch_fields[field]));

    test_capture small =
        make_uniform_capture("small.rays", (image_spec){.width = 30, .height = 20}, 3);
    rf_stream_options options = small_options();
    rf_stream *stream = open_stream(&small, options);
    assert_int_equal(rf_stream_device(stream), test_device);
    assert_exact_epoch(&small, &options, stream);
    rf_stream_close(stream);
    free_capture(&small);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_field_alone_in_a_part_of_its_array),
        cmocka_unit_test(no_call_goes_past_the_capacity),
        cmocka_unit_test(a_batch_with_no_fields_skips_rays),
        cmocka_unit_test(ready_rays_come_without_a_stall),
        cmocka_unit_test(device_memory_round_trip),
        cmocka_unit_test(the_device_works_on_after_a_failed_allocation),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
