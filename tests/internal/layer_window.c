/* The window of layers, under a feed and workers that take their turns at random. Each item that
 * is "decoded" gets its own offset, so a visit can tell whether it finds its own. */
#include "stream/prefetch/layer_window.h"
#include "stream/plan.h"
#include "support/layers.h"

enum { WORKERS = 3, VISITS_IN_FLIGHT = 40 };

static const layer_spec number_layer = {"number", RF_SAMPLE_F32, 1, 0, 0, 0};
static test_capture capture;
static rf_blueprint blueprint;
static rf_order order;

/* Three windows in each level, with some tiles that give nothing. */
static int make_order(void **state) {
    (void)state;
    static image_spec specs[3500];
    for (size_t i = 0; i < COUNT_OF(specs); i++)
        specs[i] = (image_spec){16 + i % 5, 17, .channels = 1,
                                .mask = i % 9 ? MASK_NONE : MASK_EVERYTHING};
    capture = make_layered_capture("numbers.rays", specs, COUNT_OF(specs), &number_layer, 1);
    rf_stream_options options = RF_INIT(rf_stream_options);
    options.device = RF_DEVICE_CPU;
    options.layers = &number_layer.name;
    options.layer_count = 1;
    assert_ok(rf_blueprint_init(&blueprint, capture.store, &options, NULL));
    const rf_order_key key = {.seed = 2, .world_size = 1, .segment_items = 30000, .version = 2};
    rf_ray_order_init(&order, &blueprint.selection, &key);
    assert_int_equal(order.levels[RF_LEVELS - 1].windows, 3);
    return 0;
}

static int free_order(void **state) {
    (void)state;
    rf_blueprint_free(&blueprint);
    free_capture(&capture);
    return 0;
}

/* Items that are being written or read. */
typedef struct {
    uint8_t *samples;
    uint64_t first;
    uint32_t count;
} kept_run;

typedef struct {
    rf_layer_window window;
    rf_cursor feed;
    uint64_t done, kept_items, visits_begun, visits_ended;
    kept_run tiles[WORKERS], visits[VISITS_IN_FLIGHT];
} simulation;

static void begin_simulation(simulation *run, uint64_t capacity, uint64_t position) {
    *run = (simulation){.feed = rf_cursor_at(&order, position), .done = position};
    const uint64_t bytes = (capacity + RF_TILE_PIXELS) * sizeof(uint32_t);
    assert_ok(rf_layer_window_open(&run->window, &order, bytes));
    rf_layer_window_restart(&run->window, position);
}

/* A worker spoils its items when it claims them, and fills them in its next turn. */
static bool step_worker(simulation *run, kept_run *tile) {
    rf_layer_window *window = &run->window;
    if (tile->samples) {
        for (uint32_t i = 0; i < tile->count; i++)
            ((uint32_t *)tile->samples)[i] = (uint32_t)tile->first + i;
        tile->samples = NULL;
    } else if (rf_layer_window_has_work(window, run->done)) {
        tile->first = rf_layer_window_next_offset(window);
        tile->count = window->next.visit.end - window->next.visit.begin;
        tile->samples = rf_layer_window_claim(window);
        memset(tile->samples, 0xff, tile->count * sizeof(uint32_t));
    } else {
        return false;
    }
    window->first_owed = UINT64_MAX;
    for (const kept_run *other = run->tiles; other < run->tiles + WORKERS; other++)
        window->first_owed = RF_MIN(window->first_owed, other->samples ? other->first : UINT64_MAX);
    return true;
}

static void assert_numbered(const kept_run *visit) {
    for (uint32_t i = 0; visit->samples && i < visit->count; i++)
        assert_int_equal(((const uint32_t *)visit->samples)[i], visit->first + i);
}

static bool begin_visit(simulation *run) {
    const rf_visit visit = run->feed.visit;
    uint8_t *kept;
    rf_layer_window_enter(&run->window, &visit, run->done);
    if (run->visits_begun - run->visits_ended == VISITS_IN_FLIGHT ||
        !rf_layer_window_find(&run->window, &visit, &kept))
        return false;
    kept_run *begun = &run->visits[run->visits_begun++ % VISITS_IN_FLIGHT];
    *begun = (kept_run){kept, visit.window_begin + visit.earlier + rf_picked_before(&order, &visit),
                        visit.count};
    assert_numbered(begun);
    run->kept_items += kept ? visit.count : 0;
    rf_cursor_advance(&order, &run->feed, visit.count);
    return true;
}

