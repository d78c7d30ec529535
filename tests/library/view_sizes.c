/* Views at other sizes, undistorted in each way, and in each layout. tests/python/test_resize.py
 * compares the pixels with Pillow's, and tests/integration/test_undistortion.py with OpenCV's. */
#include <math.h>

#include "support/arrays.h"
#include "support/viewing.h"

enum { WIDTH = 300, HEIGHT = 270, KINDS = 5 };

static test_capture kinds;

static int make_kinds(void **state) {
    (void)state;
    const image_spec specs[KINDS] = {
        {WIDTH, HEIGHT, .mask = MASK_PARTIAL, .depth = RF_DEPTH_F32, .jpeg = {JPEG_420}},
        {WIDTH, HEIGHT, .channels = 2, .depth = RF_DEPTH_U16, .jpeg = {JPEG_444}},
        {WIDTH, HEIGHT, .channels = 4, .bits = 16, .mask = MASK_PARTIAL, .depth = RF_DEPTH_F32},
        {WIDTH, HEIGHT, .channels = 4, .jpeg = {JPEG_444}},
        {WIDTH, HEIGHT, .channels = 1, .bits = 16}};
    kinds = make_capture("kinds.rays", specs, KINDS);
    return 0;
}

static int free_kinds(void **state) {
    (void)state;
    free_capture(&kinds);
    return 0;
}

static rf_view_request resized_to(uint32_t width, uint32_t height, rf_filter filter) {
    rf_view_request request = view_request(NULL);
    request.resize = (rf_resize){.width = width, .height = height, .filter = filter};
    return request;
}

/* lens_camera(), but with a fisheye that OpenCV has. */
static rf_camera camera_with(rf_lens lens) {
    rf_camera camera = lens_camera(lens, 0, WIDTH, HEIGHT);
    if (lens == RF_LENS_FISHEYE)
        memset(camera.distortion + 4, 0, 4 * sizeof *camera.distortion);
    return camera;
}

static void assert_same_as_on_the_cpu(uint32_t index, rf_view_request request) {
    host_view found = stored_view(&kinds, index, request);
    const size_t count = found.rays.count;
    const rf_batch *theirs = &found.rays.batch;
    rf_batch ours = RF_INIT(rf_batch);
    const uint32_t fields = RF_FIELD_COLOR | RF_FIELD_ALPHA | RF_FIELD_DEPTH | RF_FIELD_MASK;
    request.device = RF_DEVICE_CPU;
    assert_ok(rf_batch_alloc(RF_DEVICE_CPU, count, fields, &ours));
    assert_ok(rf_store_view_rays(kinds.store, index, &request, &ours, NULL));
    assert_memory_equal(theirs->color, ours.color, 3 * count * sizeof(float));
    assert_memory_equal(theirs->alpha, ours.alpha, count * sizeof(float));
    assert_memory_equal(theirs->depth, ours.depth, count * sizeof(float));
    assert_memory_equal(theirs->mask, ours.mask, count);
    rf_batch_free(RF_DEVICE_CPU, &ours);
    free_rays(&found.rays);
}

TEST(a_gpu_gives_the_pixels_of_the_cpu) {
    if (test_device == RF_DEVICE_CPU)
        skip();
    const uint32_t sizes[][2] = {{251, 223}, {37, 19}, {1, 1}, {701, 533}, {WIDTH, 50}};
    for (uint32_t index = 0; index < KINDS; index++) {
        for (uint32_t i = 0; i < 4 * COUNT_OF(sizes); i++)
            assert_same_as_on_the_cpu(index, resized_to(sizes[i / 4][0], sizes[i / 4][1], i % 4));
        for (uint32_t i = 0; i < 4 * (RF_UNDISTORT_NERFSTUDIO + 1); i++) {
            const rf_camera camera = camera_with(i % 2 ? RF_LENS_FISHEYE : RF_LENS_OPENCV);
            rf_view_request request = i / 2 % 2 ? resized_to(281, 260, 0) : view_request(NULL);
            request.camera = &camera;
            request.undistort = 1;
            request.undistortion = i / 4;
            request.downscale = i == 4 ? 2 : 0;
            assert_same_as_on_the_cpu(index, request);
        }
    }
}

