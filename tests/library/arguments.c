/* An argument that makes no sense gets a status and a message. */
#include "support/rays.h"

#include <math.h>
#include <pthread.h>

static const image_spec tiny_specs[] = {
    {.width = 3, .height = 2},
    {.width = 3, .height = 2, .mask = MASK_EVERYTHING, .split = RF_SPLIT_TEST},
};

static test_capture tiny;

static int make_tiny_capture(void **state) {
    (void)state;
    tiny = make_capture("tiny.rays", tiny_specs, COUNT_OF(tiny_specs));
    return 0;
}

static int free_tiny_capture(void **state) {
    (void)state;
    free_capture(&tiny);
    return 0;
}

TEST(stream_options) {
    static const uint32_t twice[] = {0, 1, 0}, beyond[] = {2};
    static const double flat[12] = {0}, sheared[12] = {1, 0.5, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0};
    static const double not_finite[12] = {1, 0, 0, NAN, 0, 1, 0, 0, 0, 0, 1, 0};
    rf_stream_options refused[] = {
        {.split = RF_SPLIT_VAL},  /* no image */
        {.split = RF_SPLIT_TEST}, /* no usable pixel */
        {.split = (rf_split)4},
        {.images = twice, .image_count = 3},
        {.images = beyond, .image_count = 1},
        {.images = beyond, .image_count = 0},
        {.rank = 1},
        {.rank = 2, .world_size = 2},
        {.rank = 50, .world_size = 100}, /* an empty share */
        {.budget_fraction = -0.1},
        {.budget_fraction = 1.5},
        {.budget_fraction = NAN},
        {.io = (rf_io)3},
        {.world_transform = flat},
        {.world_transform = sheared},
        {.world_transform = not_finite},
    };
    for (size_t choice = 0; choice < COUNT_OF(refused); choice++) {
        refused[choice].size = sizeof(rf_stream_options);
        refused[choice].device = RF_DEVICE_CPU;
        rf_stream *stream = (rf_stream *)&tiny;
        rf_status status = rf_stream_open(tiny.store, &refused[choice], &stream);
        check(status == RF_ERROR_ARGUMENT, "options %zu gave status %d", choice, status);
        assert_null(stream);
    }
}

TEST(devices_that_do_not_exist) {
    rf_stream *stream = NULL;
    rf_stream_options options = small_options();
    options.device = RF_DEVICE_CUDA_AT(200);
    assert_status(RF_ERROR_DEVICE, rf_stream_open(tiny.store, &options, &stream));
    options.device = -1;
    assert_status(RF_ERROR_ARGUMENT, rf_stream_open(tiny.store, &options, &stream));
}

static void assert_camera_refused(rf_camera camera, const char *field) {
    assert_status(RF_ERROR_ARGUMENT, rf_camera_check(&camera));
    assert_message_has(field);
}

TEST(cameras) {
    const rf_camera sound = plain_camera(0, 30, 20);
    assert_ok(rf_camera_check(&sound));
    rf_camera camera;
    camera = sound, camera.width = 0;
    assert_camera_refused(camera, "width");
    camera = sound, camera.height = RF_MAX_IMAGE_SIDE + 1;
    assert_camera_refused(camera, "height");
    camera = sound, camera.fx = 0;
    assert_camera_refused(camera, "fx");
    camera = sound, camera.cy = INFINITY;
    assert_camera_refused(camera, "cy");
    camera = sound, camera.lens = (rf_lens)99;
    assert_status(RF_ERROR_UNSUPPORTED, rf_camera_check(&camera));
    assert_message_has("lens");
    camera = sound, camera.lens = RF_LENS_OPENCV, camera.distortion[1] = NAN;
    assert_camera_refused(camera, "distortion");
    camera = sound, camera.camera_to_world[2][3] = NAN;
    assert_camera_refused(camera, "camera_to_world");
    camera = sound, memset(camera.camera_to_world[1], 0, sizeof camera.camera_to_world[1]);
    assert_camera_refused(camera, "camera_to_world");
}

TEST(images) {
    char long_name[RF_MAX_NAME_BYTES + 2] = {0};
    memset(long_name, 'n', RF_MAX_NAME_BYTES + 1);
    rendered_image *sound = render_image(tiny_specs[0], 0);
    rf_image refused[10];
    for (size_t choice = 0; choice < COUNT_OF(refused); choice++)
        refused[choice] = sound->image;
    refused[0].name = NULL;
    refused[1].name = long_name;
    refused[2].channels = 0;
    refused[3].channels = 5;
    refused[4].bits = 12;
    refused[5].split = RF_SPLIT_ALL;
    refused[6].depth_type = RF_DEPTH_U16; /* with no depth plane */
    refused[7].camera.fy = NAN;
    refused[8].near = -1;
    refused[9].near = 5, refused[9].far = 1;

    rf_encoded_image *encoded = NULL;
    for (size_t choice = 0; choice < COUNT_OF(refused); choice++) {
        rf_status status = rf_image_encode(&refused[choice], &sound->pixels, &encoded);
        check(status == RF_ERROR_ARGUMENT, "image %zu gave status %d", choice, status);
    }
    assert_status(RF_ERROR_ARGUMENT, rf_image_encode(&sound->image, &RF_INIT(rf_pixels), &encoded));
    free_rendered_image(sound);
}

