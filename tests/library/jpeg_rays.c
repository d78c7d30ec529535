/* Rays and patches that kernels decode are exact, wherever their compressed tiles are kept. */
#include "support/census.h"
#include "support/twin.h"

/* Enough tiles for two windows. They are small and noisy, so that little decoding fills a budget.
 */
enum { MANY_IMAGES = 2100, PLAIN_IMAGE = 6, SAMPLE_RAYS = 20000 };

static test_capture mixed, mixed_twin, many, many_twin;

static int make_captures(void **state) {
    (void)state;
    static image_spec specs[MANY_IMAGES];
    for (uint32_t index = 0; index < MANY_IMAGES; index++)
        specs[index] = (image_spec){.width = 33 + index % 7,
                                    .height = 37 - index % 5,
                                    .mask = index % 10 == 3 ? MASK_PARTIAL : MASK_NONE,
                                    .jpeg = {.kind = JPEG_444 + index % 2, .quality = 100}};
    many = make_capture("many.rays", specs, MANY_IMAGES);
    many_twin = make_levels_twin("many-twin.rays", &many);
    mixed = make_jpeg_capture("mixed.rays");
    mixed_twin = make_levels_twin("mixed-twin.rays", &mixed);
    return 0;
}

static int free_captures(void **state) {
    (void)state;
    free_capture(&many);
    free_capture(&many_twin);
    free_capture(&mixed);
    free_capture(&mixed_twin);
    return 0;
}

/* Through the page cache, so that reads are not widened and can be counted to the byte. */
static rf_stream_options options_for(uint64_t budget_mib) {
    rf_stream_options options = small_options();
    options.split = RF_SPLIT_ALL;
    options.budget_bytes = budget_mib * MIB;
    options.buffered = 1;
    return options;
}

static rf_plan plan_for(const test_capture *capture, rf_stream_options options) {
    rf_plan plan = RF_INIT(rf_plan);
    assert_ok(rf_stream_plan(capture->store, &options, &plan));
    return plan;
}

static rf_stream_options with_host_window(const test_capture *capture, rf_stream_options options,
                                          uint64_t bytes) {
    const rf_plan plan = plan_for(capture, options);
    options.host_budget_bytes = plan.host_bytes - plan.host_window_bytes + bytes;
    return options;
}

static uint64_t file_bytes(const test_capture *capture) {
    rf_store_info info = RF_INIT(rf_store_info);
    assert_ok(rf_store_get_info(capture->store, &info));
    return info.file_bytes;
}

/* Checks an epoch, and returns what it read as a multiple of the store, read-ahead included. */
static double reads_of_exact_epoch(const rf_stream_options *options) {
    rf_stream *stream = open_stream(&many, *options);
    assert_exact_epoch(&many, options, stream);
    const double reads = (double)stats_of(stream).read_bytes / (double)file_bytes(&many);
    rf_stream_close(stream);
    return reads;
}

TEST(a_window_on_the_device_reads_a_tile_once_for_each_fine_level) {
    const rf_stream_options options = options_for(6);
    const rf_plan plan = plan_for(&many, options);
    assert_int_equal(plan.order_version, 2);
    assert_true(plan.device_window_bytes > 0 && !plan.reads_once && plan.epoch_decoded_pixels > 0);
    assert_true(plan.passes > 10);
    assert_true(plan.epoch_read_bytes < 3 * file_bytes(&many));
    assert_true(reads_of_exact_epoch(&options) < 4.5);
}

TEST(the_host_keeps_the_window_that_a_small_budget_cannot) {
    const rf_stream_options options = with_host_window(&many, options_for(2), 3 * MIB);
    const rf_plan plan = plan_for(&many, options);
    assert_true(plan.device_window_bytes == 0 && plan.host_window_bytes > 0 && !plan.reads_once);
    assert_true(plan.epoch_decoded_pixels > 0);
    assert_true(reads_of_exact_epoch(&options) < 4.5);
}