/* Each pass of a box of two rounds a half up. */
static uint32_t halved_sample(uint32_t index, uint32_t x, uint32_t y, uint32_t channel) {
    const image_spec *spec = &kinds.specs[index];
    uint32_t sum = 1;
    for (uint32_t row = 2 * y; row < 2 * y + 2; row++)
        sum += (sample_at(spec, index, 2 * x, row, channel) +
                sample_at(spec, index, 2 * x + 1, row, channel) + 1) /
               2;
    return sum / 2;
}

TEST(a_box_of_two_averages_rows_and_then_columns) {
    rf_view_request request = resized_to(WIDTH / 2, HEIGHT / 2, RF_FILTER_BOX);
    request.resize.straight_alpha = 1;
    for (uint32_t index = 0; index < KINDS; index++) {
        const image_spec *spec = &kinds.specs[index];
        const float largest = spec->bits == 16 ? 65535 : 255;
        host_view view = stored_view(&kinds, index, request);
        const rf_batch *batch = &view.rays.batch;
        for (size_t row = 0; row < view.rays.count; row++) {
            const uint32_t x = (uint32_t)row % (WIDTH / 2), y = (uint32_t)row / (WIDTH / 2);
            bool usable = true;
            for (uint32_t i = 0; i < 4; i++)
                usable &= is_usable_at(spec, index, 2 * x + i % 2, 2 * y + i / 2);
            assert_int_equal(batch->mask[row], usable);
            assert_true(fabs(batch->depth[row] -
                             (spec->depth ? depth_at(spec, index, 2 * x + 1, 2 * y + 1) : 0)) <
                        2e-3);
            for (uint32_t c = 0; c < 3; c++)
                assert_true(batch->color[3 * row + c] ==
                            (float)halved_sample(index, x, y, spec->channels < 3 ? 0 : c) /
                                largest);
            assert_true(batch->alpha[row] ==
                        (spec->channels % 2
                             ? 1
                             : (float)halved_sample(index, x, y, spec->channels - 1) / largest));
        }
        free_rays(&view.rays);
    }
}

TEST(a_rectangle_is_part_of_the_whole_view) {
    uint64_t key = 0;
    for (uint32_t turn = 0; turn < LENS_COUNT * (RF_UNDISTORT_NERFSTUDIO + 1); turn++) {
        const rf_camera camera = camera_with(turn % LENS_COUNT);
        rf_view_request request = view_request(NULL);
        request.camera = &camera;
        request.undistort = 1;
        request.undistortion = turn / LENS_COUNT;
        if (turn % 4 == 3)
            request.downscale = 2;
        else if (turn % 4)
            request.resize =
                (rf_resize){.factor = random_between(&key, 0.9, 4), .filter = turn % 3};
        host_view whole = stored_view(&kinds, turn % KINDS, request);
        const rf_rect all = whole.info.rect;
        for (int i = 0; i < 3; i++) {
            rf_rect *rect = &request.rect;
            rect->x = (uint32_t)random_between(&key, 0, all.width - 1);
            rect->y = (uint32_t)random_between(&key, 0, all.height - 1);
            rect->width = (uint32_t)random_between(&key, 1, all.width - rect->x);
            rect->height = (uint32_t)random_between(&key, 1, all.height - rect->y);
            host_view part = stored_view(&kinds, turn % KINDS, request);
            assert_part_of(&part, &whole);
            free_rays(&part.rays);
        }
        free_rays(&whole.rays);
    }
}

