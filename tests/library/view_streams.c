/* A stream of views gives each image whole, once in each epoch, whatever the budget. */
#include "support/census.h"
#include "support/viewing.h"

#include <unistd.h>

enum { CROWD = 37, KINDS = 24 };

/* Every kind of image; many small ones; and a few of six tiles, of which 2 MiB holds ten. */
static test_capture gallery, crowd, tiled;

static int make_captures(void **state) {
    (void)state;
    static const uint32_t sizes[][2] = {{1, 1},   {3, 2},   {255, 5},  {7, 256},
                                        {513, 3}, {31, 45}, {259, 257}};
    image_spec specs[KINDS];
    for (uint32_t kind = 0; kind < KINDS; kind++) {
        const uint32_t *size = sizes[kind % COUNT_OF(sizes)];
        specs[kind] = (image_spec){.width = size[0],
                                   .height = size[1],
                                   .channels = 1 + kind % 4,
                                   .bits = kind / 4 % 2 ? 16 : 8,
                                   .depth = kind / 8,
                                   .mask = kind % 5 % 3};
    }
    gallery = make_capture("gallery.rays", specs, KINDS);
    crowd = make_uniform_capture("crowd.rays", (image_spec){.width = 13, .height = 9}, CROWD);
    tiled = make_uniform_capture("tiled.rays", (image_spec){.width = 521, .height = 263}, 3);
    return 0;
}

static int free_captures(void **state) {
    (void)state;
    free_capture(&gallery);
    free_capture(&crowd);
    free_capture(&tiled);
    return 0;
}

static rf_view_info take_true_view(const test_capture *capture, rf_stream *stream, bool masked) {
    host_view view = next_view(stream);
    const uint32_t index = view.info.image;
    assert_true_values(capture, &view.rays);
    for (size_t row = 0; row < view.rays.count; row++) {
        const uint32_t *pixel = view.rays.batch.pixel + 2 * row;
        check(view.rays.batch.mask[row] ==
                  (!masked || is_usable_at(&capture->specs[index], index, pixel[0], pixel[1])),
              "image %u: the mask is wrong at (%u, %u)", index, pixel[0], pixel[1]);
    }
    free_rays(&view.rays);
    return view.info;
}

TEST(every_kind_of_image_comes_with_its_exact_pixels) {
    rf_stream_options options = tightest_options(&gallery, VIEWS());
    for (; options.disregard_mask < 2; options.disregard_mask++) {
        rf_stream *stream = open_views(&gallery, options, VIEWS(.in_order = 1));
        for (uint32_t index = 0; index < KINDS; index++) {
            const image_spec *spec = &gallery.specs[index];
            const rf_view_info info = take_true_view(&gallery, stream, !options.disregard_mask);
            assert_int_equal(info.image, index);
            assert_memory_equal(&info.rect, (&(rf_rect){0, 0, spec->width, spec->height}),
                                sizeof info.rect);
        }
        rf_stream_close(stream);
    }
}

/* The ring is then laid out for just that kind. */
TEST(every_kind_of_image_comes_alone_too) {
    rf_stream_options options = tightest_options(&gallery, VIEWS());
    options.image_count = 1;
    for (uint32_t index = 0; index < KINDS; index++) {
        options.images = &index;
        rf_image image = RF_INIT(rf_image);
        assert_ok(rf_store_get_image(gallery.store, index, &image));
        options.disregard_mask = image.usable_pixels == 0;
        rf_stream *stream = open_views(&gallery, options, VIEWS());
        assert_int_equal(take_true_view(&gallery, stream, !options.disregard_mask).image, index);
        rf_stream_close(stream);
    }
}

static void list_images(rf_stream *stream, uint32_t *images, size_t count) {
    for (size_t i = 0; i < count; i++)
        images[i] = pass_view(stream).image;
}

