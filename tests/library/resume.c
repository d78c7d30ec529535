/* Seeking, saving and restoring. */
#include "support/census.h"
#include "support/reference.h"

enum { COMPARED = 3000 };

static rf_checkpoint checkpoint_at(rf_stream_options options, uint64_t position) {
    rf_checkpoint checkpoint;
    rf_stream *stream = open_stream(&reference.capture, options);
    assert_ok(rf_stream_seek(stream, position));
    assert_ok(rf_stream_save(stream, &checkpoint));
    rf_stream_close(stream);
    return checkpoint;
}

static void assert_goes_on_from(rf_stream *stream, uint64_t position) {
    rf_stream_stats stats = stats_of(stream);
    assert_int_equal(stats.position, position);
    assert_int_equal(stats.epoch, position / reference.plan.epoch_rays);
    assert_next_rays(stream, COMPARED, &reference.rays, position);
}

TEST(seek_to_any_ray_in_any_order) {
    uint64_t epoch = reference.plan.epoch_rays, boundary = segment_end(&reference.plan, 1);
    const uint64_t positions[] = {epoch - 1, 0, boundary, boundary - 1, epoch, 1, epoch + 77777};
    rf_stream *stream = open_stream(&reference.capture, small_options());
    for (size_t choice = 0; choice < COUNT_OF(positions); choice++) {
        assert_ok(rf_stream_seek(stream, positions[choice]));
        assert_goes_on_from(stream, positions[choice]);
    }
    for (uint64_t trial = 0; trial < 8; trial++) {
        uint64_t position = scramble(trial) % (reference.rays.count - COMPARED);
        assert_ok(rf_stream_seek(stream, scramble(position) % epoch)); /* abandoned at once */
        assert_ok(rf_stream_seek(stream, position));
        assert_goes_on_from(stream, position);
    }
    rf_stream_close(stream);
}

/* This would never end if the cost of a seek grew with the position. */
TEST(a_distant_epoch_is_exact) {
    rf_stream_options options = small_options();
    rf_stream *stream = open_stream(&reference.capture, options);
    uint64_t limit = (uint64_t)1 << 62, epoch = limit / reference.plan.epoch_rays - 2;
    assert_ok(rf_stream_seek(stream, epoch * reference.plan.epoch_rays));
    assert_int_equal(stats_of(stream).epoch, epoch);
    assert_exact_epoch(&reference.capture, &options, stream);
    assert_status(RF_ERROR_ARGUMENT, rf_stream_seek(stream, limit));
    rf_stream_close(stream);
}

TEST(a_run_resumed_again_and_again_equals_an_unbroken_one) {
    size_t leg = reference.rays.count / 7;
    rf_checkpoint checkpoint = checkpoint_at(small_options(), 0);
    for (size_t done = 0; done + leg <= reference.rays.count; done += leg) {
        rf_stream *stream = open_stream(&reference.capture, small_options());
        assert_ok(rf_stream_restore(stream, &checkpoint, 0));
        assert_next_rays(stream, leg, &reference.rays, done);
        assert_ok(rf_stream_save(stream, &checkpoint));
        rf_stream_close(stream);
    }
}

TEST(a_restore_adopts_seed_and_segment_size) {
    static const uint64_t budgets[] = {4 * MIB, 64 * MIB};
    uint64_t position = segment_end(&reference.plan, 1) - COMPARED / 2;
    rf_stream_options options = small_options();
    options.device = RF_DEVICE_CPU;
    rf_checkpoint checkpoint = checkpoint_at(options, position);

    options = small_options();
    options.seed++;
    for (size_t choice = 0; choice < COUNT_OF(budgets); choice++) {
        options.budget_bytes = budgets[choice];
        rf_stream *stream = open_stream(&reference.capture, options);
        assert_ok(rf_stream_restore(stream, &checkpoint, 0));
        assert_goes_on_from(stream, position);
        assert_int_equal(plan_of(stream).segment_rays, reference.plan.segment_rays);
        rf_stream_close(stream);
    }
}

TEST(a_resident_rank_resumes) {
    rf_stream_options options = small_options();
    options.rank = 2;
    options.world_size = 3;
    rf_stream *saved = open_stream(&reference.capture, options);
    rf_plan plan = plan_of(saved);
    assert_true(plan.resident);
    ray_list skipped = draw(saved, 2 * plan.epoch_rays - COMPARED / 2);
    rf_checkpoint checkpoint;
    assert_ok(rf_stream_save(saved, &checkpoint));
    ray_list expected = draw(saved, COMPARED);

    options.seed++;
    rf_stream *restored = open_stream(&reference.capture, options);
    assert_ok(rf_stream_restore(restored, &checkpoint, 0));
    assert_next_rays(restored, COMPARED, &expected, 0);
    free_rays(&skipped);
    free_rays(&expected);
    rf_stream_close(restored);
    rf_stream_close(saved);
}