static void assert_layout(uint32_t index, rf_view_request request, const host_view *usual) {
    const size_t count = usual->rays.count, bytes = request.sample_type == RF_SAMPLE_U8 ? 1 : 4;
    rf_batch batch = RF_INIT(rf_batch);
    batch.color = device_array(test_device, 3 * count * bytes);
    batch.alpha = device_array(test_device, count * bytes);
    assert_ok(rf_store_view_rays(kinds.store, index, &request, &batch, NULL));
    uint8_t *found = allocate(4 * count, bytes);
    assert_ok(rf_device_copy(test_device, found, batch.color, 3 * count * bytes, NULL));
    assert_ok(
        rf_device_copy(test_device, found + 3 * count * bytes, batch.alpha, count * bytes, NULL));
    for (size_t i = 0; i < 4 * count; i++) {
        const size_t at = request.layout == RF_CHANNELS_FIRST ? i % count * 3 + i / count : i;
        const float value =
            i < 3 * count ? usual->rays.batch.color[at] : usual->rays.batch.alpha[i % count];
        check(bytes == 1 ? fabs(found[i] - 255.0 * value) < 0.5001 : ((float *)found)[i] == value,
              "image %u: sample %zu is not %g", index, i, value);
    }
    free(found);
    release(test_device, batch.color, 3 * count * bytes);
    release(test_device, batch.alpha, count * bytes);
}

TEST(every_layout_and_type_holds_the_same_samples) {
    const rf_camera camera = camera_with(RF_LENS_OPENCV);
    rf_view_request requests[] = {view_request(NULL), view_request(NULL), resized_to(310, 290, 0),
                                  view_request(NULL), view_request(NULL)};
    requests[1].rect = (rf_rect){3, 5, 290, 261};
    requests[1].background = (rf_background){RF_BACKGROUND_FIXED, {1, 0.5F, 0}};
    requests[3].downscale = 3;
    requests[4].camera = &camera;
    requests[4].undistortion = RF_UNDISTORT_OPTIMAL;
    for (uint32_t turn = 0; turn < KINDS * COUNT_OF(requests); turn++) {
        rf_view_request request = requests[turn / KINDS];
        host_view usual = stored_view(&kinds, turn % KINDS, request);
        for (uint32_t choice = 0; choice < 4; choice++) {
            request.layout = choice % 2;
            request.sample_type = choice / 2;
            assert_layout(turn % KINDS, request, &usual);
        }
        free_rays(&usual.rays);
    }
}

TEST(the_optimal_pinhole_has_hardly_any_border) {
    for (uint32_t lens = RF_LENS_OPENCV; lens < LENS_COUNT; lens++) {
        const rf_camera camera = lens_camera(lens, 0, WIDTH, HEIGHT);
        rf_view_request request = view_request(NULL);
        request.camera = &camera;
        request.undistortion = RF_UNDISTORT_OPTIMAL;
        host_view view = stored_view(&kinds, 3, request);
        size_t ignored = 0;
        for (size_t row = 0; row < view.rays.count; row++)
            ignored += !view.rays.batch.mask[row];
        assert_int_equal(view.info.camera.lens, RF_LENS_PINHOLE);
        assert_in_range(ignored, 0, WIDTH);
        /* Of these lenses, only the polynomial one leaves a pinhole's corners empty. */
        assert_true((view.info.camera.fx < camera.fx) == (lens != RF_LENS_POLYNOMIAL));
        free_rays(&view.rays);
    }
}

