/* However a view is cut, its pieces keep to their limits and give the same pixels. */
#include "views/pieces.h"

#include "format/planes.h"
#include "support/lenses.h"
#include "views/render.h"
#include "views/slot.h"

enum { WIDTH = 1100, HEIGHT = 700, ACROSS = 5, DOWN = 3 };

static rf_slot_layout rgb_layout(void) {
    const uint32_t planes = rf_planes_of(&(rf_sample_format){3, RF_SAMPLE_U8, RF_DEPTH_U16});
    return rf_slot_layout_of(&(rf_disk_image){.planes = planes}, planes, true);
}

/* Gives each piece just the tiles and the scratch memory that it is said to need. */
static void render(const rf_framing *framing, const rf_pieces *pieces, const uint8_t *all_slots,
                   const rf_batch *batch) {
    const size_t slot_bytes = rgb_layout().bytes;
    for (uint32_t i = 0; i < pieces->count; i++) {
        const rf_rect piece = rf_piece_at(pieces, i), tiles = rf_framing_tiles(framing, piece);
        const uint32_t count = tiles.width * tiles.height;
        check(count > 0, "piece %u has no tiles", i);
        uint8_t *slots = allocate(count, slot_bytes);
        for (uint32_t tile = 0; tile < count; tile++) {
            const size_t number =
                (tiles.y + tile / tiles.width) * ACROSS + tiles.x + tile % tiles.width;
            memcpy(slots + (i + tile) % count * slot_bytes, all_slots + number * slot_bytes,
                   slot_bytes);
        }
        const rf_mosaic mosaic = {.slots = slots,
                                  .slot_count = count,
                                  .first_slot = i % count,
                                  .layout = rgb_layout(),
                                  .tiles = tiles,
                                  .depth_scale = 1};
        const rf_rendering view = {.framing = framing,
                                   .batch = batch,
                                   .target = &rf_cpu_target,
                                   .backdrop = {{.kind = RF_BACKGROUND_RANDOM}},
                                   .scratch =
                                       allocate(rf_framing_scratch_bytes(framing, piece) + 1, 1)};
        assert_ok(rf_render_piece(&view, piece, &mosaic));
        free(view.scratch);
        free(slots);
    }
}

static void assert_within(const rf_framing *framing, const rf_pieces *pieces, uint32_t most_tiles,
                          uint64_t scratch_bytes) {
    uint64_t pixels = 0;
    for (uint32_t i = 0; i < pieces->count; i++) {
        const rf_rect piece = rf_piece_at(pieces, i), tiles = rf_framing_tiles(framing, piece);
        assert_in_range(tiles.width * tiles.height, 1, most_tiles);
        assert_in_range(rf_framing_scratch_bytes(framing, piece), 0, scratch_bytes);
        pixels += (uint64_t)piece.width * piece.height;
    }
    assert_int_equal(pixels, (uint64_t)framing->rect.width * framing->rect.height);
}

static void assert_cuts_agree(const rf_framing *framing, const uint8_t *slots) {
    const size_t count = (size_t)framing->rect.width * framing->rect.height;
    const uint32_t fields = RF_FIELD_COLOR | RF_FIELD_DEPTH | RF_FIELD_MASK | RF_FIELD_BACKGROUND;
    const uint32_t most_tiles[] = {ACROSS * DOWN, 4};
    const uint64_t scratch_bytes[] = {UINT64_MAX, framing->undistort ? 500000 : 9000};
    rf_batch batches[] = {RF_INIT(rf_batch), RF_INIT(rf_batch)};
    for (int i = 0; i < 2; i++) {
        rf_pieces pieces;
        assert_true(rf_cut_into_pieces(framing, most_tiles[i], scratch_bytes[i], &pieces));
        assert_in_range(pieces.count, i ? 2 : 1, i ? 100 : 1);
        assert_within(framing, &pieces, most_tiles[i], scratch_bytes[i]);
        assert_ok(rf_batch_alloc(RF_DEVICE_CPU, count, fields, &batches[i]));
        render(framing, &pieces, slots, &batches[i]);
    }
    assert_memory_equal(batches[0].color, batches[1].color, 3 * count * sizeof(float));
    assert_memory_equal(batches[0].background, batches[1].background, 3 * count * sizeof(float));
    assert_memory_equal(batches[0].depth, batches[1].depth, count * sizeof(float));
    assert_memory_equal(batches[0].mask, batches[1].mask, count);
    rf_batch_free(RF_DEVICE_CPU, &batches[0]);
    rf_batch_free(RF_DEVICE_CPU, &batches[1]);
}

TEST(the_pixels_do_not_depend_on_the_cut) {
    const rf_slot_layout layout = rgb_layout();
    uint8_t *slots = allocate((size_t)ACROSS * DOWN, layout.bytes);
    for (size_t i = 0; i < (size_t)ACROSS * DOWN * layout.bytes; i++)
        slots[i] = i % layout.bytes >= layout.mask && i % 61 ? 255 : (uint8_t)scramble(i);
    const rf_camera barrel = lens_camera(RF_LENS_OPENCV, 0, WIDTH, HEIGHT);
    rf_camera folding = plain_camera(0, WIDTH, HEIGHT);
    folding.lens = RF_LENS_FISHEYE;
    folding.distortion[0] = -1.5;
    const struct {
        const rf_camera *camera;
        rf_view_options options;
    } cases[] = {
        {&barrel, {.layout = RF_CHANNELS_FIRST}},
        {&barrel, {.resize = {.factor = 3.3, .filter = RF_FILTER_LANCZOS}}},
        {&barrel, {.resize = {.width = 1300, .height = 90}}},
        {&barrel, {.undistort = 1, .resize.factor = 2}},
        {&barrel, {.undistortion = RF_UNDISTORT_OPTIMAL}},
        {&barrel, {.undistortion = RF_UNDISTORT_OPTIMAL, .downscale = 3}},
        {&barrel, {.undistortion = RF_UNDISTORT_GSPLAT, .resize.factor = 1.7}},
        {&folding, {.undistortion = RF_UNDISTORT_FISHEYE, .resize.factor = 2}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rf_view_style style;
        rf_framing framing;
        assert_ok(rf_view_style_read(&style, &cases[i].options));
        style.slot_bytes = layout.bytes;
        assert_ok(rf_framing_init(&framing, cases[i].camera, &style));
        assert_cuts_agree(&framing, slots);
    }
    free(slots);
}

TEST(rows_come_before_columns_and_a_pixel_must_fit) {
    const rf_camera camera = plain_camera(0, 6000, 4000);
    rf_framing framing =
        rf_framing_of(&camera, &(rf_view_style){.downscale = 1, .resize.width = 1600});
    rf_pieces pieces;
    assert_true(rf_cut_into_pieces(&framing, 128, MIB, &pieces));
    assert_int_equal(pieces.columns, 1);
    assert_int_equal(pieces.rows, 4);
    assert_false(rf_cut_into_pieces(&framing, 3, MIB, &pieces));
    assert_false(rf_cut_into_pieces(&framing, 128, 0, &pieces));
}

TEST(a_sample_is_exactly_its_quotient) {
    for (uint32_t sample = 0; sample <= UINT16_MAX; sample++)
        assert_true(rf_sample_value(sample >> 8, sample) == (float)sample / UINT16_MAX);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_pixels_do_not_depend_on_the_cut),
        cmocka_unit_test(rows_come_before_columns_and_a_pixel_must_fit),
        cmocka_unit_test(a_sample_is_exactly_its_quotient),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
