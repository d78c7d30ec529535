/* Patches are whole squares of usable pixels, evenly spread and placed anew in each epoch. */
#include "support/census.h"

#include <math.h>
#include <unistd.h>

enum { EVEN_IMAGES = 6, EVEN_WIDTH = 527, EVEN_HEIGHT = 271 };

/* Odd sizes with masks of blocks and specks; and plain images of several tiles. */
static test_capture mixed, even;

typedef struct {
    uint32_t image, x, y;
} corner;

static int make_captures(void **state) {
    (void)state;
    mixed = make_mixed_capture("mixed.rays");
    even = make_uniform_capture("even.rays", (image_spec){EVEN_WIDTH, EVEN_HEIGHT, .channels = 1},
                                EVEN_IMAGES);
    return 0;
}

static int free_captures(void **state) {
    (void)state;
    free_capture(&mixed);
    free_capture(&even);
    return 0;
}

static rf_stream_options patches_of(uint32_t size) {
    rf_stream_options options = small_options();
    options.split = RF_SPLIT_ALL;
    options.budget_bytes = 4 * MIB;
    options.patch_size = size;
    return options;
}

static size_t patches_per_epoch(const rf_stream *stream, uint32_t size) {
    const uint64_t rays = plan_of(stream).epoch_rays;
    assert_int_equal(rays % (size * size), 0);
    return rays / (size * size);
}

/* Checks that each of the next patches is a square of true pixels, row by row. */
static corner *draw_patches(const test_capture *capture, rf_stream *stream, uint32_t size,
                            size_t count) {
    ray_list rays = draw(stream, count * size * size);
    const rf_batch *batch = &rays.batch;
    corner *corners = allocate(count, sizeof *corners);
    assert_true_values(capture, &rays);
    for (size_t patch = 0, ray = 0; patch < count; patch++) {
        const corner first = {batch->image[ray], batch->pixel[2 * ray], batch->pixel[2 * ray + 1]};
        for (uint32_t y = first.y; y < first.y + size; y++)
            for (uint32_t x = first.x; x < first.x + size; x++, ray++)
                check(batch->image[ray] == first.image && batch->pixel[2 * ray] == x &&
                          batch->pixel[2 * ray + 1] == y && batch->mask[ray] == 1,
                      "ray %zu is out of place in a patch of %u", ray, size);
        corners[patch] = first;
    }
    free_rays(&rays);
    return corners;
}

static int compare_corners(const void *one, const void *other) {
    return memcmp(one, other, sizeof(corner));
}

/* Sorts them. */
static size_t count_repeats(corner *corners, size_t count) {
    size_t repeats = 0;
    qsort(corners, count, sizeof *corners, compare_corners);
    for (size_t i = 1; i < count; i++)
        repeats += compare_corners(&corners[i - 1], &corners[i]) == 0;
    return repeats;
}

static bool fits(const test_capture *capture, corner at, uint32_t size) {
    const image_spec *spec = &capture->specs[at.image];
    for (uint32_t y = at.y; y < at.y + size; y++)
        for (uint32_t x = at.x; x < at.x + size; x++)
            if (x >= spec->width || y >= spec->height || !is_usable_at(spec, at.image, x, y))
                return false;
    return true;
}

/* Wherever a patch fits, an epoch of order 1 has one whose corner is in the same cell, and so close
 * by. */
static void assert_no_place_left_out(const test_capture *capture, uint32_t index, uint32_t size,
                                     const corner *corners, size_t count) {
    const uint32_t width = capture->specs[index].width, height = capture->specs[index].height;
    const uint32_t reach = size + size / 2;
    bool *near = allocate((size_t)width * height, sizeof *near);
    for (const corner *at = corners; at < corners + count; at++)
        for (uint32_t y = at->y > reach ? at->y - reach : 0;
             at->image == index && y <= at->y + reach && y < height; y++)
            for (uint32_t x = at->x > reach ? at->x - reach : 0; x <= at->x + reach && x < width;
                 x++)
                near[y * width + x] = true;
    for (uint32_t i = 0; i < width * height; i++)
        check(near[i] || !fits(capture, (corner){index, i % width, i / width}, size),
              "image %u: no patch of %u is near (%u, %u)", index, size, i % width, i / width);
    free(near);
}

