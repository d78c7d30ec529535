/* Float colours through the writer, rays, patches and views. */
#include <math.h>

#include "float16.h"
#include "support/viewing.h"

typedef struct {
    uint32_t width, height, channels, bits;
    bool is_spoiled; /* some of its pixels are NaN or infinite */
    bool is_flat;    /* all pixels have one colour */
} float_image;

enum { HALF_RGB, HALF_GREY_ALPHA, FULL_RGBA, FULL_GREY, FLAT_HALF, FLAT_FULL, FLOAT_COUNT };
static const float_image floats[FLOAT_COUNT] = {
    {300, 270, 3, 16, true, false}, {40, 33, 2, 16, false, false}, {257, 70, 4, 32, true, false},
    {1, 1, 1, 32, false, false},    {280, 90, 3, 16, false, true}, {90, 280, 4, 32, false, true},
};
/* These follow them in the store. */
static const image_spec others[] = {
    {.width = 260, .height = 40, .jpeg = {JPEG_420}},
    {.width = 50, .height = 40, .jpeg = {JPEG_444}, .mask = MASK_PARTIAL},
    {.width = 30, .height = 40, .channels = 4, .bits = 16, .depth = RF_DEPTH_U16},
};
static const float FLAT_COLOR[4] = {1000, -0.25F, 3.5F, 0.5F};
static test_capture capture, without_floats;

static bool is_spoiled_at(uint32_t index, uint32_t x, uint32_t y) {
    return floats[index].is_spoiled && scramble((uint64_t)y << 16 | x) % 97 == 0;
}

/* Of either sign and any magnitude, down to those below the normal range. */
static uint32_t bits_at(uint32_t index, uint32_t x, uint32_t y, uint32_t channel) {
    const float_image *image = &floats[index];
    const uint32_t exponent = image->bits == 16 ? 0x7c00 : 0x7f800000;
    uint32_t bits = (uint32_t)scramble((uint64_t)index << 40 | channel << 28 | y << 14 | x);
    if (image->is_flat) {
        memcpy(&bits, &FLAT_COLOR[channel], sizeof bits);
        return image->bits == 16 ? half_from_float(FLAT_COLOR[channel]) : bits;
    }
    bits >>= 32 - image->bits;
    if (is_spoiled_at(index, x, y) && channel == (x + y) % image->channels)
        return x % 2 ? bits | exponent : exponent;
    return (bits & exponent) == exponent ? bits & ~exponent : bits;
}

/* `channel` counts red, green, blue and alpha. */
static float value_at(uint32_t index, uint32_t x, uint32_t y, uint32_t channel) {
    const uint32_t channels = floats[index].channels;
    if (channel == 3 && channels % 2)
        return 1;
    const uint32_t bits = bits_at(index, x, y, channels > 2 ? channel : channel / 3);
    float value = half_to_float((uint16_t)bits);
    if (floats[index].bits == 32)
        memcpy(&value, &bits, sizeof value);
    return value;
}

static rf_image describe(uint32_t index) {
    rf_image image = {.size = sizeof image,
                      .name = "float.exr",
                      .camera = plain_camera(index, floats[index].width, floats[index].height),
                      .channels = floats[index].channels,
                      .bits = floats[index].bits,
                      .is_float = 1,
                      .source_tag = index + 1};
    image.camera.lens = floats[index].is_flat ? RF_LENS_OPENCV : RF_LENS_PINHOLE;
    image.camera.distortion[0] = floats[index].is_flat ? 0.02 : 0;
    return image;
}

static file_contents render(uint32_t index) {
    const float_image *image = &floats[index];
    const size_t bytes = image->bits / 8;
    const size_t samples = (size_t)image->width * image->height * image->channels;
    const file_contents color = {allocate(samples, bytes), samples * bytes};
    for (uint32_t i = 0; i < samples; i++) {
        const uint32_t pixel = i / image->channels;
        const uint32_t bits =
            bits_at(index, pixel % image->width, pixel / image->width, i % image->channels);
        memcpy(color.bytes + i * bytes, &bits, bytes);
    }
    return color;
}