TEST(with_no_room_for_a_window_tiles_are_read_again) {
    const rf_stream_options options = with_host_window(&many, options_for(2), 0);
    const rf_plan plan = plan_for(&many, options);
    assert_int_equal(plan.device_window_bytes + plan.host_window_bytes, 0);
    const double planned = (double)plan.epoch_read_bytes / (double)file_bytes(&many);
    const double reads = reads_of_exact_epoch(&options);
    check(planned > 10 && reads > planned && reads < 1.2 * planned, "%g, planned %g", reads,
          planned);
}

TEST(a_store_that_fits_compressed_is_read_once) {
    static const uint64_t budgets_mib[] = {2, 12, 64}; /* on the host, on the device, resident */
    for (size_t i = 0; i < COUNT_OF(budgets_mib); i++) {
        const rf_stream_options options = options_for(budgets_mib[i]);
        rf_stream *stream = open_stream(&many, options);
        const rf_plan plan = plan_of(stream);
        assert_true(plan.reads_once);
        assert_int_equal(plan.device_window_bytes > 0, i > 0);
        assert_int_equal(plan.resident, i > 1);
        assert_exact_epoch(&many, &options, stream);
        assert_ok(rf_stream_seek(stream, 3 * plan.epoch_rays));
        ray_list next_epoch = draw(stream, plan.epoch_rays / 4);
        assert_true_values(&many, &next_epoch);
        free_rays(&next_epoch);
        assert_in_range(stats_of(stream).read_bytes, file_bytes(&many) / 2, file_bytes(&many));
        rf_stream_close(stream);
    }
}

TEST(seeks_while_the_tiles_arrive_lose_none_of_them) {
    const rf_stream_options options = options_for(12);
    rf_stream *stream = open_stream(&many, options);
    const uint64_t epoch_rays = plan_of(stream).epoch_rays;
    for (uint64_t trial = 0; trial < 20; trial++)
        assert_ok(rf_stream_seek(stream, scramble(trial) % epoch_rays));
    assert_ok(rf_stream_seek(stream, 0));
    assert_exact_epoch(&many, &options, stream);
    const uint64_t read_bytes = stats_of(stream).read_bytes;
    ray_list more = draw(stream, epoch_rays / 2);
    assert_int_equal(stats_of(stream).read_bytes, read_bytes);
    free_rays(&more);
    rf_stream_close(stream);
}

TEST(every_kind_of_image_streams_exactly_at_every_budget) {
    for (uint64_t budget_mib = 2; budget_mib <= 32; budget_mib *= 4) {
        for (uint32_t disregard_mask = 0; disregard_mask < 2; disregard_mask++) {
            rf_stream_options options = options_for(budget_mib);
            options.disregard_mask = disregard_mask;
            options.buffered = disregard_mask;
            rf_stream *stream = open_stream(&mixed, options);
            assert_exact_epoch(&mixed, &options, stream);
            rf_stream_close(stream);
        }
    }
}

TEST(ranks_share_an_epoch_whatever_their_budgets_and_orders) {
    rf_stream_options options = options_for(2);
    options.world_size = 3;
    pixel_census census = begin_census(&many);
    for (; options.rank < options.world_size; options.rank++) {
        options.budget_bytes = (2 + 2 * options.rank) * MIB;
        options.order_version = options.rank;
        rf_stream *stream = open_stream(&many, options);
        count_rays(&census, stream, plan_of(stream).epoch_rays);
        rf_stream_close(stream);
    }
    assert_census_complete(&census, &options);
    free_census(&census);
}

/* Opens a stream, and saves its place at a fraction of the first epoch. Gives the rays from there.
 */
static ray_list rays_after_saving(const test_capture *capture, rf_stream_options options,
                                  double fraction, rf_checkpoint *checkpoint) {
    rf_stream *stream = open_stream(capture, options);
    assert_ok(rf_stream_seek(stream, (uint64_t)(fraction * (double)plan_of(stream).epoch_rays)));
    assert_ok(rf_stream_save(stream, checkpoint));
    const ray_list rays = draw(stream, SAMPLE_RAYS);
    rf_stream_close(stream);
    return rays;
}

static rf_plan assert_resumes(const test_capture *capture, rf_stream_options options,
                              const rf_checkpoint *checkpoint, const ray_list *expected) {
    rf_stream *stream = open_stream(capture, options);
    assert_ok(rf_stream_restore(stream, checkpoint, 0));
    assert_next_rays(stream, expected->count, expected, 0);
    const rf_plan plan = plan_of(stream);
    assert_true(plan.device_bytes <= options.budget_bytes);
    rf_stream_close(stream);
    return plan;
}