TEST(an_epoch_has_true_patches_wherever_they_fit_and_nowhere_else) {
    static const uint32_t sizes[] = {2, 3, 4, 7, 16, 33, 63, RF_MAX_PATCH_SIZE};
    for (size_t choice = 0; choice < 2 * COUNT_OF(sizes); choice++) {
        const uint32_t size = sizes[choice / 2];
        rf_stream_options options = patches_of(size);
        options.order_version = 1 + choice % 2;
        rf_stream *stream = open_stream(&mixed, options);
        const size_t count = patches_per_epoch(stream, size);
        corner *corners = draw_patches(&mixed, stream, size, count);
        for (const corner *at = corners; at < corners + count; at++)
            check(fits(&mixed, *at, size), "image %u: the patch at (%u, %u) has an ignored pixel",
                  at->image, at->x, at->y);
        for (uint32_t index = 0; options.order_version == 1 && index < mixed.count; index++)
            assert_no_place_left_out(&mixed, index, size, corners, count);
        assert_int_equal(count_repeats(corners, count), 0);
        free(corners);
        rf_stream_close(stream);
    }
}

static bool crosses_a_seam(uint32_t start, uint32_t size) {
    return start / 256 != (start + size - 1) / 256;
}

TEST(patches_cross_the_seams_of_tiles_in_every_kind_of_image) {
    enum { SIZE = 24 };
    static const image_spec specs[] = {{290, 263, 4, 16, RF_DEPTH_F32, .mask = MASK_PARTIAL},
                                       {257, 281, 2, 8, .depth = RF_DEPTH_U16}};
    test_capture capture = make_capture("seams.rays", specs, COUNT_OF(specs));
    rf_stream_options options = patches_of(SIZE);
    options.disregard_mask = 1;
    rf_stream *stream = open_stream(&capture, options);
    const size_t count = 3 * patches_per_epoch(stream, SIZE);
    corner *corners = draw_patches(&capture, stream, SIZE, count);
    size_t crossings[2][2] = {{0}};
    for (const corner *at = corners; at < corners + count; at++)
        crossings[crosses_a_seam(at->y, SIZE)][crosses_a_seam(at->x, SIZE)]++;
    assert_true(crossings[0][1] && crossings[1][0] && crossings[1][1]);
    free(corners);
    rf_stream_close(stream);
    free_capture(&capture);
}

/* Over a 4 x 2 grid of regions in each image, the ratio of the chi-square statistic to what
 * independent uniform draws would give. */
static double unevenness(const corner *corners, size_t count, uint32_t size) {
    enum { REGIONS = EVEN_IMAGES * 8 };
    double hits[REGIONS] = {0}, squares = 0;
    for (const corner *at = corners; at < corners + count; at++)
        hits[at->image * 8 + at->y * 2 / (EVEN_HEIGHT - size + 1) * 4 +
             at->x * 4 / (EVEN_WIDTH - size + 1)]++;
    for (size_t region = 0; region < REGIONS; region++)
        squares += pow(hits[region] - (double)count / REGIONS, 2);
    return squares / (double)count * REGIONS / (REGIONS - 1);
}

TEST(patches_are_evenly_spread_early_in_an_epoch_and_over_all_of_it) {
    static const uint32_t sizes[] = {4, 16};
    for (size_t choice = 0; choice < COUNT_OF(sizes); choice++) {
        const uint32_t size = sizes[choice];
        rf_stream *stream = open_stream(&even, patches_of(size));
        const size_t count = patches_per_epoch(stream, size);
        const double places = EVEN_IMAGES * (EVEN_WIDTH - size + 1) * (EVEN_HEIGHT - size + 1);
        assert_true(fabs((double)count * size * size / places - 1) < 0.02);
        corner *corners = draw_patches(&even, stream, size, count);
        for (size_t first = count; first > 100; first /= 3) {
            const double ratio = unevenness(corners, first, size);
            check(ratio < (first == count ? 0.3 : 1.7), "the first %zu patches of %u score %g",
                  first, size, ratio);
        }
        free(corners);
        rf_stream_close(stream);
    }
}

TEST(every_place_comes_up_over_the_epochs) {
    enum { SIZE = 4, ACROSS = 8, DOWN = 4, EACH = 50 };
    const image_spec spec = {.width = ACROSS + SIZE - 1, .height = DOWN + SIZE - 1};
    test_capture tiny = make_uniform_capture("tiny.rays", spec, 1);
    rf_stream *stream = open_stream(&tiny, patches_of(SIZE));
    assert_int_equal(patches_per_epoch(stream, SIZE), 2);
    uint32_t hits[DOWN * ACROSS] = {0};
    corner *corners = draw_patches(&tiny, stream, SIZE, COUNT_OF(hits) * EACH);
    for (size_t i = 0; i < COUNT_OF(hits) * EACH; i++)
        hits[corners[i].y * ACROSS + corners[i].x]++;
    for (size_t i = 0; i < COUNT_OF(hits); i++)
        assert_in_range(hits[i], EACH / 2, 3 * EACH / 2);
    free(corners);
    rf_stream_close(stream);
    free_capture(&tiny);
}

