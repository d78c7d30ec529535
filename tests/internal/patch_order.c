/* The patches of order 2, followed without decoding, so that hundreds of epochs are cheap. */
#include "stream/patches/order.h"
#include "stream/patches/strata.h"
#include "stream/plan.h"
#include "support/capture.h"

typedef bool pixel_rule(uint32_t x, uint32_t y);

static bool everywhere(uint32_t x, uint32_t y) {
    (void)x, (void)y;
    return true;
}

static bool in_disc(uint32_t x, uint32_t y) {
    return hypot(x - 290.0, y - 275.0) < 250;
}

typedef struct {
    rf_store *store;
    file_contents file;
    rf_blueprint blueprint;
    rf_coder *coder;
    rf_fit_table table;
    uint16_t scratch[RF_TILE_PIXELS], corners[RF_TILE_PIXELS];
} patch_run;

static patch_run *begin_run(image_spec spec, uint32_t images, pixel_rule *usable, uint32_t size) {
    spec.channels = 1;
    spec.mask = MASK_PARTIAL;
    rendered_image *rendered = render_image(spec, 0);
    for (uint32_t i = 0; i < spec.width * spec.height; i++)
        rendered->pixels.mask[i] = usable(i % spec.width, i / spec.width);
    rf_encoded_image *encoded = encode_rendered_image(rendered);
    rf_writer *writer;
    assert_ok(rf_writer_open("patches.rays", NULL, &writer));
    for (uint32_t i = 0; i < images; i++)
        assert_ok(rf_writer_append(writer, encoded));
    assert_ok(rf_writer_finish(writer));
    rf_writer_close(writer);
    rf_encoded_image_free(encoded);
    free_rendered_image(rendered);

    patch_run *run = allocate(1, sizeof *run);
    rf_stream_options options = RF_INIT(rf_stream_options);
    options.device = RF_DEVICE_CPU;
    options.budget_bytes = 4 * MIB;
    options.patch_size = size;
    run->file = read_file("patches.rays");
    assert_ok(rf_store_open("patches.rays", &run->store));
    assert_ok(rf_blueprint_init(&run->blueprint, run->store, &options, NULL));
    assert_ok(rf_coder_create(0, &run->coder));
    return run;
}

static void end_run(patch_run *run) {
    rf_coder_free(run->coder);
    rf_blueprint_free(&run->blueprint);
    rf_store_close(run->store);
    free(run->file.bytes);
    free(run);
}

static void place_visit(patch_run *run, const rf_order *order, const rf_visit *visit) {
    const bool seams = !visit->stays_in_tile;
    const rf_patch_tiles tiles = rf_patch_tiles_of(order->selection, visit->unit, seams);
    const uint8_t *bytes[RF_PATCH_TILES] = {NULL};
    for (uint32_t i = 0; i < tiles.count; i++)
        bytes[i] = run->file.bytes + run->store->tiles[tiles.ids[i]].offset;
    assert_ok(
        rf_fit_table_build(&run->table, run->coder, order->selection, visit->unit, seams, bytes));
    assert_true(rf_place_in_strata(order, visit, &run->table, run->scratch, run->corners));
}

/* How often each pixel comes in an epoch, on average over the images and the epochs. */
static double *coverage_of(patch_run *run, image_spec spec, uint32_t epochs) {
    const rf_order *order = &run->blueprint.order;
    const uint32_t size = order->selection->patch_size;
    double *coverage = allocate((size_t)spec.width * spec.height, sizeof *coverage);
    const double weight = 1.0 / epochs / run->store->image_count;
    for (rf_cursor cursor = rf_cursor_at(order, 0); cursor.position < epochs * order->share;
         rf_cursor_advance(order, &cursor, cursor.visit.count)) {
        const rf_tile_shape tile = rf_store_tile_shape(run->store, cursor.visit.unit);
        place_visit(run, order, &cursor.visit);
        for (uint32_t i = 0; i < cursor.visit.count; i++) {
            const size_t left = tile.column * RF_TILE_SIDE + run->corners[i] % RF_TILE_SIDE;
            const size_t top = tile.row * RF_TILE_SIDE + run->corners[i] / RF_TILE_SIDE;
            for (size_t y = top; y < top + size; y++)
                for (size_t x = left; x < left + size; x++)
                    coverage[y * spec.width + x] += weight;
        }
    }
    return coverage;
}

/* Whether every patch that could hold the pixel fits. The usable pixels must be a convex set. */
static bool is_inside_the_rim(image_spec spec, pixel_rule *usable, uint32_t reach, uint32_t x,
                              uint32_t y) {
    return x >= reach && y >= reach && x + reach < spec.width && y + reach < spec.height &&
           usable(x - reach, y - reach) && usable(x + reach, y - reach) &&
           usable(x - reach, y + reach) && usable(x + reach, y + reach);
}

/* A pixel's count in one epoch has a variance below 1, so this allows six standard deviations. */
static void assert_even(image_spec spec, uint32_t images, pixel_rule *usable, uint32_t size,
                        uint32_t epochs) {
    const double noise = 6 / sqrt((double)epochs * images);
    patch_run *run = begin_run(spec, images, usable, size);
    double *coverage = coverage_of(run, spec, epochs);
    for (uint32_t y = 0; y < spec.height; y++) {
        for (uint32_t x = 0; x < spec.width; x++) {
            const double found = coverage[y * spec.width + x];
            const double least = is_inside_the_rim(spec, usable, size - 1, x, y) ? 1 - noise : 0;
            check(found >= least && found <= (usable(x, y) ? 1 + noise : 0),
                  "with patches of %u, (%u, %u) comes %g times in an epoch", size, x, y, found);
        }
    }
    free(coverage);
    end_run(run);
}