static uint64_t count_spoiled(uint32_t index) {
    uint64_t count = 0;
    for (uint32_t i = 0; i < floats[index].width * floats[index].height; i++)
        count += is_spoiled_at(index, i % floats[index].width, i / floats[index].width);
    return count;
}

/* Returns how many of the float images were reused. */
static uint32_t pack(const char *path) {
    rf_writer *writer = NULL;
    uint32_t reused = 0;
    assert_ok(rf_writer_open(
        path, &(rf_writer_options){.size = sizeof(rf_writer_options), .update = 1}, &writer));
    for (uint32_t index = 0; index < FLOAT_COUNT; index++) {
        const rf_image image = describe(index);
        const rf_pixels pixels = {.size = sizeof pixels, .color = render(index).bytes};
        rf_encoded_image *encoded = NULL;
        rf_encoded_info info = RF_INIT(rf_encoded_info);
        assert_ok(rf_writer_reuse(writer, &image, NULL, &encoded));
        reused += encoded != NULL;
        if (!encoded)
            assert_ok(rf_image_encode(&image, &pixels, &encoded));
        assert_ok(rf_encoded_image_get_info(encoded, &info));
        assert_int_equal(info.nonfinite_pixels, count_spoiled(index));
        assert_ok(rf_writer_append(writer, encoded));
        rf_encoded_image_free(encoded);
        free(pixels.color);
    }
    add_images(writer, others, COUNT_OF(others));
    assert_ok(rf_writer_finish(writer));
    rf_writer_close(writer);
    return reused;
}

static int make_captures(void **state) {
    (void)state;
    pack("hdr.rays");
    image_spec specs[FLOAT_COUNT + COUNT_OF(others)] = {0};
    capture = open_capture("hdr.rays", specs, COUNT_OF(specs));
    without_floats = make_capture("others.rays", others, COUNT_OF(others));
    return 0;
}

static int free_captures(void **state) {
    (void)state;
    free_capture(&capture);
    free_capture(&without_floats);
    return 0;
}

TEST(the_store_gives_the_bits_back_and_counts_what_is_not_finite) {
    assert_true(count_spoiled(HALF_RGB) > 500);
    for (uint32_t index = 0; index < FLOAT_COUNT; index++) {
        rf_image image = RF_INIT(rf_image);
        assert_ok(rf_store_get_image(capture.store, index, &image));
        assert_true(image.is_float && image.bits == floats[index].bits && !image.has_mask);
        assert_int_equal(image.nonfinite_pixels, count_spoiled(index));
        assert_int_equal(image.usable_pixels + image.nonfinite_pixels,
                         floats[index].width * floats[index].height);
        const file_contents expected = render(index);
        const rf_pixels found = {.size = sizeof found, .color = allocate(expected.size, 1)};
        assert_ok(rf_store_read_pixels(capture.store, index, NULL, &found));
        assert_memory_equal(found.color, expected.bytes, expected.size);
        free(found.color);
        free(expected.bytes);
    }
    assert_ok(rf_store_verify_shared(capture.store));
}

TEST(an_update_reuses_them_with_their_counts) {
    const file_contents first = read_file(capture.path);
    write_file("again.rays", first.bytes, first.size);
    assert_int_equal(pack("again.rays"), FLOAT_COUNT);
    assert_file_holds("again.rays", first);
    free(first.bytes);
}

static bool same_bits(float found, float expected) {
    return found == expected && signbit(found) == signbit(expected);
}