TEST(an_image_of_just_one_patch_gives_it_again_and_again) {
    for (uint32_t size = 2; size <= RF_MAX_PATCH_SIZE; size += 31) {
        test_capture tiny =
            make_uniform_capture("one.rays", (image_spec){.width = size, .height = size}, 1);
        rf_stream_options options = patches_of(size);
        options.budget_bytes = SMALLEST_BUDGET;
        rf_stream *stream = open_stream(&tiny, options);
        free(draw_patches(&tiny, stream, size, 7));
        assert_int_equal(stats_of(stream).epoch, 7);
        rf_stream_close(stream);

        options.rank = 1;
        options.world_size = 2;
        assert_status(RF_ERROR_ARGUMENT, rf_stream_open(tiny.store, &options, &stream));
        assert_message_has("fewer ranks");
        options = patches_of(size + 1);
        assert_status(RF_ERROR_ARGUMENT, rf_stream_open(tiny.store, &options, &stream));
        assert_message_has("patch_size");
        free_capture(&tiny);
    }
}

TEST(ranks_with_unequal_budgets_share_the_patches_of_each_epoch) {
    enum { SIZE = 5, RANKS = 3 };
    rf_stream_options options = patches_of(SIZE);
    rf_stream *alone = open_stream(&mixed, options), *ranks[RANKS] = {NULL};
    for (options.world_size = RANKS; options.rank < RANKS; options.rank++) {
        options.budget_bytes = SMALLEST_BUDGET << 2 * options.rank;
        ranks[options.rank] = open_stream(&mixed, options);
    }
    const size_t count = patches_per_epoch(alone, SIZE);
    corner *epochs = allocate(2 * count, sizeof *epochs);
    for (corner *shared = epochs; shared < epochs + 2 * count; shared += count) {
        corner *expected = draw_patches(&mixed, alone, SIZE, count);
        size_t dealt = 0;
        for (size_t rank = 0; rank < RANKS; rank++) {
            const size_t share = patches_per_epoch(ranks[rank], SIZE);
            assert_int_equal(share, (count + RANKS - 1 - rank) / RANKS);
            corner *corners = draw_patches(&mixed, ranks[rank], SIZE, share);
            memcpy(shared + dealt, corners, share * sizeof *corners);
            dealt += share;
            free(corners);
        }
        assert_int_equal(count_repeats(expected, count) + count_repeats(shared, count), 0);
        assert_memory_equal(shared, expected, count * sizeof *shared);
        free(expected);
    }
    /* A full cell has 25 places, and the masks leave some with just one. */
    assert_in_range(count_repeats(epochs, 2 * count), 0, count / 8);
    free(epochs);
    rf_stream_close(alone);
    for (size_t rank = 0; rank < RANKS; rank++)
        rf_stream_close(ranks[rank]);
}

TEST(batch_sizes_threads_seeks_and_checkpoints_change_no_ray) {
    enum { SIZE = 6 };
    static const size_t batches[] = {1, 34, 37, 0, 4096, 70001};
    rf_stream_options options = patches_of(SIZE);
    options.budget_bytes = SMALLEST_BUDGET;
    options.disregard_mask = 1;
    rf_stream *stream = open_stream(&mixed, options);
    const rf_plan plan = plan_of(stream);
    assert_true(plan.segment_rays < plan.epoch_rays && plan.device_bytes <= SMALLEST_BUDGET);
    ray_list expected = draw(stream, plan.epoch_rays + 80000);
    rf_stream_close(stream);

    options.threads = 3;
    options.io = RF_IO_PREAD;
    stream = open_stream(&mixed, options);
    for (size_t i = 0, done = 0; i < COUNT_OF(batches); done += batches[i++])
        assert_next_rays(stream, batches[i], &expected, done);

    options.seed++;
    options.budget_bytes *= 4;
    rf_stream *resumed = open_stream(&mixed, options);
    const uint64_t positions[] = {plan.epoch_rays + 17, 5, plan.epoch_rays - 1, plan.segment_rays};
    for (size_t i = 0; i < COUNT_OF(positions); i++) {
        rf_checkpoint checkpoint;
        assert_ok(rf_stream_seek(stream, positions[i]));
        assert_ok(rf_stream_save(stream, &checkpoint));
        assert_ok(rf_stream_restore(resumed, &checkpoint, 0));
        assert_next_rays(stream, 1000, &expected, positions[i]);
        assert_next_rays(resumed, 30000, &expected, positions[i]);
    }
    rf_stream_close(resumed);
    rf_stream_close(stream);
    free_rays(&expected);
}

