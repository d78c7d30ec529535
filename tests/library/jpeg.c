/* A store gives libjpeg's pixels for every JPEG file, and keeps the blocks of all that it can. */
#include "support/capture.h"

#include <math.h>
#include <stdio.h>

#define PATH "photo.rays"

static rf_image image_of(uint32_t width, uint32_t height, uint32_t channels) {
    return (rf_image){.size = sizeof(rf_image),
                      .name = "photo.jpg",
                      .camera = plain_camera(0, width, height),
                      .channels = channels,
                      .bits = 8};
}

static rf_encoded_info info_of(const rf_encoded_image *encoded) {
    rf_encoded_info info = RF_INIT(rf_encoded_info);
    assert_ok(rf_encoded_image_get_info(encoded, &info));
    return info;
}

/* Stores the file and reads it back. Returns why its blocks were not kept, or "". */
static const char *round_trip(const rf_image *image, file_contents jpeg, const uint8_t *expected) {
    static char why_not_kept[200];
    rf_encoded_image *encoded = NULL;
    rf_writer *writer = NULL;
    assert_ok(rf_image_encode_jpeg(image, jpeg.bytes, jpeg.size, NULL, &encoded));
    const rf_encoded_info info = info_of(encoded);
    assert_int_equal(info.codec, info.why_not_kept ? RF_CODEC_LEVELS : RF_CODEC_JPEG);
    snprintf(why_not_kept, sizeof why_not_kept, "%s", info.why_not_kept ? info.why_not_kept : "");
    assert_ok(rf_writer_open(PATH, NULL, &writer));
    assert_ok(rf_writer_append(writer, encoded));
    assert_ok(rf_writer_finish(writer));
    rf_writer_close(writer);
    rf_encoded_image_free(encoded);

    rf_store *store = NULL;
    rf_image stored = RF_INIT(rf_image);
    const size_t bytes = (size_t)image->camera.width * image->camera.height * image->channels;
    const rf_pixels found = {.size = sizeof found, .color = allocate(bytes, 1)};
    assert_ok(rf_store_open(PATH, &store));
    assert_ok(rf_store_get_image(store, 0, &stored));
    assert_int_equal(stored.codec, info.codec);
    assert_ok(rf_store_read_pixels(store, 0, NULL, &found));
    check(memcmp(found.color, expected, bytes) == 0, "%ux%u pixels differ from libjpeg's",
          image->camera.width, image->camera.height);
    free(found.color);
    rf_store_close(store);
    return why_not_kept;
}

static const char *round_trip_of(image_spec spec, uint32_t index) {
    rendered_image *rendered = render_image(spec, index);
    const char *why_not_kept = round_trip(&rendered->image, rendered->jpeg, rendered->pixels.color);
    free_rendered_image(rendered);
    return why_not_kept;
}

/* Writes them all to one store, as a store for each would spend its time waiting for the disk. */
static void assert_all_kept_exactly(const image_spec *specs, uint32_t count) {
    test_capture capture = make_capture(PATH, specs, count);
    for (uint32_t index = 0; index < count; index++) {
        const image_spec *spec = &capture.specs[index];
        rendered_image *rendered = render_image(*spec, index);
        rf_image stored = RF_INIT(rf_image);
        const size_t bytes = (size_t)spec->width * spec->height * spec->channels;
        const rf_pixels found = {.size = sizeof found, .color = allocate(bytes, 1)};
        assert_ok(rf_store_get_image(capture.store, index, &stored));
        assert_ok(rf_store_read_pixels(capture.store, index, NULL, &found));
        check(stored.codec == RF_CODEC_JPEG && !memcmp(found.color, rendered->pixels.color, bytes),
              "image %u, %ux%u of kind %d at quality %d, has codec %u or other pixels", index,
              spec->width, spec->height, spec->jpeg.kind, spec->jpeg.quality, stored.codec);
        free(found.color);
        free_rendered_image(rendered);
    }
    free_capture(&capture);
}

TEST(every_small_size_in_every_sampling) {
    enum { SIDE = 18, KINDS = 4 };
    static image_spec specs[SIDE * SIDE * KINDS];
    for (uint32_t i = 0; i < COUNT_OF(specs); i++)
        specs[i] = (image_spec){.width = 1 + i / KINDS % SIDE,
                                .height = 1 + i / KINDS / SIDE,
                                .channels = i % KINDS ? 3 : 1,
                                .jpeg = {.kind = i % KINDS ? i % KINDS : JPEG_420}};
    assert_all_kept_exactly(specs, COUNT_OF(specs));
}