static void check_row(const rf_batch *batch, size_t row, const host_view *whole_others) {
    const uint32_t index = batch->image[row], x = batch->pixel[2 * row];
    const uint32_t y = batch->pixel[2 * row + 1];
    for (uint32_t channel = 0; channel < 4; channel++) {
        float expected;
        if (index < FLOAT_COUNT) {
            const bool has_alpha = floats[index].channels % 2 == 0;
            expected = is_spoiled_at(index, x, y) ? (float)(channel == 3 && !has_alpha)
                                                  : value_at(index, x, y, channel);
            assert_int_equal(batch->mask[row], !is_spoiled_at(index, x, y));
        } else {
            const rf_batch *whole = &whole_others[index - FLOAT_COUNT].rays.batch;
            const size_t at = (size_t)y * others[index - FLOAT_COUNT].width + x;
            expected = channel == 3 ? whole->alpha[at] : whole->color[3 * at + channel];
            assert_true(batch->depth[row] == whole->depth[at]);
        }
        const float found = channel == 3 ? batch->alpha[row] : batch->color[3 * row + channel];
        check(same_bits(found, expected), "channel %u at (%u, %u) of image %u is %g, not %g",
              channel, x, y, index, found, expected);
    }
}

/* The other images must come as they do from a store without floats. */
static void check_rows(const ray_list *rays) {
    host_view whole[COUNT_OF(others)];
    for (uint32_t i = 0; i < COUNT_OF(others); i++)
        whole[i] = stored_view(&without_floats, i, RF_INIT(rf_view_request));
    for (size_t row = 0; row < rays->count; row++)
        check_row(&rays->batch, row, whole);
    for (uint32_t i = 0; i < COUNT_OF(others); i++)
        free_rays(&whole[i].rays);
}

static rf_plan check_epoch(rf_stream_options options) {
    rf_stream *stream = open_stream(&capture, options);
    const rf_plan plan = plan_of(stream);
    ray_list rays = draw(stream, plan.epoch_rays);
    check_rows(&rays);
    free_rays(&rays);
    rf_stream_close(stream);
    return plan;
}

TEST(rays_of_halves_are_exact_and_never_spoiled) {
    rf_stream_options options = small_options();
    options.images = (const uint32_t[]){HALF_RGB, HALF_GREY_ALPHA};
    options.image_count = 2;
    options.disregard_mask = 1;
    const rf_plan plan = check_epoch(options);
    assert_int_equal(plan.record_bytes, 16);
    assert_int_equal(plan.epoch_rays, 300 * 270 + 40 * 33 - count_spoiled(HALF_RGB));
}

TEST(rays_and_patches_mix_floats_with_every_other_kind) {
    rf_stream_options options = small_options();
    options.budget_bytes = 4 * MIB;
    assert_int_equal(check_epoch(options).record_bytes, 28);
    options.patch_size = 4;
    check_epoch(options);
    options = small_options();
    options.images = (const uint32_t[]){HALF_RGB, FLOAT_COUNT};
    options.image_count = 2;
    options.budget_bytes = 8 * MIB;
    assert_int_equal(check_epoch(options).record_bytes, 20);
}

TEST(views_are_exact_with_zeros_where_they_are_spoiled) {
    rf_stream *stream = open_views(&capture, tightest_options(&capture, VIEWS()), VIEWS());
    for (uint32_t i = 0; i < capture.count; i++) {
        host_view view = next_view(stream);
        host_view stored = stored_view(&capture, view.info.image, RF_INIT(rf_view_request));
        check_rows(&view.rays);
        assert_same_rays(&stored.rays, &view.rays, 0);
        free_rays(&view.rays);
        free_rays(&stored.rays);
    }
    rf_stream_close(stream);
}

#define REQUEST(...) ((rf_view_request){.size = sizeof(rf_view_request), __VA_ARGS__})