/* With patches of 32, the last tiles of this side have a single column or row of places. */
static const image_spec square = {.width = 544, .height = 544};

TEST(no_edge_or_seam_comes_more_often_than_the_middle) {
    assert_even(square, 1, everywhere, 32, 500);
    assert_even((image_spec){.width = 340, .height = 275}, 1, everywhere, 63, 1000);
}

TEST(nor_does_the_rim_of_a_mask) {
    assert_even(square, 1, in_disc, 32, 250);
}

TEST(gathering_the_seam_patches_keeps_that_so) {
    assert_even((image_spec){.width = 330, .height = 300}, 130, everywhere, 24, 6);
}

TEST(the_last_pixel_of_an_image_comes_too) {
    const image_spec spec = {.width = 256 + 8, .height = 8};
    patch_run *run = begin_run(spec, 1, everywhere, 8);
    double *coverage = coverage_of(run, spec, 6400);
    /* Its one place has a tile to itself, and the chance of any other: 4 patches in 257 places. */
    assert_true(fabs(coverage[spec.width * spec.height - 1] * 257 / 4 - 1) < 0.4);
    free(coverage);
    end_run(run);
}

/* Enough tiles for two windows, all with seams. */
static patch_run *begin_wide_run(uint32_t size) {
    return begin_run((image_spec){.width = 256 * 30, .height = 20}, 80, everywhere, size);
}

static rf_order order_of(const patch_run *run, rf_order_key key) {
    rf_order order;
    key.version = RF_WINDOWED_ORDER;
    rf_patch_order_init(&order, &run->blueprint.selection, &key);
    return order;
}

TEST(the_seed_chooses_the_tiles_that_give_the_first_patches) {
    patch_run *run = begin_wide_run(16);
    uint8_t *seeds_that_chose = allocate(run->store->tile_count, 1);
    uint32_t chosen = 0, by_both = 0;
    for (uint64_t seed = 0; seed < 2; seed++) {
        const rf_order order =
            order_of(run, (rf_order_key){.seed = seed, .world_size = 1, .segment_items = 500});
        for (rf_cursor cursor = rf_cursor_at(&order, 0); cursor.visit.level == 0; chosen++) {
            by_both += seeds_that_chose[cursor.visit.unit]++;
            rf_cursor_advance(&order, &cursor, cursor.visit.count);
        }
    }
    /* One tile in 13 has a patch in the first level. */
    assert_in_range(chosen, 280, 460);
    assert_in_range(by_both, 1, chosen / 2 / 5);
    free(seeds_that_chose);
    end_run(run);
}

TEST(a_tile_needs_its_neighbours_once_in_an_epoch) {
    patch_run *run = begin_wide_run(4);
    const rf_order order = order_of(run, (rf_order_key){.world_size = 1, .segment_items = 9000});
    assert_true(order.levels[RF_PATCH_LEVELS - 1].passes > 5);
    uint32_t *needs = allocate(run->store->tile_count, sizeof *needs);
    for (rf_cursor cursor = rf_cursor_at(&order, 0); cursor.visit.epoch == 0;
         rf_cursor_advance(&order, &cursor, cursor.visit.count))
        needs[cursor.visit.unit] += !cursor.visit.stays_in_tile;
    for (uint32_t tile = 0; tile < run->store->tile_count; tile++)
        assert_int_equal(needs[tile], tile % 30 != 29);
    free(needs);
    end_run(run);
}

TEST(a_cursor_placed_anywhere_agrees_with_one_that_walked_there) {
    patch_run *run = begin_wide_run(7);
    for (uint32_t ranks = 1; ranks < 9; ranks += 6) {
        const rf_order order = order_of(run, (rf_order_key){5, ranks / 2, ranks, 3000, 0});
        assert_int_equal(order.levels[0].windows, ranks == 1 ? 2 : 1);
        rf_cursor walked = rf_cursor_at(&order, 0);
        for (uint64_t step = 0; walked.position < 3 * order.share; step++) {
            rf_cursor_advance(&order, &walked, scramble(step) % (order.share / 12));
            const rf_cursor placed = rf_cursor_at(&order, walked.position);
            assert_int_equal(walked.visit.epoch, walked.position / order.share);
            assert_int_equal(placed.turn, walked.turn);
            assert_memory_equal(&placed.visit, &walked.visit,
                                offsetof(rf_visit, stays_in_tile) + 1);
        }
    }
    end_run(run);
}

int main(int argc, char **argv) {
    begin_suite(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_edge_or_seam_comes_more_often_than_the_middle),
        cmocka_unit_test(nor_does_the_rim_of_a_mask),
        cmocka_unit_test(gathering_the_seam_patches_keeps_that_so),
        cmocka_unit_test(the_last_pixel_of_an_image_comes_too),
        cmocka_unit_test(the_seed_chooses_the_tiles_that_give_the_first_patches),
        cmocka_unit_test(a_tile_needs_its_neighbours_once_in_an_epoch),
        cmocka_unit_test(a_cursor_placed_anywhere_agrees_with_one_that_walked_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