TEST(a_checkpoint_of_order_1_resumes_on_the_store_packed_again) {
    static const uint32_t patch_sizes[] = {0, 5};
    for (size_t i = 0; i < COUNT_OF(patch_sizes); i++) {
        rf_stream_options options = options_for(4);
        options.patch_size = patch_sizes[i];
        rf_checkpoint checkpoint;
        options.order_version = 1;
        ray_list rays = rays_after_saving(&many_twin, options, 0.6, &checkpoint);
        options.order_version = 0;
        assert_int_equal(assert_resumes(&many, options, &checkpoint, &rays).order_version, 1);
        options.budget_bytes = 8 * MIB;
        assert_true(assert_resumes(&many, options, &checkpoint, &rays).epoch_decoded_pixels > 0);
        free_rays(&rays);
    }
}

TEST(order_1_gives_the_rays_of_the_levels_codec) {
    rf_stream_options options = options_for(4);
    assert_int_equal(plan_for(&mixed_twin, options).order_version, 1);
    const size_t count = plan_for(&mixed_twin, options).epoch_rays;
    ray_list expected = first_rays(&mixed_twin, options, count);
    options.order_version = 1;
    ray_list found = first_rays(&mixed, options, count);
    assert_same_rays(&found, &expected, 0);
    free_rays(&found);
    free_rays(&expected);
}

TEST(order_2_does_not_depend_on_codec_device_threads_or_window) {
    static const double fractions[] = {0.03, 0.2, 0.62, 0.995, 2.5};
    for (size_t i = 0; i < COUNT_OF(fractions); i++) {
        rf_stream_options options = options_for(6);
        options.patch_size = i % 2 ? 4 : 0;
        rf_checkpoint checkpoint;
        ray_list rays = rays_after_saving(&many, options, fractions[i], &checkpoint);
        assert_int_equal(assert_resumes(&many_twin, options, &checkpoint, &rays).order_version, 2);
        options.threads = 1;
        options.budget_bytes = 4 * MIB;
        assert_resumes(&many, with_host_window(&many, options, MIB), &checkpoint, &rays);
        options.threads = 5;
        options.budget_bytes = 16 * MIB;
        options.device = RF_DEVICE_CPU;
        assert_resumes(&many, options, &checkpoint, &rays);
        free_rays(&rays);
    }
}

TEST(a_seek_gives_the_rays_that_streaming_there_does) {
    rf_stream *stream = open_stream(&many, options_for(6));
    ray_list epoch = draw(stream, plan_of(stream).epoch_rays);
    for (uint64_t trial = 0; trial < 4; trial++) {
        const size_t position = scramble(trial) % (epoch.count - SAMPLE_RAYS);
        assert_ok(rf_stream_seek(stream, position));
        assert_next_rays(stream, SAMPLE_RAYS, &epoch, position);
    }
    free_rays(&epoch);
    rf_stream_close(stream);
}

TEST(patches_that_span_tiles_are_those_of_the_levels_codec) {
    static const uint32_t sizes[] = {2, 7, 33, RF_MAX_PATCH_SIZE};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        rf_stream_options options = options_for(8);
        options.patch_size = sizes[i];
        options = with_host_window(&mixed, options, i % 2 * MIB);
        rf_stream *stream = open_stream(&mixed, options);
        rf_checkpoint checkpoint;
        assert_ok(rf_stream_save(stream, &checkpoint));
        assert_true(plan_of(stream).epoch_decoded_pixels > 0);
        ray_list rays = draw(stream, plan_of(stream).epoch_rays);
        rf_stream_close(stream);
        assert_true_values(&mixed, &rays);
        assert_resumes(&mixed_twin, options, &checkpoint, &rays);
        free_rays(&rays);
    }
}