TEST(no_filter_clamps_them) {
    const rf_view_request requests[] = {
        REQUEST(.downscale = 3),
        REQUEST(.resize.factor = 0.7),
        REQUEST(.resize = {.factor = 21, .filter = RF_FILTER_LANCZOS}),
        REQUEST(.undistort = 1, .resize.factor = 1.5),
        REQUEST(.undistortion = RF_UNDISTORT_OPTIMAL),
        REQUEST(.undistortion = RF_UNDISTORT_OPTIMAL, .downscale = 2),
    };
    for (uint32_t i = 0; i < 2 * COUNT_OF(requests); i++) {
        host_view view = stored_view(&capture, FLAT_HALF + i % 2, requests[i / 2]);
        size_t usable = 0;
        for (size_t at = 0; at < 3 * view.rays.count; at++) {
            const float found = view.rays.batch.color[at];
            usable += view.rays.batch.mask[at / 3];
            check(!view.rays.batch.mask[at / 3] || fabsf(found / FLAT_COLOR[at % 3] - 1) < 2e-5F,
                  "request %u gives %g", i / 2, found);
        }
        assert_true(usable > 2 * view.rays.count);
        free_rays(&view.rays);
    }
}

/* A box of 2x2 has weights of exactly a half. Half floats then sum without overflow. */
TEST(resizing_averages_them_and_leaves_out_what_touches_a_spoiled_pixel) {
    const rf_resize halving = {.factor = 2, .filter = RF_FILTER_BOX};
    host_view view = stored_view(&capture, HALF_RGB, REQUEST(.resize = halving));
    const rf_image image = describe(HALF_RGB);
    const rf_pixels whole = {.size = sizeof whole, .color = render(HALF_RGB).bytes};
    uint16_t *halves = allocate(view.rays.count, sizeof(uint16_t[3]));
    assert_ok(rf_pixels_resize(&image, &whole, &halving,
                               &(rf_pixels){.size = sizeof(rf_pixels), .color = halves}));
    for (uint32_t row = 0; row < view.rays.count; row++) {
        const uint32_t x = row % 150 * 2, y = row / 150 * 2;
        bool is_finite = true, is_kept = true;
        for (uint32_t channel = 0; channel < 3; channel++) {
            const float top =
                value_at(HALF_RGB, x, y, channel) / 2 + value_at(HALF_RGB, x + 1, y, channel) / 2;
            const float bottom = value_at(HALF_RGB, x, y + 1, channel) / 2 +
                                 value_at(HALF_RGB, x + 1, y + 1, channel) / 2;
            const float mean = top / 2 + bottom / 2;
            const float found = view.rays.batch.color[3 * row + channel];
            const float stored = half_to_float(halves[3 * row + channel]);
            assert_true(isfinite(found));
            assert_true(!view.rays.batch.mask[row] ||
                        (found == mean && stored == half_to_float(half_from_float(mean))));
            is_finite &= isfinite(mean) != 0;
            is_kept &= isfinite(stored) != 0;
        }
        assert_true(view.rays.batch.mask[row] == is_finite && is_kept == is_finite);
    }
    free(halves);
    free(whole.color);
    free_rays(&view.rays);
}

TEST(a_view_of_bytes_is_clamped) {
    const rf_view_request request =
        REQUEST(.device = test_device, .sample_type = RF_SAMPLE_U8, .rect = {5, 5, 1, 1});
    rf_batch batch = RF_INIT(rf_batch);
    uint8_t color[3];
    assert_ok(rf_batch_alloc(test_device, 1, RF_FIELD_COLOR, &batch));
    assert_ok(rf_store_view_rays(capture.store, FLAT_FULL, &request, &batch, NULL));
    assert_ok(rf_device_copy(test_device, color, batch.color, sizeof color, NULL));
    assert_memory_equal(color, ((uint8_t[]){255, 0, 255}), sizeof color);
    rf_batch_free(test_device, &batch);
}

/* Two pixels: a half-covered one, and one that glows without covering anything. Image 0 has them
 * premultiplied, and image 1 has the same numbers with straight alpha. */