/* The first and last tiles are compared while they are written, so those between matter most. */
TEST(sizes_around_the_edges_of_bands_and_tiles) {
    static const uint32_t sides[] = {30, 31, 32, 33, 34, 35, 255, 256, 257, 258, 259, 513, 530};
    image_spec specs[3 * COUNT_OF(sides) + 1] = {{520, 515, .jpeg = {.kind = JPEG_420}}};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        specs[3 * i + 1] = (image_spec){sides[i], 530 - sides[i] % 7 * 80, .jpeg.kind = JPEG_422};
        specs[3 * i + 2] = (image_spec){sides[i], 260, .jpeg.kind = JPEG_420};
        specs[3 * i + 3] = (image_spec){sides[i] < 99 ? 520 : 70, sides[i], .jpeg.kind = JPEG_420};
    }
    assert_all_kept_exactly(specs, COUNT_OF(specs));
}

TEST(every_quality_with_any_scans_and_entropy_coding) {
    image_spec specs[200];
    for (uint32_t i = 0; i < COUNT_OF(specs); i++) {
        const uint64_t random = scramble(i);
        specs[i] = (image_spec){.width = 1 + (random & 0xffff) % 300,
                                .height = 1 + (random >> 16 & 0xffff) % 70,
                                .channels = 1 + (random >> 32 & 3),
                                .jpeg = {.kind = JPEG_444 + (random >> 34 & 0xff) % 3,
                                         .quality = 1 + (int)i / 2,
                                         .progressive = random >> 42 & 1,
                                         .arithmetic = (random >> 43 & 3) == 0,
                                         .restart_interval = random >> 45 & 3}};
    }
    assert_all_kept_exactly(specs, COUNT_OF(specs));
}

typedef struct {
    uint64_t key;
    int32_t largest; /* dequantised */
    uint32_t coefficients, only_block, blocks_seen;
} scatter;

/* Gives a block a few coefficients of any size, anywhere. */
static void scatter_coefficients(void *context, int16_t *block, const uint16_t *quantisers) {
    scatter *how = context;
    if (how->only_block && ++how->blocks_seen != how->only_block)
        return;
    memset(block, 0, 64 * sizeof *block);
    for (uint32_t i = 0; i < how->coefficients; i++) {
        const uint64_t random = scramble(how->key++);
        const int32_t limit = how->only_block ? how->largest : how->largest >> (random >> 8) % 11;
        const int32_t value = (int32_t)((random >> 32) % (2 * (uint64_t)limit + 1)) - limit;
        block[random % 64] = (int16_t)(value / quantisers[random % 64]);
    }
}

static const char *round_trip_scattered(image_spec spec, scatter how) {
    rendered_image *rendered = render_image(spec, 1);
    const file_contents jpeg = edit_jpeg_blocks(rendered->jpeg, scatter_coefficients, &how);
    uint8_t *expected = decompress_jpeg(jpeg);
    const char *why_not_kept = round_trip(&rendered->image, jpeg, expected);
    free(expected);
    free(jpeg.bytes);
    free_rendered_image(rendered);
    return why_not_kept;
}

TEST(rare_sizes_and_long_runs_of_zeros_are_kept) {
    for (uint32_t count = 1; count <= 4; count++) {
        const image_spec spec = {530, 270, .jpeg = {.kind = JPEG_444 + count % 3, .quality = 100}};
        const scatter how = {.key = count, .largest = 2000 / (int32_t)count, .coefficients = count};
        assert_string_equal(round_trip_scattered(spec, how), "");
    }
}

/* The one odd block lies in the middle tile, where only the check of its range can notice it. */
TEST(a_block_is_kept_only_if_libjpeg_does_not_overflow_on_it) {
    enum { TRIALS = 120 };
    uint32_t kept = 0;
    for (uint32_t trial = 0; trial < TRIALS; trial++) {
        const image_spec spec = {520, 8, 1,
                                 .jpeg = {.kind = JPEG_444, .quality = 100 - (int)trial % 2 * 90}};
        const scatter how = {.key = 1000 * trial,
                             .largest = 250 << trial / 2 % 7,
                             .coefficients = 1 + trial % 11,
                             .only_block = 40};
        const char *why_not_kept = round_trip_scattered(spec, how);
        check(!*why_not_kept || strstr(why_not_kept, "so large"), "%s", why_not_kept);
        kept += !*why_not_kept;
    }
    assert_in_range(kept, TRIALS / 4, 3 * TRIALS / 4);
}

static void assert_reason_has(const char *why_not_kept, const char *text) {
    check(strstr(why_not_kept, text), "\"%s\" is not in \"%s\"", text, why_not_kept);
}

TEST(other_kinds_take_the_levels_codec_and_say_why) {
    assert_reason_has(round_trip_of((image_spec){70, 41, .jpeg.kind = JPEG_440}, 0), "sampling");
    assert_reason_has(round_trip_of((image_spec){70, 41, .jpeg.kind = JPEG_411}, 0), "sampling");
    assert_reason_has(round_trip_of((image_spec){70, 41, .jpeg.kind = JPEG_RGB}, 0), "RGB");
    const image_spec unfinished = {70, 41, .jpeg = {.kind = JPEG_420, .unfinished = true}};
    assert_reason_has(round_trip_of(unfinished, 1), "unfinished");
}