TEST(a_resident_stream_adopts_the_saved_order_version) {
    rf_stream_options options = small_options();
    options.world_size = 3;
    rf_stream *streams[2];
    for (uint32_t i = 0; i < 2; i++) {
        options.order_version = i + 1;
        streams[i] = open_stream(&reference.capture, options);
        assert_true(plan_of(streams[i]).resident);
    }
    rf_checkpoint saved, saved_again;
    assert_ok(rf_stream_save(streams[0], &saved));
    assert_ok(rf_stream_restore(streams[1], &saved, 0));
    assert_ok(rf_stream_save(streams[1], &saved_again));
    assert_memory_equal(&saved, &saved_again, sizeof saved);
    ray_list expected = draw(streams[0], COMPARED);
    assert_next_rays(streams[1], COMPARED, &expected, 0);
    free_rays(&expected);
    rf_stream_close(streams[0]);
    rf_stream_close(streams[1]);
}

static void assert_refused(const rf_checkpoint *checkpoint, uint32_t flags, rf_status status) {
    rf_stream *stream = open_stream(&reference.capture, small_options());
    assert_goes_on_from(stream, 0);
    assert_status(status, rf_stream_restore(stream, checkpoint, flags));
    assert_goes_on_from(stream, COMPARED);
    rf_stream_close(stream);
}

TEST(other_images_or_another_store_are_refused) {
    static const uint32_t images[] = {1, 2, 3};
    rf_stream_options options = small_options();
    options.images = images;
    options.image_count = COUNT_OF(images);
    rf_checkpoint checkpoint = checkpoint_at(options, 5);
    assert_refused(&checkpoint, RF_RESTORE_APPROXIMATE, RF_ERROR_MISMATCH);

    options = small_options();
    options.disregard_mask = 1;
    checkpoint = checkpoint_at(options, 5);
    assert_refused(&checkpoint, 0, RF_ERROR_MISMATCH);

    reference.capture.specs[0].channels = 4;
    test_capture other =
        make_capture("other.rays", reference.capture.specs, reference.capture.count);
    reference.capture.specs[0].channels = 3;
    rf_stream *stream = open_stream(&other, small_options());
    assert_ok(rf_stream_save(stream, &checkpoint));
    assert_refused(&checkpoint, RF_RESTORE_APPROXIMATE, RF_ERROR_MISMATCH);
    rf_stream_close(stream);
    free_capture(&other);
}

TEST(a_damaged_checkpoint_is_refused) {
    rf_checkpoint sound = checkpoint_at(small_options(), 12345), blank = {{0}};
    assert_refused(&blank, RF_RESTORE_APPROXIMATE, RF_ERROR_DAMAGED);
    rf_stream *stream = open_stream(&reference.capture, small_options());
    for (size_t bit = 0; bit < 8 * sizeof sound.bytes; bit++) {
        rf_checkpoint damaged = sound;
        damaged.bytes[bit / 8] ^= 1U << bit % 8;
        assert_status(RF_ERROR_DAMAGED, rf_stream_restore(stream, &damaged, 0));
    }
    assert_goes_on_from(stream, 0);
    rf_stream_close(stream);
}

/* Saves a third of the way through epoch 1, and restores into the reference's options. */
static void assert_only_approximate(rf_stream_options saved_options, rf_status refusal) {
    rf_plan saved = RF_INIT(rf_plan);
    assert_ok(rf_stream_plan(reference.capture.store, &saved_options, &saved));
    rf_checkpoint checkpoint = checkpoint_at(saved_options, saved.epoch_rays * 4 / 3);
    assert_refused(&checkpoint, 0, refusal);

    rf_stream *stream = open_stream(&reference.capture, small_options());
    assert_ok(rf_stream_restore(stream, &checkpoint, RF_RESTORE_APPROXIMATE));
    uint64_t position = stats_of(stream).position, expected = reference.plan.epoch_rays * 4 / 3;
    assert_in_range(position, expected - 4, expected + 4);
    assert_goes_on_from(stream, position);
    rf_stream_close(stream);
}

