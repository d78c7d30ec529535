/* Every usable pixel of the chosen images comes once in each epoch, with its exact value. */
#include "support/census.h"

static rf_plan assert_two_exact_epochs(const test_capture *capture, rf_stream_options options) {
    rf_stream *stream = open_stream(capture, options);
    rf_plan plan = plan_of(stream);
    for (uint64_t epoch = 0; epoch < 2; epoch++) {
        assert_int_equal(stats_of(stream).epoch, epoch);
        assert_int_equal(stats_of(stream).position, epoch * plan.epoch_rays);
        assert_exact_epoch(capture, &options, stream);
    }
    rf_stream_close(stream);
    return plan;
}

TEST(single_images_from_one_pixel_up) {
    static const uint32_t sizes[][2] = {{1, 1},     {2, 1},     {1, 2},     {3, 3},     {7, 5},
                                        {31, 33},   {32, 32},   {65, 1},    {1, 257},   {255, 2},
                                        {256, 256}, {257, 257}, {513, 100}, {65535, 1}, {2, 65535}};
    for (size_t size = 0; size < COUNT_OF(sizes); size++) {
        image_spec spec = {.width = sizes[size][0], .height = sizes[size][1]};
        test_capture single = make_capture("single.rays", &spec, 1);
        assert_two_exact_epochs(&single, small_options());
        free_capture(&single);
    }
}

TEST(every_small_size_in_one_store) {
    enum { LARGEST = 36 };
    image_spec specs[LARGEST * LARGEST];
    for (uint32_t index = 0; index < COUNT_OF(specs); index++)
        specs[index] = (image_spec){.width = 1 + index % LARGEST, .height = 1 + index / LARGEST};
    test_capture sizes = make_capture("sizes.rays", specs, COUNT_OF(specs));
    assert_false(assert_two_exact_epochs(&sizes, small_options()).resident);
    free_capture(&sizes);
}

/* A store of one format has records of its own layout, so each gets a store to itself. */
TEST(every_pixel_format) {
    for (uint32_t bits = 8; bits <= 16; bits += 8)
        for (uint32_t channels = 1; channels <= 4; channels++)
            for (rf_depth_type depth = RF_DEPTH_NONE; depth <= RF_DEPTH_F32; depth++) {
                image_spec spec = {261, 19, channels, bits, .depth = depth};
                spec.mask = (channels + depth) % 2 ? MASK_PARTIAL : MASK_NONE;
                test_capture uniform = make_uniform_capture("format.rays", spec, 3);
                assert_two_exact_epochs(&uniform, small_options());
                free_capture(&uniform);
            }
}

TEST(mixed_formats_streamed_and_resident) {
    test_capture mixed = make_mixed_capture("mixed.rays");
    rf_stream_options options = small_options();
    options.split = RF_SPLIT_ALL;
    assert_false(assert_two_exact_epochs(&mixed, options).resident);
    options.budget_bytes = 16 * MIB;
    assert_true(assert_two_exact_epochs(&mixed, options).resident);
    free_capture(&mixed);
}

TEST(each_split) {
    test_capture mixed = make_mixed_capture("mixed.rays");
    rf_stream_options options = small_options();
    for (options.split = RF_SPLIT_TRAIN; options.split <= RF_SPLIT_TEST; options.split++)
        assert_two_exact_epochs(&mixed, options);
    free_capture(&mixed);
}

TEST(a_list_of_images_across_splits) {
    static const uint32_t images[] = {8, 0, 5, 3, 6};
    test_capture mixed = make_mixed_capture("mixed.rays");
    rf_stream_options options = small_options();
    options.images = images;
    options.image_count = COUNT_OF(images);
    assert_int_equal(assert_two_exact_epochs(&mixed, options).image_count, COUNT_OF(images));
    free_capture(&mixed);
}

TEST(a_list_of_most_images_streamed) {
    test_capture many = make_streaming_capture("many.rays");
    uint32_t images[150];
    for (uint32_t entry = 0; entry < COUNT_OF(images); entry++)
        images[entry] = entry * 7 % many.count;
    rf_stream_options options = small_options();
    options.images = images;
    options.image_count = COUNT_OF(images);
    assert_false(assert_two_exact_epochs(&many, options).resident);
    free_capture(&many);
}

TEST(ignored_pixels_on_request) {
    test_capture mixed = make_mixed_capture("mixed.rays");
    rf_stream_options options = small_options();
    options.disregard_mask = 1;
    assert_two_exact_epochs(&mixed, options);
    free_capture(&mixed);
}

/* Returns how many of the ranks were resident. */
static uint32_t assert_ranks_share(const test_capture *capture, const uint64_t *budgets,
                                   uint32_t world_size) {
    rf_stream_options options = small_options();
    options.world_size = world_size;
    pixel_census epochs[] = {begin_census(capture), begin_census(capture)};
    uint64_t fewest = UINT64_MAX, most = 0;
    uint32_t resident = 0;
    for (options.rank = 0; options.rank < world_size; options.rank++) {
        options.budget_bytes = budgets[options.rank];
        rf_stream *stream = open_stream(capture, options);
        rf_plan plan = plan_of(stream);
        for (size_t epoch = 0; epoch < COUNT_OF(epochs); epoch++)
            count_rays(&epochs[epoch], stream, plan.epoch_rays);
        fewest = plan.epoch_rays < fewest ? plan.epoch_rays : fewest;
        most = plan.epoch_rays > most ? plan.epoch_rays : most;
        resident += plan.resident != 0;
        rf_stream_close(stream);
    }
    for (size_t epoch = 0; epoch < COUNT_OF(epochs); epoch++) {
        assert_census_complete(&epochs[epoch], &options);
        free_census(&epochs[epoch]);
    }
    /* Rounding may cost one pixel in each of the six levels. */
    assert_in_range(most - fewest, 0, 6);
    return resident;
}

TEST(ranks_with_unequal_budgets) {
    image_spec spec = {.width = 61, .height = 47, .bits = 16, .depth = RF_DEPTH_F32};
    spec.mask = MASK_PARTIAL;
    test_capture wide = make_uniform_capture("wide.rays", spec, 400);
    const uint64_t budgets[] = {2 * MIB, 32 * MIB, 4 * MIB};
    assert_int_equal(assert_ranks_share(&wide, budgets, COUNT_OF(budgets)), 1);
    free_capture(&wide);
}

TEST(more_ranks_than_tiles) {
    test_capture tiny = make_uniform_capture("tiny.rays", (image_spec){.width = 9, .height = 7}, 2);
    const uint64_t budgets[] = {2 * MIB, 4 * MIB, 2 * MIB, 8 * MIB, 2 * MIB, 2 * MIB, 6 * MIB};
    assert_ranks_share(&tiny, budgets, COUNT_OF(budgets));
    free_capture(&tiny);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(single_images_from_one_pixel_up),
        cmocka_unit_test(every_small_size_in_one_store),
        cmocka_unit_test(every_pixel_format),
        cmocka_unit_test(mixed_formats_streamed_and_resident),
        cmocka_unit_test(each_split),
        cmocka_unit_test(a_list_of_images_across_splits),
        cmocka_unit_test(a_list_of_most_images_streamed),
        cmocka_unit_test(ignored_pixels_on_request),
        cmocka_unit_test(ranks_with_unequal_budgets),
        cmocka_unit_test(more_ranks_than_tiles),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
