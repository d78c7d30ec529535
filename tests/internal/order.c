/* The promises that only show before the shuffle: exact passes, and the visits in a segment. */
#include "stream/rays/order.h"
#include "stream/plan.h"
#include "support/capture.h"

typedef struct {
    test_capture capture;
    rf_blueprint blueprint; /* for its selection */
    rf_order order;
} ordered_capture;

static void order_capture(ordered_capture *run, test_capture capture, rf_order_key key) {
    run->capture = capture;
    rf_stream_options options = RF_INIT(rf_stream_options);
    options.device = RF_DEVICE_CPU;
    run->blueprint = (rf_blueprint){0};
    assert_ok(rf_blueprint_init(&run->blueprint, run->capture.store, &options, NULL));
    rf_ray_order_init(&run->order, &run->blueprint.selection, &key);
}

static void begin_order(ordered_capture *run, image_spec spec, uint32_t images, rf_order_key key) {
    order_capture(run, make_uniform_capture("order.rays", spec, images), key);
}

/* Two tiles in three are masked out, which leaves enough for three windows. */
static void begin_windowed_order(ordered_capture *run) {
    static image_spec specs[9300];
    for (size_t i = 0; i < COUNT_OF(specs); i++)
        specs[i] = (image_spec){16 + i % 5, 17, .channels = 1,
                                .mask = i % 3 ? MASK_EVERYTHING : MASK_NONE};
    order_capture(
        run, make_capture("order.rays", specs, COUNT_OF(specs)),
        (rf_order_key){.seed = 11, .world_size = 1, .segment_items = 30000, .version = 2});
}

static void end_order(ordered_capture *run) {
    rf_blueprint_free(&run->blueprint);
    free_capture(&run->capture);
}

/* Adds the visit's pixels to each tile's count, and returns how many tiles gave any. */
static uint32_t tally_visit(const rf_order *order, rf_visit visit, uint32_t *given) {
    const rf_store *store = order->selection->store;
    const uint32_t unit = visit.unit;
    const uint32_t *tile = order->selection->levels[visit.level].paged
                               ? &store->page_tiles[store->pages[unit].first]
                               : &unit;
    uint32_t tiles = 0;
    for (; visit.count; tile++) {
        const uint32_t count = rf_visit_take(order, &visit, *tile).count;
        given[*tile] += count;
        tiles += count > 0;
    }
    return tiles;
}

static void assert_even_after_pass(const rf_order *order, const rf_visit *last,
                                   const uint32_t *given) {
    const double passes = order->levels[last->level].passes;
    for (uint32_t tile = 0; tile < order->selection->store->tile_count; tile++) {
        double due = rf_tile_items(order->selection, last->level, tile) * (last->pass + 1) / passes;
        for (uint32_t level = 0; level < last->level; level++)
            due += rf_tile_items(order->selection, level, tile);
        /* Each pass rounds a tile's slice up or down by less than a pixel. */
        check(fabs(given[tile] - due) < last->pass + 1,
              "level %u, pass %u: tile %u gave %u, not %g", last->level, last->pass, tile,
              given[tile], due);
    }
}

TEST(every_tile_has_given_the_same_share_after_each_pass) {
    ordered_capture run;
    begin_order(&run, (image_spec){.width = 531, .height = 300, .mask = MASK_PARTIAL}, 12,
                (rf_order_key){.version = 1, .seed = 3, .world_size = 1, .segment_items = 60000});
    uint32_t *given = allocate(run.capture.store->tile_count, sizeof *given);
    uint32_t passes = 0;
    for (rf_cursor cursor = rf_cursor_at(&run.order, 0); cursor.position < run.order.share;) {
        const rf_visit visit = cursor.visit;
        tally_visit(&run.order, visit, given);
        rf_cursor_advance(&run.order, &cursor, visit.count);
        if (cursor.visit.pass != visit.pass || cursor.visit.level != visit.level) {
            assert_even_after_pass(&run.order, &visit, given);
            passes++;
        }
    }
    assert_true(passes > 3 * RF_LEVELS);
    free(given);
    end_order(&run);
}

static void assert_segments_mix(image_spec spec, uint32_t images, uint32_t segment_items) {
    ordered_capture run;
    begin_order(
        &run, spec, images,
        (rf_order_key){.version = 1, .seed = 5, .world_size = 1, .segment_items = segment_items});
    const uint32_t tile_count = run.capture.store->tile_count;
    assert_false(run.order.resident);
    for (rf_cursor cursor = rf_cursor_at(&run.order, run.order.share);
         cursor.position < 2 * run.order.share;) {
        const uint64_t end = rf_segment_at(&run.order, cursor.position).end;
        uint32_t *given = allocate(tile_count, sizeof *given);
        uint32_t visits = 0, tiles = 0;
        while (cursor.position < end) {
            rf_visit visit = cursor.visit;
            visit.count = (uint32_t)RF_MIN(visit.count, end - cursor.position);
            visits += tally_visit(&run.order, visit, given);
            rf_cursor_advance(&run.order, &cursor, visit.count);
        }
        for (uint32_t tile = 0; tile < tile_count; tile++)
            tiles += given[tile] > 0;
        check(visits >= RF_VISITS_PER_SEGMENT || tiles == tile_count,
              "the segment before %" PRIu64 " mixes %u visits of %u tiles", end, visits, tiles);
        free(given);
    }
    end_order(&run);
}