TEST(an_image_in_memory_is_resized_as_its_view_is) {
    const rf_view_request request = resized_to(111, 401, RF_FILTER_LANCZOS);
    for (uint32_t index = 0; index < KINDS; index++) {
        rendered_image *source = render_image(kinds.specs[index], index);
        const rf_image *image = &source->image;
        host_view view = stored_view(&kinds, index, request);
        const rf_batch *batch = &view.rays.batch;
        const size_t count = view.rays.count;
        rf_camera camera;
        assert_ok(rf_camera_resize(&image->camera, &request.resize, &camera));
        assert_memory_equal(&camera, &view.info.camera, offsetof(rf_camera, camera_to_world));

        const rf_pixels resized = {.size = sizeof resized,
                                   .color = allocate(count, 8),
                                   .mask = allocate(count, 1),
                                   .depth = allocate(count, 4)};
        assert_ok(rf_pixels_resize(image, &source->pixels, &request.resize, &resized));
        for (size_t row = 0; row < count; row++) {
            const size_t last = (row + 1) * image->channels - 1;
            const float sample = image->bits == 8
                                     ? (float)((uint8_t *)resized.color)[last] / 255
                                     : (float)((uint16_t *)resized.color)[last] / 65535;
            const float depth = image->depth_type == RF_DEPTH_U16
                                    ? (float)((uint16_t *)resized.depth)[row]
                                    : ((float *)resized.depth)[row];
            assert_true(sample ==
                        (image->channels % 2 ? batch->color[3 * row + 2] : batch->alpha[row]));
            assert_true(depth * (float)image->depth_scale == batch->depth[row]);
            assert_true(!source->pixels.mask || resized.mask[row] == 255 * batch->mask[row]);
        }
        source->image.bits = 12;
        assert_status(RF_ERROR_ARGUMENT,
                      rf_pixels_resize(image, &source->pixels, &request.resize, &resized));
        free(resized.color);
        free(resized.mask);
        free(resized.depth);
        free_rays(&view.rays);
        free_rendered_image(source);
    }
}

static void assert_refused(rf_view_request request, rf_status status, const char *words) {
    assert_status(status, rf_store_view_info(kinds.store, 0, &request, &RF_INIT(rf_view_info)));
    assert_message_has(words);
}

TEST(bad_choices_are_refused) {
    const struct {
        rf_resize resize;
        const char *words;
    } cases[] = {
        {{.height = 5}, "give a width too"},
        {{.width = 65536, .height = 1}, "the most is 65535"},
        {{.width = 65535}, "would be resized to 65535x58981"},
        {{.factor = 1000}, "would be resized to 0x0"},
        {{.factor = -1}, "above 0"},
        {{.factor = NAN}, "finite"},
        {{.factor = 2, .max_width = 100}, "two sizes"},
        {{.factor = 2, .filter = 4}, "rf_filter"},
        {{.factor = 2, .rounding = 2}, "rf_rounding"},
    };
    rf_view_request request = view_request(NULL);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        request.resize = cases[i].resize;
        assert_refused(request, RF_ERROR_ARGUMENT, cases[i].words);
    }
    request.resize = (rf_resize){.reserved[3] = 1};
    assert_refused(request, RF_ERROR_UNSUPPORTED, "rf_resize");

#define REQUEST(...) ((rf_view_request){.size = sizeof request, __VA_ARGS__})
    const rf_camera small = plain_camera(0, 30, 27), distorted = camera_with(RF_LENS_OPENCV);
    assert_refused(REQUEST(.downscale = 2, .resize.width = 9), RF_ERROR_ARGUMENT, "two sizes");
    assert_refused(REQUEST(.undistortion = 5), RF_ERROR_ARGUMENT, "rf_undistortion");
    assert_refused(REQUEST(.layout = 2), RF_ERROR_ARGUMENT, "rf_layout");
    assert_refused(REQUEST(.sample_type = 2), RF_ERROR_ARGUMENT, "rf_sample_type");
    assert_refused(REQUEST(.reserved2 = 1), RF_ERROR_UNSUPPORTED, "rf_view_request");
    assert_refused(REQUEST(.camera = &small), RF_ERROR_ARGUMENT, "at the stored size");
    assert_refused(REQUEST(.camera = &distorted, .undistortion = RF_UNDISTORT_OPTIMAL,
                           .resize = {.width = 1, .height = 9}),
                   RF_ERROR_ARGUMENT, "leaves no view");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gpu_gives_the_pixels_of_the_cpu),
        cmocka_unit_test(a_box_of_two_averages_rows_and_then_columns),
        cmocka_unit_test(a_rectangle_is_part_of_the_whole_view),
        cmocka_unit_test(every_layout_and_type_holds_the_same_samples),
        cmocka_unit_test(the_optimal_pinhole_has_hardly_any_border),
        cmocka_unit_test(an_image_in_memory_is_resized_as_its_view_is),
        cmocka_unit_test(bad_choices_are_refused),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, make_kinds, free_kinds);
}