TEST(in_order_1_each_rank_has_a_fixed_share_of_each_epoch) {
    enum { EPOCHS = 3 };
    static const uint32_t world_sizes[] = {1, 2, 5};
    for (size_t choice = 0; choice < COUNT_OF(world_sizes); choice++) {
        uint32_t seen[EPOCHS][CROWD] = {{0}};
        rf_stream_options options = small_options();
        options.order_version = 1;
        options.world_size = world_sizes[choice];
        for (; options.rank < options.world_size; options.rank++) {
            options.budget_bytes = SMALLEST_BUDGET << options.rank;
            rf_stream *stream = open_views(&crowd, options, VIEWS());
            const uint64_t share = plan_of(stream).epoch_rays;
            assert_in_range(share, CROWD / options.world_size, CROWD / options.world_size + 1);
            for (uint64_t view = 0; view < EPOCHS * share; view++) {
                assert_int_equal(stats_of(stream).epoch, view / share);
                seen[view / share][pass_view(stream).image]++;
            }
            rf_stream_close(stream);
        }
        for (size_t i = 0; i < EPOCHS * CROWD; i++)
            assert_int_equal(seen[i / CROWD][i % CROWD], 1);
    }
}

/* In as many steps as there are images, the ranks go through as many epochs as there are ranks. */
static void assert_ranks_take_turns(uint32_t image_count, uint32_t ranks, uint64_t first_step) {
    uint32_t chosen[CROWD], seen[CROWD][CROWD] = {{0}}, in_step[CROWD][CROWD] = {{0}};
    for (uint32_t i = 0; i < image_count; i++)
        chosen[i] = i;
    rf_stream_options options = small_options();
    options.images = chosen;
    options.image_count = image_count;
    options.threads = 1;
    for (options.world_size = ranks; options.rank < ranks; options.rank++) {
        options.budget_bytes = SMALLEST_BUDGET << options.rank % 3;
        rf_stream *stream = open_views(&crowd, options, VIEWS());
        assert_ok(rf_stream_seek(stream, first_step));
        for (uint32_t step = 0; step < image_count; step++) {
            const uint32_t epoch = (step * ranks + options.rank) / image_count;
            assert_int_equal(stats_of(stream).epoch, first_step / image_count * ranks + epoch);
            const uint32_t image = pass_view(stream).image;
            check(!in_step[step][image]++, "two of %u ranks get image %u of %u in step %u", ranks,
                  image, image_count, step);
            check(!seen[epoch][image]++, "image %u comes twice in epoch %u", image, epoch);
        }
        rf_stream_close(stream);
    }
}

TEST(ranks_share_each_epoch_and_never_get_one_view_in_the_same_step) {
    static const uint32_t counts[][2] = {{24, 16}, {17, 16}, {7, 7}, {CROWD, 5}, {12, 4}, {13, 7}};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        assert_ranks_take_turns(counts[i][0], counts[i][1], counts[i][0] * (i % 2 << 55));
}

TEST(ranks_that_take_turns_get_a_new_order_in_each_epoch) {
    enum { RANKS = 2, STEPS = CROWD / RANKS };
    uint32_t orders[2][STEPS] = {{0}}, agreements = 0;
    rf_stream_options options = small_options();
    /* Rank 1 has the first turn of the second epoch. */
    for (options.world_size = RANKS; options.rank < RANKS; options.rank++) {
        rf_stream *stream = open_views(&crowd, options, VIEWS());
        assert_ok(rf_stream_seek(stream, options.rank * STEPS));
        list_images(stream, orders[options.rank], STEPS);
        rf_stream_close(stream);
    }
    for (uint32_t i = 0; i < STEPS; i++)
        agreements += orders[0][i] == orders[1][i];
    assert_in_range(agreements, 0, STEPS / 4);
}