TEST(a_checkpoint_of_either_order_resumes_in_a_stream_of_the_other) {
    enum { SIZE = 9, RAYS = 500 * SIZE * SIZE };
    for (uint32_t choice = 0; choice < 4; choice++) {
        rf_stream_options options = patches_of(SIZE);
        options.budget_bytes = choice / 2 ? 64 * MIB : SMALLEST_BUDGET;
        options.order_version = 1 + choice % 2;
        rf_stream *saved = open_stream(&mixed, options);
        options.order_version = 2 - choice % 2;
        rf_stream *resumed = open_stream(&mixed, options);
        assert_int_not_equal(plan_of(resumed).epoch_rays, plan_of(saved).epoch_rays);
        rf_checkpoint checkpoint;
        assert_ok(rf_stream_seek(saved, 3 * plan_of(saved).epoch_rays - RAYS / 2));
        assert_ok(rf_stream_save(saved, &checkpoint));
        assert_ok(rf_stream_restore(resumed, &checkpoint, 0));
        assert_int_equal(plan_of(resumed).epoch_rays, plan_of(saved).epoch_rays);
        ray_list expected = draw(saved, RAYS);
        assert_next_rays(resumed, RAYS, &expected, 0);
        free_rays(&expected);
        rf_stream_close(saved);
        rf_stream_close(resumed);
    }
}

TEST(an_approximate_restore_starts_at_a_whole_patch) {
    enum { SIZE = 7 };
    rf_stream_options options = patches_of(SIZE);
    rf_stream *alone = open_stream(&mixed, options);
    rf_checkpoint checkpoint;
    assert_ok(rf_stream_seek(alone, 100 * SIZE * SIZE + 3));
    assert_ok(rf_stream_save(alone, &checkpoint));
    options.world_size = 3;
    rf_stream *shared = open_stream(&mixed, options);
    assert_ok(rf_stream_restore(shared, &checkpoint, RF_RESTORE_APPROXIMATE));
    assert_int_equal(stats_of(shared).position, 33 * SIZE * SIZE);
    free(draw_patches(&mixed, shared, SIZE, 10));
    rf_stream_close(alone);
    rf_stream_close(shared);
}

TEST(a_damaged_store_gives_true_patches_or_an_error) {
    enum { FLIPS = 40, RAYS = 4000 };
    const image_spec spec = {.width = 290, .height = 9, .mask = MASK_PARTIAL};
    test_capture small = make_uniform_capture("damaged.rays", spec, 4);
    const rf_stream_options options = patches_of(2);
    ray_list expected = first_rays(&small, options, 3 * RAYS);
    file_contents sound = read_file(small.path);
    uint32_t noticed = 0;
    for (uint64_t flip = 0; flip < FLIPS; flip++) {
        flip_bit(small.path, sound.size * flip / FLIPS, flip % 8);
        rf_stream *stream = NULL;
        rf_status status = rf_stream_open(small.store, &options, &stream);
        for (size_t done = 0; status == RF_OK && done < expected.count; done += RAYS) {
            ray_list drawn;
            status = try_draw(stream, RAYS, &drawn);
            if (status == RF_OK)
                assert_same_rays(&drawn, &expected, done);
            free_rays(&drawn);
        }
        check(status == RF_OK || status == RF_ERROR_DAMAGED, "%s", rf_last_error());
        noticed += status != RF_OK;
        rf_stream_close(stream);
        flip_bit(small.path, sound.size * flip / FLIPS, flip % 8);
    }
    assert_in_range(noticed, FLIPS / 4, FLIPS);

    rf_stream *stream = NULL;
    assert_int_equal(truncate(small.path, 0), 0);
    assert_status(RF_ERROR_DAMAGED, rf_stream_open(small.store, &options, &stream));
    assert_message_has(small.path);
    free(sound.bytes);
    free_rays(&expected);
    free_capture(&small);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_epoch_has_true_patches_wherever_they_fit_and_nowhere_else),
        cmocka_unit_test(patches_cross_the_seams_of_tiles_in_every_kind_of_image),
        cmocka_unit_test(patches_are_evenly_spread_early_in_an_epoch_and_over_all_of_it),
        cmocka_unit_test(every_place_comes_up_over_the_epochs),
        cmocka_unit_test(an_image_of_just_one_patch_gives_it_again_and_again),
        cmocka_unit_test(ranks_with_unequal_budgets_share_the_patches_of_each_epoch),
        cmocka_unit_test(batch_sizes_threads_seeks_and_checkpoints_change_no_ray),
        cmocka_unit_test(a_checkpoint_of_either_order_resumes_in_a_stream_of_the_other),
        cmocka_unit_test(an_approximate_restore_starts_at_a_whole_patch),
        cmocka_unit_test(a_damaged_store_gives_true_patches_or_an_error),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, make_captures, free_captures);
}