TEST(cmyk_becomes_rgb) {
    enum { WIDTH = 21, HEIGHT = 9, PIXELS = WIDTH * HEIGHT };
    uint8_t inks[4 * PIXELS], rgb[3 * PIXELS];
    for (size_t i = 0; i < sizeof inks; i++)
        inks[i] = (uint8_t)scramble(i);
    const file_contents jpeg =
        compress_jpeg((jpeg_spec){.kind = JPEG_CMYK}, inks, WIDTH, HEIGHT, 4);
    uint8_t *decoded = decompress_jpeg(jpeg);
    for (size_t i = 0; i < sizeof rgb; i++) {
        const uint8_t *cmyk = decoded + i / 3 * 4;
        rgb[i] = (uint8_t)lround(cmyk[i % 3] * cmyk[3] / 255.0);
    }
    const rf_image image = image_of(WIDTH, HEIGHT, 3);
    assert_reason_has(round_trip(&image, jpeg, rgb), "CMYK");
    free(decoded);
    free(jpeg.bytes);
}

static void fill_with_noise(void *key, int16_t *block, const uint16_t *quantisers) {
    (void)quantisers;
    for (int i = 0; i < 64; i++)
        block[i] = (int16_t)((int)(scramble(++*(uint64_t *)key) % 321) - 160);
}

TEST(blocks_that_outgrow_their_pixels_take_the_levels_codec) {
    rendered_image *rendered =
        render_image((image_spec){256, 256, 1, .jpeg = {.kind = JPEG_444, .quality = 100}}, 0);
    const file_contents jpeg = edit_jpeg_blocks(rendered->jpeg, fill_with_noise, &(uint64_t){0});
    uint8_t *expected = decompress_jpeg(jpeg);
    assert_reason_has(round_trip(&rendered->image, jpeg, expected), "more room");
    free(expected);
    free(jpeg.bytes);
    free_rendered_image(rendered);
}

static rf_status try_encoding(const rf_image *image, file_contents jpeg, const rf_pixels *others) {
    rf_encoded_image *encoded = NULL;
    const rf_status status = rf_image_encode_jpeg(image, jpeg.bytes, jpeg.size, others, &encoded);
    assert_int_equal(encoded == NULL, status != RF_OK);
    if (status != RF_OK)
        assert_message_has(image->name);
    rf_encoded_image_free(encoded);
    return status;
}

TEST(a_file_that_is_cut_anywhere_is_damaged) {
    for (int progressive = 0; progressive < 2; progressive++) {
        const image_spec spec = {24, 17, .jpeg = {.kind = JPEG_420, .progressive = progressive}};
        rendered_image *rendered = render_image(spec, 0);
        for (size_t size = 0; size < rendered->jpeg.size; size++)
            assert_status(
                RF_ERROR_DAMAGED,
                try_encoding(&rendered->image, (file_contents){rendered->jpeg.bytes, size}, NULL));
        assert_message_has("truncated");
        free_rendered_image(rendered);
    }
}

/* JPEG has no checksums, so many changes leave a file that libjpeg takes. */
TEST(a_changed_file_is_refused_or_gives_what_libjpeg_does) {
    rendered_image *rendered = render_image((image_spec){520, 9, .jpeg.kind = JPEG_420}, 2);
    const file_contents jpeg = rendered->jpeg;
    uint32_t refused = 0, taken = 0;
    for (size_t at = 0; at < jpeg.size; at += 7) {
        const uint8_t change = (uint8_t)(1U << scramble(at) % 8);
        jpeg.bytes[at] ^= change;
        const rf_status status = try_encoding(&rendered->image, jpeg, NULL);
        if (status == RF_OK) {
            uint8_t *expected = decompress_jpeg(jpeg);
            round_trip(&rendered->image, jpeg, expected);
            free(expected);
        }
        taken += status == RF_OK;
        refused += status == RF_ERROR_DAMAGED || status == RF_ERROR_ARGUMENT;
        jpeg.bytes[at] ^= change;
    }
    assert_true(taken > 20 && refused > 20);
    assert_int_equal(taken + refused, (jpeg.size + 6) / 7);
    free_rendered_image(rendered);
}