TEST(a_smaller_budget_resumes_only_approximately) {
    rf_stream_options options = small_options();
    options.budget_bytes = 16 * MIB;
    assert_only_approximate(options, RF_ERROR_BUDGET);
}

/* Options whose budget follows the free memory, and now comes to about so much. */
static rf_stream_options following_free_memory(double bytes) {
    rf_device_info device = RF_INIT(rf_device_info);
    assert_ok(rf_device_query(test_device, &device));
    rf_stream_options options = small_options();
    options.budget_bytes = 0;
    options.budget_fraction = bytes / (double)device.free_bytes;
    return options;
}

TEST(less_free_memory_resumes_exactly_and_keeps_new_cameras) {
    const image_spec *spec = &reference.capture.specs[1];
    const rf_camera moved = plain_camera(9, spec->width, spec->height);
    rf_stream_options options = small_options();
    options.budget_bytes = 4 * MIB;
    rf_stream *saved = open_stream(&reference.capture, options);
    rf_stream *restored = open_stream(&reference.capture, following_free_memory(3 * MIB));
    assert_true(plan_of(restored).device_bytes < plan_of(saved).device_bytes);
    assert_ok(rf_stream_set_cameras(saved, &(uint32_t){1}, &moved, 1, NULL));
    assert_ok(rf_stream_set_cameras(restored, &(uint32_t){1}, &moved, 1, NULL));

    rf_checkpoint checkpoint;
    assert_ok(rf_stream_seek(saved, 12345));
    assert_ok(rf_stream_save(saved, &checkpoint));
    ray_list expected = draw(saved, plan_of(saved).epoch_rays);
    assert_ok(rf_stream_restore(restored, &checkpoint, 0));
    assert_next_rays(restored, expected.count, &expected, 0);
    assert_int_equal(plan_of(restored).device_bytes, plan_of(saved).device_bytes);
    assert_int_equal(plan_of(restored).budget_bytes, 4 * MIB);
    free_rays(&expected);
    rf_stream_close(restored);
    rf_stream_close(saved);
}

TEST(a_budget_grows_to_no_more_than_twice) {
    test_capture large =
        make_uniform_capture("large.rays", (image_spec){.width = 1024, .height = 512}, 3);
    rf_stream_options options = small_options();
    options.budget_bytes = 12 * MIB;
    rf_stream *saved = open_stream(&large, options);
    rf_stream *restored = open_stream(&large, following_free_memory(4 * MIB));
    rf_checkpoint checkpoint;
    assert_ok(rf_stream_save(saved, &checkpoint));
    assert_status(RF_ERROR_BUDGET, rf_stream_restore(restored, &checkpoint, 0));
    assert_message_has("12 MiB");
    rf_stream_close(restored);
    rf_stream_close(saved);
    free_capture(&large);
}

TEST(another_world_size_resumes_only_approximately) {
    rf_stream_options options = small_options();
    options.rank = 1;
    options.world_size = 2;
    assert_only_approximate(options, RF_ERROR_MISMATCH);
}

TEST(an_approximate_restore_is_exact_where_it_can_be) {
    rf_checkpoint checkpoint = checkpoint_at(small_options(), 200001);
    rf_stream_options options = small_options();
    options.budget_bytes = 4 * MIB;
    rf_stream *stream = open_stream(&reference.capture, options);
    assert_ok(rf_stream_restore(stream, &checkpoint, RF_RESTORE_APPROXIMATE));
    assert_goes_on_from(stream, 200001);
    rf_stream_close(stream);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(seek_to_any_ray_in_any_order),
        cmocka_unit_test(a_distant_epoch_is_exact),
        cmocka_unit_test(a_run_resumed_again_and_again_equals_an_unbroken_one),
        cmocka_unit_test(a_restore_adopts_seed_and_segment_size),
        cmocka_unit_test(a_resident_rank_resumes),
        cmocka_unit_test(a_resident_stream_adopts_the_saved_order_version),
        cmocka_unit_test(other_images_or_another_store_are_refused),
        cmocka_unit_test(a_damaged_checkpoint_is_refused),
        cmocka_unit_test(a_smaller_budget_resumes_only_approximately),
        cmocka_unit_test(less_free_memory_resumes_exactly_and_keeps_new_cameras),
        cmocka_unit_test(a_budget_grows_to_no_more_than_twice),
        cmocka_unit_test(another_world_size_resumes_only_approximately),
        cmocka_unit_test(an_approximate_restore_is_exact_where_it_can_be),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, make_reference, free_reference);
}