static test_capture make_glowing_capture(void) {
    float color[] = {3, 3, 3, 0.5F, 1, 1, 1, 0};
    rf_image image = {.size = sizeof image,
                      .name = "glow.exr",
                      .camera = plain_camera(0, 2, 1),
                      .channels = 4,
                      .bits = 32,
                      .is_float = 1};
    rf_writer *writer = NULL;
    assert_ok(rf_writer_open("glow.rays", NULL, &writer));
    for (uint32_t index = 0; index < 2; index++) {
        image.is_premultiplied = index == 0;
        assert_ok(
            rf_writer_add(writer, &image, &(rf_pixels){.size = sizeof(rf_pixels), .color = color}));
    }
    assert_ok(rf_writer_finish(writer));
    rf_writer_close(writer);
    return open_capture("glow.rays", (image_spec[2]){0}, 2);
}

TEST(premultiplied_colours_are_not_multiplied_again) {
    static const float on_white[2][2] = {{3.5F, 2}, {2, 1}}, halved_on_white[2] = {2.75F, 1.5F};
    const rf_background white = {RF_BACKGROUND_FIXED, {1, 1, 1}};
    test_capture glow = make_glowing_capture();
    rf_stream_options options = small_options();
    options.background = white;
    ray_list rays = first_rays(&glow, options, 4);
    for (size_t row = 0; row < rays.count; row++)
        assert_true(rays.batch.color[3 * row] ==
                    on_white[rays.batch.image[row]][rays.batch.pixel[2 * row]]);
    free_rays(&rays);

    rf_stream *stream = open_views(&glow, options, VIEWS(.in_order = 1));
    for (uint32_t index = 0; index < 2; index++) {
        host_view views[] = {
            next_view(stream),
            stored_view(&glow, index, REQUEST(.background = white, .downscale = 2)),
            stored_view(&glow, index,
                        REQUEST(.background = white, .resize = {.width = 1, .height = 1})),
        };
        assert_true(views[0].rays.batch.color[0] == on_white[index][0] &&
                    views[0].rays.batch.color[3] == on_white[index][1]);
        for (size_t i = 0; i < COUNT_OF(views); i++) {
            assert_true(i == 0 || views[i].rays.batch.color[0] == halved_on_white[index]);
            free_rays(&views[i].rays);
        }
    }
    rf_stream_close(stream);
    free_capture(&glow);
}

TEST(bits_must_suit_is_float) {
    rf_image image = describe(FULL_GREY);
    const rf_pixels pixels = {.size = sizeof pixels, .color = (float[]){1}};
    rf_encoded_image *encoded = NULL;
    image.is_premultiplied = 1;
    assert_status(RF_ERROR_ARGUMENT, rf_image_encode(&image, &pixels, &encoded));
    assert_message_has("only floats with alpha");
    image.is_float = image.is_premultiplied = 0;
    assert_status(RF_ERROR_ARGUMENT, rf_image_encode(&image, &pixels, &encoded));
    assert_message_has("with is_float of 16 or 32");
    image.is_float = 1;
    image.bits = 8;
    assert_status(RF_ERROR_ARGUMENT, rf_image_encode(&image, &pixels, &encoded));
    assert_status(RF_ERROR_ARGUMENT, rf_image_encode_jpeg(&image, "", 1, NULL, &encoded));
    assert_message_has("holds no floats");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_store_gives_the_bits_back_and_counts_what_is_not_finite),
        cmocka_unit_test(an_update_reuses_them_with_their_counts),
        cmocka_unit_test(rays_of_halves_are_exact_and_never_spoiled),
        cmocka_unit_test(rays_and_patches_mix_floats_with_every_other_kind),
        cmocka_unit_test(views_are_exact_with_zeros_where_they_are_spoiled),
        cmocka_unit_test(no_filter_clamps_them),
        cmocka_unit_test(resizing_averages_them_and_leaves_out_what_touches_a_spoiled_pixel),
        cmocka_unit_test(a_view_of_bytes_is_clamped),
        cmocka_unit_test(premultiplied_colours_are_not_multiplied_again),
        cmocka_unit_test(bits_must_suit_is_float),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, make_captures, free_captures);
}