TEST(the_order_is_new_in_each_epoch_and_for_each_seed) {
    uint32_t orders[4][CROWD];
    rf_stream_options options = small_options();
    for (size_t run = 0; run < 2; run++, options.seed++) {
        rf_stream *stream = open_views(&crowd, options, VIEWS());
        list_images(stream, orders[2 * run], CROWD);
        list_images(stream, orders[2 * run + 1], CROWD);
        rf_stream_close(stream);
    }
    for (size_t one = 0; one < COUNT_OF(orders); one++) {
        for (size_t other = 0; other <= one; other++) {
            size_t agreements = 0;
            for (uint32_t i = 0; i < CROWD; i++)
                agreements += orders[one][i] == (other < one ? orders[other][i] : i);
            assert_in_range(agreements, 0, 6);
        }
    }
}

TEST(views_in_order_are_dealt_to_the_ranks_by_index) {
    static const uint32_t listed[] = {30, 4, 17, 9, 21}, expected[] = {9, 21, 9, 21};
    uint32_t found[COUNT_OF(expected)];
    rf_stream_options options = small_options();
    options.images = listed;
    options.image_count = COUNT_OF(listed);
    options.rank = 1;
    options.world_size = 2;
    rf_stream *stream = open_views(&crowd, options, VIEWS(.in_order = 1));
    list_images(stream, found, COUNT_OF(found));
    assert_memory_equal(found, expected, sizeof found);
    rf_stream_close(stream);
}

TEST(budget_threads_and_io_change_no_view) {
    enum { COUNT = 12 };
    const rf_view_options views = VIEWS(.crop_width = 270, .crop_height = 20);
    rf_stream_options options = small_options();
    host_view expected[COUNT];
    rf_stream *stream = open_views(&tiled, options, views);
    for (size_t i = 0; i < COUNT; i++)
        expected[i] = next_view(stream);
    rf_stream_close(stream);

    for (uint32_t method = 0; method < 4; method++) {
        options.io = method / 2 ? RF_IO_PREAD : RF_IO_AUTO;
        options.buffered = method % 2;
        options.threads = 1 + 2 * method;
        options.budget_bytes = SMALLEST_BUDGET << method;
        stream = open_views(&tiled, options, views);
        for (size_t i = 0; i < COUNT; i++)
            assert_next_view(stream, &expected[i]);
        rf_stream_close(stream);
    }
    for (size_t i = 0; i < COUNT; i++)
        free_rays(&expected[i].rays);
}

TEST(views_wrap_around_the_smallest_ring) {
    rf_stream *stream = open_views(&tiled, small_options(), VIEWS());
    assert_int_equal(plan_of(stream).min_budget_bytes, SMALLEST_BUDGET);
    for (size_t view = 0; view < 6; view++)
        take_true_view(&tiled, stream, true);
    rf_stream_close(stream);
}

TEST(a_budget_is_kept_and_one_too_small_is_refused) {
    rf_stream_options options = tightest_options(&gallery, VIEWS());
    const uint64_t least = options.budget_bytes;
    assert_int_equal(least, 4 * MIB); /* four tiles of 12 bytes a pixel, and their masks */
    for (uint64_t budget = least; budget < 100 * MIB; budget = 3 * budget + 1) {
        options.budget_bytes = budget;
        rf_stream *stream = open_views(&gallery, options, VIEWS());
        pass_view(stream);
        assert_in_range(plan_of(stream).device_bytes, budget / 2, budget);
        assert_int_equal(stats_of(stream).device_bytes, plan_of(stream).device_bytes);
        const rf_plan opened = plan_of(stream);
        rf_plan planned = RF_INIT(rf_plan);
        assert_status(RF_OK, rf_stream_plan_views(gallery.store, &options, NULL, &planned));
        assert_memory_equal(&planned, &opened, sizeof opened);
        rf_stream_close(stream);
    }
    rf_stream *stream = NULL;
    options.budget_bytes = least - 1;
    assert_status(RF_ERROR_BUDGET, rf_stream_open_views(gallery.store, &options, NULL, &stream));
    assert_message_has("4 MiB");
    assert_null(stream);
}