static bool end_visit(simulation *run) {
    if (run->visits_ended == run->visits_begun)
        return false;
    const kept_run *ended = &run->visits[run->visits_ended++ % VISITS_IN_FLIGHT];
    assert_numbered(ended);
    run->done += ended->count;
    return true;
}

static bool step(simulation *run, uint64_t party) {
    return party < WORKERS    ? step_worker(run, &run->tiles[party])
           : party == WORKERS ? begin_visit(run)
                              : end_visit(run);
}

/* Each party keeps its turn for a while, so that any of them may get far ahead. */
static void run_until(simulation *run, uint64_t end, uint64_t key) {
    while (run->feed.position < end) {
        uint64_t party = scramble(key++) % (WORKERS + 2);
        for (uint32_t idle = 1; !step(run, party); party = (party + 1) % (WORKERS + 2))
            check(idle++ < WORKERS + 3, "nobody can go on at item %" PRIu64, run->feed.position);
        for (uint64_t left = scramble(key++) % 64; left > 0 && run->feed.position < end; left--)
            step(run, party);
    }
}

static uint64_t items_in_finest_window(void) {
    return order.levels[RF_LEVELS - 1].items / 3;
}

TEST(a_visit_finds_its_own_layers_at_any_capacity_and_after_any_seek) {
    const uint64_t window = items_in_finest_window();
    const uint64_t capacities[] = {0, 100, window / 2, window, window * 3 / 2, window * 3};
    for (size_t i = 0; i < 4 * COUNT_OF(capacities); i++) {
        const uint64_t capacity = capacities[i % COUNT_OF(capacities)];
        const uint64_t position = scramble(i) % order.share;
        simulation run;
        begin_simulation(&run, capacity, position);
        run_until(&run, position + order.share, i << 32);
        if (capacity > window)
            assert_true(run.kept_items >= order.levels[RF_LEVELS - 1].items);
        else
            assert_true(run.kept_items < order.share);
        rf_layer_window_close(&run.window);
    }
}

TEST(a_tile_that_no_visit_needs_keeps_its_memory_until_it_is_written) {
    const uint64_t capacity = items_in_finest_window() / 2;
    const uint64_t first = order.share - order.levels[RF_LEVELS - 1].items;
    simulation run;
    begin_simulation(&run, capacity, rf_cursor_at(&order, first).visit.window_end - 1);
    assert_true(step_worker(&run, &run.tiles[0]));
    while (step_worker(&run, &run.tiles[1]) || begin_visit(&run) || end_visit(&run))
        check(!run.tiles[1].samples || run.tiles[1].first + run.tiles[1].count <= first + capacity,
              "the second worker has come round to the memory of the first");
    run_until(&run, order.share, 0);
    rf_layer_window_close(&run.window);
}

/* How far an idle worker decodes, while the feed stays at the start of the finest level. */
static uint64_t items_decoded_ahead(uint64_t capacity) {
    const uint64_t position = order.share - order.levels[RF_LEVELS - 1].items;
    simulation run;
    begin_simulation(&run, capacity, position);
    while (step_worker(&run, run.tiles))
        continue;
    const uint64_t items = rf_layer_window_next_offset(&run.window) - position;
    rf_layer_window_close(&run.window);
    return items;
}

TEST(idle_workers_decode_as_much_of_the_next_window_as_fits_and_no_more) {
    const uint64_t window = items_in_finest_window(), slack = window / 50;
    assert_in_range(items_decoded_ahead(window * 3 / 2), window * 3 / 2 - slack, window * 3 / 2);
    assert_in_range(items_decoded_ahead(window * 3), 2 * window - slack, 2 * window + slack);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_visit_finds_its_own_layers_at_any_capacity_and_after_any_seek),
        cmocka_unit_test(a_tile_that_no_visit_needs_keeps_its_memory_until_it_is_written),
        cmocka_unit_test(idle_workers_decode_as_much_of_the_next_window_as_fits_and_no_more),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, make_order, free_order);
}