TEST(a_track_that_names_no_image) {
    static const double position[3] = {0};
    static const uint8_t color[3] = {0};
    static const uint64_t track_start[] = {0, 1};
    static const uint32_t track_image[] = {COUNT_OF(tiny_specs)};
    rf_points points = {sizeof points, 1, position, color, track_start, track_image};
    rf_writer *writer = NULL;
    assert_ok(rf_writer_open("points.rays", NULL, &writer));
    assert_ok(rf_writer_set_points(writer, &points));
    add_images(writer, tiny_specs, COUNT_OF(tiny_specs));
    assert_status(RF_ERROR_ARGUMENT, rf_writer_finish(writer));
    rf_writer_close(writer);
    assert_false(file_exists("points.rays"));
}

TEST(indices_and_rectangles_out_of_range) {
    static const rf_rect outside[] = {{0, 0, 4, 2}, {0, 2, 1, 1}, {UINT32_MAX, 0, 2, 1}};
    uint8_t color[64];
    rf_pixels pixels = {sizeof pixels, .color = color};
    for (size_t choice = 0; choice < COUNT_OF(outside); choice++)
        assert_status(RF_ERROR_ARGUMENT,
                      rf_store_read_pixels(tiny.store, 0, &outside[choice], &pixels));
    assert_status(RF_ERROR_ARGUMENT, rf_store_read_pixels(tiny.store, tiny.count, NULL, &pixels));
    assert_status(RF_ERROR_ARGUMENT,
                  rf_store_get_image(tiny.store, tiny.count, &RF_INIT(rf_image)));
    assert_status(RF_ERROR_ARGUMENT, rf_store_verify_image(tiny.store, tiny.count));
}

TEST(null_pointers) {
    rf_store *store = NULL;
    rf_stream *stream = NULL;
    rf_writer *writer = NULL;
    assert_status(RF_ERROR_ARGUMENT, rf_store_open(NULL, &store));
    assert_status(RF_ERROR_ARGUMENT, rf_store_open(tiny.path, NULL));
    assert_status(RF_ERROR_ARGUMENT, rf_store_get_info(NULL, &RF_INIT(rf_store_info)));
    assert_status(RF_ERROR_ARGUMENT, rf_store_get_info(tiny.store, NULL));
    assert_status(RF_ERROR_ARGUMENT, rf_writer_open(NULL, NULL, &writer));
    assert_status(RF_ERROR_ARGUMENT, rf_writer_finish(NULL));
    assert_status(RF_ERROR_ARGUMENT, rf_camera_check(NULL));
    assert_status(RF_ERROR_ARGUMENT, rf_stream_open(NULL, NULL, &stream));
    assert_status(RF_ERROR_ARGUMENT, rf_stream_next(NULL, 1, &RF_INIT(rf_batch), NULL));

    stream = open_stream(&tiny, small_options());
    assert_status(RF_ERROR_ARGUMENT, rf_stream_next(stream, 1, NULL, NULL));
    assert_status(RF_ERROR_ARGUMENT, rf_stream_save(stream, NULL));
    assert_status(RF_ERROR_ARGUMENT, rf_stream_restore(stream, NULL, 0));
    rf_stream_close(stream);

    rf_stream_close(NULL);
    rf_store_close(NULL);
    rf_writer_close(NULL);
    rf_encoded_image_free(NULL);
    rf_batch_free(RF_DEVICE_CPU, NULL);
    rf_device_free(RF_DEVICE_CPU, NULL);
}

static void *fail_elsewhere(void *status) {
    rf_store *store = NULL;
    *(rf_status *)status = rf_store_open("elsewhere.rays", &store);
    return NULL;
}

TEST(each_thread_has_its_own_message) {
    rf_store *store = NULL;
    assert_status(RF_ERROR_IO, rf_store_open("here.rays", &store));
    pthread_t thread;
    rf_status status = RF_OK;
    assert_int_equal(pthread_create(&thread, NULL, fail_elsewhere, &status), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(status, RF_ERROR_IO);
    assert_message_has("here.rays");
    assert_null(strstr(rf_last_error(), "elsewhere"));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stream_options),
        cmocka_unit_test(devices_that_do_not_exist),
        cmocka_unit_test(cameras),
        cmocka_unit_test(images),
        cmocka_unit_test(a_track_that_names_no_image),
        cmocka_unit_test(indices_and_rectangles_out_of_range),
        cmocka_unit_test(null_pointers),
        cmocka_unit_test(each_thread_has_its_own_message),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, make_tiny_capture, free_tiny_capture);
}