TEST(a_crop_is_part_of_the_whole_view) {
    static const uint32_t sizes[][2] = {{1, 1}, {257, 2}, {40, 0}, {0, 9}, {9999, UINT32_MAX}};
    host_view wholes[3];
    for (uint32_t index = 0; index < tiled.count; index++)
        wholes[index] = stored_view(&tiled, index, view_request(test_transform));
    rf_stream_options options = small_options();
    options.world_transform = test_transform;
    for (size_t choice = 0; choice < COUNT_OF(sizes); choice++) {
        const uint32_t width = sizes[choice][0], height = sizes[choice][1];
        rf_stream *stream =
            open_views(&tiled, options, VIEWS(.crop_width = width, .crop_height = height));
        for (size_t i = 0; i < (width > 521 ? 1 : 9); i++) {
            host_view crop = next_view(stream);
            assert_int_equal(crop.info.rect.width, width && width < 521 ? width : 521);
            assert_int_equal(crop.info.rect.height, height && height < 263 ? height : 263);
            assert_part_of(&crop, &wholes[crop.info.image]);
            free_rays(&crop.rays);
        }
        rf_stream_close(stream);
    }
    for (uint32_t index = 0; index < tiled.count; index++)
        free_rays(&wholes[index].rays);
}

TEST(crops_fall_evenly_on_every_place) {
    enum { ACROSS = 4, DOWN = 3, EACH = 100 };
    uint32_t hits[DOWN][ACROSS] = {{0}};
    rf_stream *stream =
        open_views(&crowd, small_options(), VIEWS(.crop_width = 10, .crop_height = 7));
    for (size_t i = 0; i < ACROSS * DOWN * EACH; i++) {
        const rf_rect rect = pass_view(stream).rect;
        check(rect.x < ACROSS && rect.y < DOWN, "a crop starts at (%u, %u)", rect.x, rect.y);
        hits[rect.y][rect.x]++;
    }
    for (size_t i = 0; i < ACROSS * DOWN; i++)
        assert_in_range(hits[i / ACROSS][i % ACROSS], EACH - 40, EACH + 40);
    rf_stream_close(stream);
}