TEST(a_segment_mixes_1024_visits_or_all_tiles) {
    assert_segments_mix((image_spec){.width = 300, .height = 290}, 9, 50000);
    assert_segments_mix((image_spec){.width = 33, .height = 31}, 2500, 50000);
}

TEST(a_window_has_1024_tiles_or_more_and_is_used_up_before_the_next) {
    ordered_capture run;
    begin_windowed_order(&run);
    const uint32_t level = RF_LEVELS - 1, tile_count = run.capture.store->tile_count;
    const rf_level_share *share = &run.order.levels[level];
    assert_int_equal(share->windows, 3);
    assert_true(share->passes > 5);
    uint32_t *given = allocate(tile_count, sizeof *given);
    uint32_t used_up = 0;
    for (rf_cursor cursor = rf_cursor_at(&run.order, run.order.share - share->items);
         cursor.position < run.order.share;) {
        const rf_visit visit = cursor.visit;
        tally_visit(&run.order, visit, given);
        rf_cursor_advance(&run.order, &cursor, visit.count);
        if (cursor.visit.window == visit.window)
            continue;
        const uint32_t before = used_up;
        used_up = 0;
        for (uint32_t tile = 0; tile < tile_count; tile++) {
            assert_true(!given[tile] ||
                        given[tile] == rf_tile_items(run.order.selection, level, tile));
            used_up += given[tile] > 0;
        }
        assert_in_range(used_up - before, RF_VISITS_PER_SEGMENT, 2 * RF_VISITS_PER_SEGMENT - 1);
    }
    assert_int_equal(used_up, tile_count / 3);
    free(given);
    end_order(&run);
}

static void assert_cursors_agree(ordered_capture *run, uint32_t longest_step) {
    rf_cursor walked = rf_cursor_at(&run->order, 0);
    for (uint64_t step = 0; walked.position < 3 * run->order.share; step++) {
        rf_cursor_advance(&run->order, &walked, scramble(step) % longest_step);
        const rf_cursor placed = rf_cursor_at(&run->order, walked.position);
        assert_int_equal(placed.turn, walked.turn);
        assert_memory_equal(&placed.visit, &walked.visit, offsetof(rf_visit, count) + 4);
    }
    end_order(run);
}

TEST(a_cursor_placed_anywhere_agrees_with_one_that_walked_there) {
    ordered_capture run;
    begin_order(&run, (image_spec){.width = 400, .height = 270, .mask = MASK_PARTIAL}, 9,
                (rf_order_key){
                    .version = 1, .seed = 7, .rank = 1, .world_size = 3, .segment_items = 50000});
    assert_cursors_agree(&run, 3000);
    begin_windowed_order(&run);
    assert_cursors_agree(&run, 20000);
}

TEST(a_shuffle_is_a_permutation_of_any_count) {
    for (uint32_t count = 1; count < 300000; count += 1 + count / 3) {
        const rf_shuffle shuffle = rf_shuffle_of(count);
        bool *taken = allocate(count, sizeof *taken);
        for (uint32_t i = 0; i < count; i++) {
            const uint32_t place = rf_shuffle_at(&shuffle, scramble(count), i);
            check(place < count && !taken[place], "%u of %u went to %u", i, count, place);
            taken[place] = true;
        }
        free(taken);
    }
}

TEST(a_batch_is_spread_over_its_segment_as_random_draws_are) {
    enum { BINS = 1024, RAYS = 4096, BATCHES = 200 };
    const rf_shuffle shuffle = rf_shuffle_of(BINS * 3907);
    double chi_square = 0;
    for (uint32_t batch = 0; batch < BATCHES; batch++) {
        uint32_t hits[BINS] = {0};
        for (uint32_t ray = 0; ray < RAYS; ray++)
            hits[rf_shuffle_at(&shuffle, scramble(1), batch * RAYS + ray) / 3907]++;
        for (uint32_t bin = 0; bin < BINS; bin++)
            chi_square += pow(hits[bin] - (double)RAYS / BINS, 2) / ((double)RAYS / BINS);
    }
    /* Six standard deviations of the mean over the batches. */
    check(fabs(chi_square / BATCHES - (BINS - 1)) < 6 * sqrt(2.0 * BINS / BATCHES),
          "chi-square is %g", chi_square / BATCHES);
}

int main(int argc, char **argv) {
    begin_suite(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_tile_has_given_the_same_share_after_each_pass),
        cmocka_unit_test(a_segment_mixes_1024_visits_or_all_tiles),
        cmocka_unit_test(a_window_has_1024_tiles_or_more_and_is_used_up_before_the_next),
        cmocka_unit_test(a_cursor_placed_anywhere_agrees_with_one_that_walked_there),
        cmocka_unit_test(a_shuffle_is_a_permutation_of_any_count),
        cmocka_unit_test(a_batch_is_spread_over_its_segment_as_random_draws_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