TEST(budgets_are_hard_caps_and_the_smallest_is_as_for_the_levels_codec) {
    for (uint64_t budget_mib = 2; budget_mib < 40; budget_mib++) {
        rf_stream_options options = options_for(budget_mib);
        options.patch_size = budget_mib % 3 ? 0 : 8;
        options.host_budget_bytes = (7 + budget_mib % 11) * MIB;
        const rf_plan plan = plan_for(&many, options);
        assert_true(plan.device_window_bytes < plan.device_bytes &&
                    plan.device_bytes <= options.budget_bytes);
        assert_true(plan.host_window_bytes < plan.host_bytes &&
                    plan.host_bytes <= options.host_budget_bytes);
        assert_int_equal(plan.min_budget_bytes, plan_for(&many_twin, options).min_budget_bytes);
    }
}

TEST(a_damaged_tile_is_named_and_the_stream_goes_on_once_it_is_mended) {
    const uint64_t offset = middle_of_image(&many, PLAIN_IMAGE);
    for (uint32_t patch_size = 0; patch_size <= 4; patch_size += 4) {
        rf_stream_options options = options_for(6);
        options.patch_size = patch_size;
        flip_bit(many.path, offset, 2);
        rf_stream *stream = open_stream(&many, options);
        ray_list rays;
        assert_status(RF_ERROR_DAMAGED, try_draw(stream, plan_of(stream).epoch_rays, &rays));
        assert_message_has("of image 6 (");
        flip_bit(many.path, offset, 2);
        assert_ok(rf_stream_seek(stream, 0));
        rays = draw(stream, plan_of(stream).epoch_rays / 3);
        assert_true_values(&many, &rays);
        free_rays(&rays);
        rf_stream_close(stream);
    }
}

/* The window takes in all of a tile, but the damage shows only when its last level is decoded. */
TEST(a_seek_after_a_failure_reads_what_the_window_kept_again) {
    const uint64_t offset = middle_of_image(&many_twin, PLAIN_IMAGE);
    rf_stream_options options = options_for(2);
    options.order_version = 2;
    flip_bit(many_twin.path, offset, 2);
    rf_stream *stream = open_stream(&many_twin, options);
    assert_true(plan_of(stream).reads_once);
    ray_list rays;
    assert_status(RF_ERROR_DAMAGED, try_draw(stream, plan_of(stream).epoch_rays, &rays));
    flip_bit(many_twin.path, offset, 2);
    assert_ok(rf_stream_seek(stream, 0));
    assert_exact_epoch(&many_twin, &options, stream);
    rf_stream_close(stream);
}

TEST(a_later_order_is_refused) {
    rf_stream_options options = options_for(2);
    rf_stream *stream = NULL;
    options.order_version = 3;
    assert_status(RF_ERROR_UNSUPPORTED, rf_stream_open(mixed.store, &options, &stream));
    assert_message_has("order version 3");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_window_on_the_device_reads_a_tile_once_for_each_fine_level),
        cmocka_unit_test(the_host_keeps_the_window_that_a_small_budget_cannot),
        cmocka_unit_test(with_no_room_for_a_window_tiles_are_read_again),
        cmocka_unit_test(a_store_that_fits_compressed_is_read_once),
        cmocka_unit_test(seeks_while_the_tiles_arrive_lose_none_of_them),
        cmocka_unit_test(every_kind_of_image_streams_exactly_at_every_budget),
        cmocka_unit_test(ranks_share_an_epoch_whatever_their_budgets_and_orders),
        cmocka_unit_test(a_checkpoint_of_order_1_resumes_on_the_store_packed_again),
        cmocka_unit_test(order_1_gives_the_rays_of_the_levels_codec),
        cmocka_unit_test(order_2_does_not_depend_on_codec_device_threads_or_window),
        cmocka_unit_test(a_seek_gives_the_rays_that_streaming_there_does),
        cmocka_unit_test(patches_that_span_tiles_are_those_of_the_levels_codec),
        cmocka_unit_test(budgets_are_hard_caps_and_the_smallest_is_as_for_the_levels_codec),
        cmocka_unit_test(a_damaged_tile_is_named_and_the_stream_goes_on_once_it_is_mended),
        cmocka_unit_test(a_seek_after_a_failure_reads_what_the_window_kept_again),
        cmocka_unit_test(a_later_order_is_refused),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, make_captures, free_captures);
}