TEST(seek_and_restore_go_on_with_the_same_view) {
    enum { SAVED_AT = CROWD - 2, COUNT = 5 };
    const rf_view_options views = VIEWS(.crop_width = 5, .crop_height = 4);
    rf_stream_options options = small_options();
    options.background.kind = RF_BACKGROUND_RANDOM;
    rf_stream *first = open_views(&crowd, options, views);
    for (size_t i = 0; i < SAVED_AT; i++)
        pass_view(first);
    rf_checkpoint checkpoint;
    assert_ok(rf_stream_save(first, &checkpoint));
    host_view expected[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        expected[i] = next_view(first);

    options.seed++;
    options.budget_bytes *= 3;
    rf_stream *second = open_views(&crowd, options, views);
    assert_ok(rf_stream_restore(second, &checkpoint, 0));
    for (size_t i = 0; i < COUNT; i++)
        assert_next_view(second, &expected[i]);
    for (size_t i = COUNT; i-- > 0;) {
        assert_ok(rf_stream_seek(first, SAVED_AT + i));
        assert_next_view(first, &expected[i]);
        free_rays(&expected[i].rays);
    }
    assert_ok(rf_stream_seek(first, ((uint64_t)1 << 62) - 2));
    pass_view(first);
    assert_status(RF_ERROR_ARGUMENT, rf_stream_next_view(first, &RF_INIT(rf_batch), NULL));
    rf_stream_close(first);
    rf_stream_close(second);
}

TEST(another_world_size_restores_only_approximately) {
    rf_stream_options options = small_options();
    rf_stream *alone = open_views(&crowd, options, VIEWS());
    rf_checkpoint checkpoint;
    assert_ok(rf_stream_seek(alone, 2 * CROWD + 19));
    assert_ok(rf_stream_save(alone, &checkpoint));
    options.rank = 1;
    options.world_size = 2;
    rf_stream *shared = open_views(&crowd, options, VIEWS());
    assert_status(RF_ERROR_MISMATCH, rf_stream_restore(shared, &checkpoint, 0));
    assert_ok(rf_stream_restore(shared, &checkpoint, RF_RESTORE_APPROXIMATE));
    assert_int_equal(stats_of(shared).position, (2 * CROWD + 19) / 2);
    assert_int_equal(stats_of(shared).epoch, 2);
    take_true_view(&crowd, shared, true);
    rf_stream_close(alone);
    rf_stream_close(shared);
}

TEST(a_damaged_store_gives_true_views_or_an_error) {
    enum { FLIPS = 24 };
    const image_spec spec = {260, 20, 4, 16, RF_DEPTH_U16, .mask = MASK_PARTIAL};
    test_capture small = make_uniform_capture("damaged.rays", spec, 2);
    file_contents sound = read_file(small.path);
    const rf_batch batch = guarded_batch(260 * 20);
    rf_stream_options options = small_options();
    options.budget_bytes = 4 * MIB; /* for both views at once */
    uint32_t noticed = 0;
    for (uint64_t flip = 0; flip <= FLIPS; flip++) {
        if (flip < FLIPS)
            flip_bit(small.path, sound.size * flip / FLIPS, flip % 8);
        else
            assert_int_equal(truncate(small.path, 5000), 0);
        rf_stream *stream = open_views(&small, options, VIEWS());
        uint64_t ready = 0;
        const rf_status status = rf_stream_wait(stream, 2, 60, &ready);
        if (status != RF_OK) {
            assert_status(RF_ERROR_DAMAGED, status);
            assert_message_has(small.path);
            assert_status(RF_ERROR_DAMAGED, rf_stream_next_view(stream, &batch, NULL));
            assert_int_equal(stats_of(stream).position, 0);
            write_file(small.path, sound.bytes, sound.size);
            assert_ok(rf_stream_seek(stream, 0));
            noticed++;
        }
        take_true_view(&small, stream, true);
        take_true_view(&small, stream, true);
        rf_stream_close(stream);
        write_file(small.path, sound.bytes, sound.size);
    }
    /* Views have no use for the rest: padding, tables read at open, and second copies. */
    assert_in_range(noticed, FLIPS / 2, FLIPS);
    release_batch(&batch, 260 * 20);
    free(sound.bytes);
    free_capture(&small);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_image_comes_with_its_exact_pixels),
        cmocka_unit_test(every_kind_of_image_comes_alone_too),
        cmocka_unit_test(in_order_1_each_rank_has_a_fixed_share_of_each_epoch),
        cmocka_unit_test(ranks_share_each_epoch_and_never_get_one_view_in_the_same_step),
        cmocka_unit_test(ranks_that_take_turns_get_a_new_order_in_each_epoch),
        cmocka_unit_test(the_order_is_new_in_each_epoch_and_for_each_seed),
        cmocka_unit_test(views_in_order_are_dealt_to_the_ranks_by_index),
        cmocka_unit_test(budget_threads_and_io_change_no_view),
        cmocka_unit_test(views_wrap_around_the_smallest_ring),
        cmocka_unit_test(a_budget_is_kept_and_one_too_small_is_refused),
        cmocka_unit_test(a_crop_is_part_of_the_whole_view),
        cmocka_unit_test(crops_fall_evenly_on_every_place),
        cmocka_unit_test(seek_and_restore_go_on_with_the_same_view),
        cmocka_unit_test(another_world_size_restores_only_approximately),
        cmocka_unit_test(a_damaged_store_gives_true_views_or_an_error),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, make_captures, free_captures);
}
