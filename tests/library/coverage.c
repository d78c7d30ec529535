/* Wherever in an epoch training stops, it has seen an even sample of the capture. */
#include "support/census.h"

enum { TILE_PX = 256, VISITS_PER_SEGMENT = 1024 };

typedef struct {
    uint32_t fewest, most;
} count_range;

/* How many pixels have come from the emptiest and the fullest square of a grid over all images. */
static count_range counts_in_squares(const pixel_census *census, uint32_t side) {
    count_range range = {UINT32_MAX, 0};
    for (uint32_t index = 0; index < census->capture->count; index++) {
        const image_spec *spec = &census->capture->specs[index];
        for (uint32_t top = 0; top + side <= spec->height; top += side)
            for (uint32_t left = 0; left + side <= spec->width; left += side) {
                uint32_t count = 0;
                for (uint32_t at = 0; at < side * side; at++)
                    count +=
                        census->seen[index][(top + at / side) * spec->width + left + at % side];
                range.fewest = count < range.fewest ? count : range.fewest;
                range.most = count > range.most ? count : range.most;
            }
    }
    return range;
}

static void assert_even_shares(const pixel_census *census, uint32_t side, double share,
                               double tolerance) {
    count_range range = counts_in_squares(census, side);
    double least = (double)range.fewest / (side * side), most = (double)range.most / (side * side);
    check(least >= share - tolerance && most <= share + tolerance,
          "at %.4f of the epoch, squares of %u px have given from %.4f to %.4f", share, side, least,
          most);
}

TEST(tiles_give_equal_shares_coarse_to_fine) {
    image_spec spec = {.width = 2 * TILE_PX, .height = TILE_PX, .channels = 1};
    test_capture tiles = make_uniform_capture("tiles.rays", spec, 24);
    rf_stream *stream = open_stream(&tiles, small_options());
    rf_plan plan = plan_of(stream);
    pixel_census seen = begin_census(&tiles);

    for (uint64_t segment = 1, position = 0; segment < segments_per_epoch(&plan); segment += 3) {
        count_rays(&seen, stream, segment_end(&plan, segment) - position);
        position = segment_end(&plan, segment);
        double share = (double)position / (double)plan.epoch_rays;

        /* A tile may be one pass ahead of another, and with few tiles a segment is two passes. */
        assert_even_shares(&seen, TILE_PX, share, 0.5 / (double)segments_per_epoch(&plan));
        /* A slice is scattered over its tile. */
        assert_even_shares(&seen, 32, share, 0.1);
        /* No finer level starts while the lattice of a coarser one has a hole. */
        uint32_t stride = share > 0.25 ? 2 : 4;
        assert_true(counts_in_squares(&seen, stride).fewest > 0);
    }
    free_census(&seen);
    rf_stream_close(stream);
    free_capture(&tiles);
}

static uint32_t count_images(const test_capture *capture, const uint32_t *images, size_t count) {
    bool *seen = allocate(capture->count, sizeof *seen);
    uint32_t distinct = 0;
    for (size_t ray = 0; ray < count; ray++) {
        distinct += !seen[images[ray]];
        seen[images[ray]] = true;
    }
    free(seen);
    return distinct;
}

/* Each image must be a single tile. */
static void assert_segments_mix(const test_capture *capture, uint32_t tiles_in_segment,
                                uint32_t tiles_in_batch) {
    enum { BATCH_RAYS = 4096 };
    rf_stream *stream = open_stream(capture, small_options());
    rf_plan plan = plan_of(stream);
    for (uint64_t segment = 0, position = 0; segment < segments_per_epoch(&plan); segment++) {
        ray_list drawn = draw(stream, segment_end(&plan, segment) - position);
        position += drawn.count;
        const uint32_t *images = drawn.batch.image, *last_batch = images + drawn.count - BATCH_RAYS;
        assert_in_range(count_images(capture, images, drawn.count), tiles_in_segment, UINT32_MAX);
        assert_in_range(count_images(capture, last_batch, BATCH_RAYS), tiles_in_batch, UINT32_MAX);
        free_rays(&drawn);
    }
    rf_stream_close(stream);
}

TEST(a_segment_mixes_all_of_few_tiles) {
    image_spec spec = {.width = 64, .height = 64, .channels = 1};
    test_capture few = make_uniform_capture("few.rays", spec, 150);
    assert_segments_mix(&few, few.count, few.count);
    free_capture(&few);
}

/* Unsliced, a segment here would hold some 200 tiles. One that spans two passes visits a few tiles
 * in both, and a batch misses a few more by chance. */
TEST(a_segment_mixes_a_thousand_of_many_tiles) {
    image_spec spec = {.width = 26, .height = 26, .channels = 1};
    test_capture many = make_uniform_capture("many.rays", spec, 3000);
    assert_segments_mix(&many, VISITS_PER_SEGMENT * 7 / 8, VISITS_PER_SEGMENT * 3 / 4);
    free_capture(&many);
}

/* With one lattice for all images, a short run would see only some places in a JPEG block. */
TEST(no_place_in_a_block_is_favoured) {
    enum { BLOCK = 4 };
    image_spec spec = {.width = 32, .height = 32, .channels = 1};
    test_capture many = make_uniform_capture("many.rays", spec, 2000);
    ray_list drawn = first_rays(&many, small_options(), 60000);
    uint32_t counts[BLOCK * BLOCK] = {0};
    for (size_t ray = 0; ray < drawn.count; ray++)
        counts[drawn.batch.pixel[2 * ray + 1] % BLOCK * BLOCK +
               drawn.batch.pixel[2 * ray] % BLOCK]++;
    size_t mean = drawn.count / COUNT_OF(counts);
    for (size_t place = 0; place < COUNT_OF(counts); place++)
        assert_in_range(counts[place], mean / 2, mean * 3 / 2);
    free_rays(&drawn);
    free_capture(&many);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tiles_give_equal_shares_coarse_to_fine),
        cmocka_unit_test(a_segment_mixes_all_of_few_tiles),
        cmocka_unit_test(a_segment_mixes_a_thousand_of_many_tiles),
        cmocka_unit_test(no_place_in_a_block_is_favoured),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