TEST(stray_bytes_after_the_pixels_give_a_warning) {
    enum { STRAY_BYTES = 40, END_MARKER_BYTES = 2 };
    rendered_image *rendered = render_image((image_spec){40, 30, .jpeg.kind = JPEG_422}, 0);
    const size_t end = rendered->jpeg.size - END_MARKER_BYTES;
    file_contents padded = {allocate(rendered->jpeg.size + STRAY_BYTES, 1),
                            rendered->jpeg.size + STRAY_BYTES};
    memcpy(padded.bytes, rendered->jpeg.bytes, end);
    memcpy(padded.bytes + end + STRAY_BYTES, rendered->jpeg.bytes + end, END_MARKER_BYTES);

    rf_encoded_image *encoded = encode_rendered_image(rendered);
    assert_null(info_of(encoded).warning);
    rf_encoded_image_free(encoded);
    assert_ok(rf_image_encode_jpeg(&rendered->image, padded.bytes, padded.size, NULL, &encoded));
    assert_non_null(info_of(encoded).warning);
    assert_reason_has(info_of(encoded).warning, "stray bytes");
    rf_encoded_image_free(encoded);
    assert_string_equal(round_trip(&rendered->image, padded, rendered->pixels.color), "");
    free(padded.bytes);
    free_rendered_image(rendered);
}

TEST(the_description_must_match_the_file) {
    static uint8_t plane[40 * 30 * 4];
    rendered_image *rendered = render_image((image_spec){40, 30, .jpeg.kind = JPEG_420}, 0);
    const rf_image turned = image_of(30, 40, 3), grey = image_of(40, 30, 1);
    const rf_image with_alpha = image_of(40, 30, 4), plain = image_of(40, 30, 3);
    rf_image deep = plain;
    deep.bits = 16;
    const rf_pixels alpha = {.size = sizeof alpha, .alpha = plane};
    const rf_pixels color = {.size = sizeof color, .color = plane};
    const rf_pixels depth = {.size = sizeof depth, .depth = plane};
    const struct {
        const rf_image *image;
        const rf_pixels *others;
        const char *text;
    } cases[] = {{&turned, NULL, "40x30"},     {&grey, NULL, "1 channels"},
                 {&with_alpha, NULL, "alpha"}, {&plain, &alpha, "alpha"},
                 {&deep, NULL, "16 bits"},     {&plain, &color, "rf_pixels.color"},
                 {&plain, &depth, "depth"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_status(RF_ERROR_ARGUMENT,
                      try_encoding(cases[i].image, rendered->jpeg, cases[i].others));
        assert_message_has(cases[i].text);
    }
    assert_ok(try_encoding(&with_alpha, rendered->jpeg, &alpha));
    free_rendered_image(rendered);
}

TEST(a_plane_of_alpha_goes_only_with_a_jpeg_file) {
    static uint8_t color[4], alpha[1];
    const rf_image image = image_of(1, 1, 4);
    const rf_pixels pixels = {.size = sizeof pixels, .color = color, .alpha = alpha};
    rf_encoded_image *encoded = NULL;
    assert_status(RF_ERROR_ARGUMENT, rf_image_encode(&image, &pixels, &encoded));
    assert_message_has("rf_pixels.alpha");
    test_capture capture = make_capture(PATH, &(image_spec){1, 1, .channels = 4}, 1);
    assert_status(RF_ERROR_ARGUMENT, rf_store_read_pixels(capture.store, 0, NULL, &pixels));
    assert_message_has("rf_pixels.alpha");
    free_capture(&capture);
}

TEST(the_writer_leaves_no_spool_behind) {
    rf_writer *writer = NULL;
    write_file(PATH ".partial.spool", "left by a crash", 15);
    assert_ok(rf_writer_open(PATH, NULL, &writer));
    add_images(writer, &(image_spec){40, 30, .jpeg.kind = JPEG_420}, 1);
    assert_false(file_exists(PATH ".partial.spool"));
    assert_ok(rf_writer_finish(writer));
    rf_writer_close(writer);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_small_size_in_every_sampling),
        cmocka_unit_test(sizes_around_the_edges_of_bands_and_tiles),
        cmocka_unit_test(every_quality_with_any_scans_and_entropy_coding),
        cmocka_unit_test(rare_sizes_and_long_runs_of_zeros_are_kept),
        cmocka_unit_test(a_block_is_kept_only_if_libjpeg_does_not_overflow_on_it),
        cmocka_unit_test(other_kinds_take_the_levels_codec_and_say_why),
        cmocka_unit_test(cmyk_becomes_rgb),
        cmocka_unit_test(blocks_that_outgrow_their_pixels_take_the_levels_codec),
        cmocka_unit_test(a_file_that_is_cut_anywhere_is_damaged),
        cmocka_unit_test(a_changed_file_is_refused_or_gives_what_libjpeg_does),
        cmocka_unit_test(stray_bytes_after_the_pixels_give_a_warning),
        cmocka_unit_test(the_description_must_match_the_file),
        cmocka_unit_test(a_plane_of_alpha_goes_only_with_a_jpeg_file),
        cmocka_unit_test(the_writer_leaves_no_spool_behind),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
