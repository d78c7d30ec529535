/* Programs built against an older or a newer header pass shorter or longer structs. */
#include "support/marching.h"
#include "support/rays.h"

enum { GARBAGE = 0xa5 };

static test_capture small;

static int make_small_capture(void **state) {
    (void)state;
    small = make_uniform_capture("small.rays", (image_spec){.width = 30, .height = 20}, 3);
    return 0;
}

static int free_small_capture(void **state) {
    (void)state;
    free_capture(&small);
    return 0;
}

/* Makes a struct end early, with garbage where its later fields were. */
#define CUT_BEFORE(value, type, field)                                                             \
    ((value).size = offsetof(type, field),                                                         \
     memset((char *)&(value) + (value).size, GARBAGE, sizeof(value) - (value).size))

static void assert_same_first_rays(const rf_stream_options *options) {
    ray_list expected = first_rays(&small, small_options(), 500);
    rf_stream *stream = NULL;
    assert_ok(rf_stream_open(small.store, options, &stream));
    assert_next_rays(stream, expected.count, &expected, 0);
    rf_stream_close(stream);
    free_rays(&expected);
}

TEST(older_options_get_defaults_for_the_rest) {
    rf_stream_options options = small_options();
    CUT_BEFORE(options, rf_stream_options, io);
    assert_same_first_rays(&options);
}

TEST(newer_options_pass_only_with_defaults_in_the_rest) {
    struct {
        rf_stream_options known;
        uint64_t unknown[2];
    } options = {small_options(), {0}};
    options.known.size = sizeof options;
    assert_same_first_rays(&options.known);

    rf_stream *stream = NULL;
    options.unknown[1] = 1;
    assert_status(RF_ERROR_UNSUPPORTED, rf_stream_open(small.store, &options.known, &stream));
}

TEST(a_reserved_field_must_be_zero) {
    const rf_view_options views = {.size = sizeof views, .reserved = 1};
    const rf_view_request request = {.size = sizeof request, .reserved = 1};
    const rf_writer_options writing = {.size = sizeof writing, .reserved = 1};
    const rf_march_options steps = {.size = sizeof steps, .step_size = 1, .reserved = 1};
    rf_stream *stream = NULL;
    rf_writer *writer = NULL;
    assert_status(RF_ERROR_UNSUPPORTED, rf_stream_open_views(small.store, NULL, &views, &stream));
    assert_status(RF_ERROR_UNSUPPORTED,
                  rf_store_view_info(small.store, 0, &request, &RF_INIT(rf_view_info)));
    assert_status(RF_ERROR_UNSUPPORTED, rf_writer_open("new.rays", &writing, &writer));

    test_grid grid = open_grid(lopsided_grid(4, 4, 4, 1));
    rf_marcher *marcher = open_marcher(test_device, 1);
    assert_status(RF_ERROR_UNSUPPORTED,
                  rf_march(marcher, grid.handle, &RF_INIT(rf_rays), &steps, &RF_INIT(rf_samples),
                           &RF_INIT(rf_march_result), NULL));
    rf_marcher_close(marcher);
    rf_grid_close(grid.handle);
}

TEST(an_older_batch_has_no_later_fields) {
    rf_batch batch = RF_INIT(rf_batch);
    CUT_BEFORE(batch, rf_batch, alpha);
    rf_batch before = batch;
    assert_ok(rf_batch_alloc(RF_DEVICE_CPU, 100, RF_FIELDS_BASIC, &batch));
    rf_stream *stream = open_stream(&small, small_options());
    assert_ok(rf_stream_next(stream, 100, &batch, NULL));

    ray_list expected = first_rays(&small, small_options(), 100);
    assert_memory_equal(batch.color, expected.batch.color, sizeof(float[100][3]));
    rf_batch_free(RF_DEVICE_CPU, &batch);
    assert_memory_equal(&batch, &before, sizeof batch);
    free_rays(&expected);
    rf_stream_close(stream);
}

TEST(an_older_output_is_written_only_to_its_end) {
    rf_store_info info = RF_INIT(rf_store_info);
    CUT_BEFORE(info, rf_store_info, id);
    rf_store_info before = info;
    assert_ok(rf_store_get_info(small.store, &info));
    assert_int_equal(info.size, before.size);
    assert_int_equal(info.image_count, small.count);
    assert_memory_equal(&info.id, &before.id, sizeof info - info.size);
}

TEST(a_newer_output_keeps_defaults_in_the_rest) {
    struct {
        rf_plan known;
        uint64_t unknown;
    } plan = {{.size = sizeof plan}, 0};
    rf_stream_options options = small_options();
    assert_ok(rf_stream_plan(small.store, &options, &plan.known));
    assert_int_equal(plan.known.size, sizeof plan);
    assert_int_equal(plan.known.epoch_rays, 3 * 30 * 20);
    assert_int_equal(plan.unknown, 0);
}

TEST(a_struct_without_its_size_is_refused) {
    rf_stream *stream = NULL;
    assert_status(RF_ERROR_ARGUMENT, rf_stream_open(small.store, &(rf_stream_options){0}, &stream));
    assert_message_has("RF_INIT");
    assert_status(RF_ERROR_ARGUMENT, rf_store_get_info(small.store, &(rf_store_info){0}));
    assert_status(RF_ERROR_ARGUMENT, rf_store_get_image(small.store, 0, &(rf_image){0}));
    assert_status(RF_ERROR_ARGUMENT, rf_device_query(RF_DEVICE_CPU, &(rf_device_info){0}));
    stream = open_stream(&small, small_options());
    assert_status(RF_ERROR_ARGUMENT, rf_stream_next(stream, 1, &(rf_batch){0}, NULL));
    assert_status(RF_ERROR_ARGUMENT, rf_stream_get_stats(stream, &(rf_stream_stats){0}));
    rf_stream_close(stream);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(older_options_get_defaults_for_the_rest),
        cmocka_unit_test(newer_options_pass_only_with_defaults_in_the_rest),
        cmocka_unit_test(a_reserved_field_must_be_zero),
        cmocka_unit_test(an_older_batch_has_no_later_fields),
        cmocka_unit_test(an_older_output_is_written_only_to_its_end),
        cmocka_unit_test(a_newer_output_keeps_defaults_in_the_rest),
        cmocka_unit_test(a_struct_without_its_size_is_refused),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, make_small_capture, free_small_capture);
}
