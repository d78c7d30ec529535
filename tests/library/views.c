/* Views, cameras and rigs give the very rays that a stream gives for the same pixels. */
#include "support/arrays.h"
#include "support/census.h"
#include "support/viewing.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

#define CAMERA_FIELDS                                                                              \
    (RF_FIELD_ORIGIN | RF_FIELD_DIRECTION | RF_FIELD_PIXEL_AREA | RF_FIELD_DIRECTION_NORM)

static test_capture mixed, lensed;

/* The last two see past the rim of their lenses. */
static rf_camera lens_cameras[LENS_COUNT + 2];

static int make_captures(void **state) {
    (void)state;
    image_spec specs[COUNT_OF(lens_cameras)];
    for (uint32_t index = 0; index < COUNT_OF(specs); index++) {
        rf_camera *camera = &lens_cameras[index];
        rf_lens rimmed = index == LENS_COUNT ? RF_LENS_EUCM : RF_LENS_FOV;
        *camera = lens_camera(index < LENS_COUNT ? (rf_lens)index : rimmed, index, 47, 35);
        if (index >= LENS_COUNT)
            camera->fx = camera->fy = 9;
        specs[index] = (image_spec){47, 35, .depth = RF_DEPTH_U16, .camera = camera};
    }
    lensed = make_capture("lensed.rays", specs, COUNT_OF(specs));
    mixed = make_mixed_capture("mixed.rays");
    return 0;
}

static int free_captures(void **state) {
    (void)state;
    free_capture(&lensed);
    free_capture(&mixed);
    return 0;
}

static ray_list read_view(const test_capture *capture, uint32_t index, rf_view_request request) {
    return stored_view(capture, index, request).rays;
}

static void assert_same_row(const ray_list *one, size_t row, const ray_list *other,
                            size_t other_row, uint32_t fields) {
    for (const batch_field *field = batch_fields; field < batch_fields + BATCH_FIELD_COUNT;
         field++) {
        size_t bytes = field->row_bytes;
        check(!(fields & field->flag) ||
                  memcmp(field_array(&one->batch, field) + row * bytes,
                         field_array(&other->batch, field) + other_row * bytes, bytes) == 0,
              "rows %zu and %zu differ in their %s", row, other_row, field->name);
    }
}

static ray_list whole_epoch(const test_capture *capture, const double *world_transform) {
    rf_stream_options options = small_options();
    options.split = RF_SPLIT_ALL;
    options.budget_bytes = 16 * MIB;
    options.world_transform = world_transform;
    rf_stream *stream = open_stream(capture, options);
    ray_list epoch = draw(stream, plan_of(stream).epoch_rays);
    rf_stream_close(stream);
    return epoch;
}

static void assert_views_match_the_stream(const test_capture *capture, const double *transform) {
    ray_list epoch = whole_epoch(capture, transform);
    for (uint32_t index = 0; index < capture->count; index++) {
        ray_list whole = read_view(capture, index, view_request(transform));
        for (size_t ray = 0; ray < epoch.count; ray++) {
            if (epoch.batch.image[ray] != index)
                continue;
            const uint32_t *pixel = epoch.batch.pixel + 2 * ray;
            size_t row = (size_t)pixel[1] * capture->specs[index].width + pixel[0];
            assert_same_row(&whole, row, &epoch, ray, RF_FIELDS_ALL);
            check(whole.batch.mask[row] == 1, "image %u: the mask lacks row %zu", index, row);
            whole.batch.mask[row] = 0;
        }
        for (size_t row = 0; row < whole.count; row++)
            check(!whole.batch.mask[row], "image %u: no stream gives row %zu", index, row);
        free_rays(&whole);
    }
    free_rays(&epoch);
}

TEST(views_of_every_kind_of_image_match_the_stream) {
    assert_views_match_the_stream(&mixed, NULL);
    assert_views_match_the_stream(&mixed, test_transform);
}

TEST(views_through_every_lens_match_the_stream) {
    assert_null(rf_lens_name((rf_lens)LENS_COUNT));
    assert_views_match_the_stream(&lensed, test_transform);
}

TEST(masked_pixels_keep_their_true_values) {
    for (uint32_t index = 0; index < mixed.count; index++) {
        ray_list whole = read_view(&mixed, index, view_request(NULL));
        assert_true_values(&mixed, &whole);
        free_rays(&whole);
    }
}

TEST(a_pixel_beyond_the_rim_has_a_zero_direction) {
    for (uint32_t index = LENS_COUNT; index < lensed.count; index++) {
        ray_list whole = read_view(&lensed, index, view_request(NULL));
        assert_false(has_direction(&whole, 0));
        for (size_t row = 0; row < whole.count; row++)
            assert_int_equal(has_direction(&whole, row), whole.batch.mask[row] != 0);
        free_rays(&whole);
    }
}

TEST(a_rectangle_is_part_of_the_whole) {
    static const struct {
        uint32_t index;
        rf_rect rect;
    } cases[] = {{1, {0, 0, 1, 1}},     {1, {289, 262, 1, 1}}, {1, {201, 190, 89, 73}},
                 {1, {0, 255, 290, 2}}, {1, {256, 0, 1, 263}}, {6, {7, 211, 100, 48}},
                 {2, {30, 31, 33, 35}}, {4, {250, 1, 265, 2}}};
    for (size_t choice = 0; choice < COUNT_OF(cases); choice++) {
        uint32_t index = cases[choice].index, width = mixed.specs[index].width;
        rf_view_request request = view_request(NULL);
        ray_list whole = read_view(&mixed, index, request);
        request.rect = cases[choice].rect;
        ray_list part = read_view(&mixed, index, request);
        rf_camera camera = plain_camera(index, width, mixed.specs[index].height);
        ray_list bare = camera_rays(&camera, request);
        for (size_t row = 0; row < part.count; row++) {
            const uint32_t *pixel = part.batch.pixel + 2 * row;
            size_t whole_row = (size_t)pixel[1] * width + pixel[0];
            assert_same_row(&part, row, &whole, whole_row, RF_FIELDS_ALL);
            assert_same_row(&bare, row, &whole, whole_row, CAMERA_FIELDS | RF_FIELD_PIXEL);
            assert_int_equal(part.batch.mask[row], whole.batch.mask[whole_row]);
        }
        free_rays(&bare);
        free_rays(&part);
        free_rays(&whole);
    }
}

TEST(a_camera_gives_the_rays_of_its_view_and_no_more) {
    for (uint32_t index = 0; index < lensed.count; index++) {
        rf_view_request request = view_request(test_transform);
        ray_list whole = read_view(&lensed, index, request);
        size_t count = whole.count;
        ray_list bare = camera_rays(&lens_cameras[index], request);
        for (size_t row = 0; row < count; row++)
            assert_same_row(&bare, row, &whole, row,
                            CAMERA_FIELDS | RF_FIELD_PIXEL | RF_FIELD_MASK);
        for (const batch_field *field = batch_fields; field < batch_fields + BATCH_FIELD_COUNT;
             field++)
            if (!(field->flag & (CAMERA_FIELDS | RF_FIELD_PIXEL | RF_FIELD_MASK)))
                assert_unwritten(RF_DEVICE_CPU, field_array(&bare.batch, field), 0,
                                 count * field->row_bytes);
        free_rays(&bare);
        free_rays(&whole);
    }
}

TEST(a_rig_gives_the_streams_rays_and_zeros_past_its_cameras) {
    ray_list epoch = whole_epoch(&lensed, test_transform);
    epoch.batch.image[5] = lensed.count;
    epoch.batch.image[6] = UINT32_MAX;
    rf_batch batch = guarded_batch(epoch.count), given = epoch.batch;
    given.origin = given.direction = given.pixel_area = given.direction_norm = NULL;
    assert_ok(rf_batch_copy(test_device, &batch, &given, epoch.count, NULL));

    rf_rig *rig = NULL;
    assert_ok(rf_rig_open(test_device, lens_cameras, lensed.count, test_transform, &rig));
    assert_ok(rf_rig_rays(rig, 0, &batch, NULL));
    assert_unwritten(test_device, batch.origin, 0, sizeof(float[3]));
    assert_ok(rf_rig_rays(rig, epoch.count, &batch, NULL));
    ray_list found = download(test_device, &batch, epoch.count);
    for (const batch_field *field = batch_fields; field < batch_fields + BATCH_FIELD_COUNT; field++)
        if (field->flag & CAMERA_FIELDS)
            memset(field_array(&epoch.batch, field) + 5 * field->row_bytes, 0,
                   2 * field->row_bytes);
    assert_same_rays(&found, &epoch, 0);

    rf_batch without_pixels = batch;
    without_pixels.pixel = NULL;
    assert_status(RF_ERROR_ARGUMENT, rf_rig_rays(rig, 1, &without_pixels, NULL));
    rf_rig_close(rig);
    release_batch(&batch, epoch.count);
    free_rays(&found);
    free_rays(&epoch);
}

TEST(bad_rectangles_and_poses_are_refused) {
    static const rf_rect rects[] = {
        {0, 0, 48, 35}, {0, 35, 1, 1}, {40, 0, 8, 1}, {1, 0, UINT32_MAX, 1}, {0, UINT32_MAX, 1, 2}};
    rf_batch batch = guarded_batch(0);
    rf_view_request request = view_request(NULL);
    assert_status(RF_ERROR_ARGUMENT,
                  rf_store_view_rays(lensed.store, lensed.count, &request, &batch, NULL));
    for (size_t choice = 0; choice < COUNT_OF(rects); choice++) {
        request.rect = rects[choice];
        assert_status(RF_ERROR_ARGUMENT,
                      rf_store_view_rays(lensed.store, 0, &request, &batch, NULL));
        assert_status(RF_ERROR_ARGUMENT, rf_camera_rays(lens_cameras, &request, &batch, NULL));
    }

    rf_rig *rig = NULL;
    rf_camera spoilt[] = {lens_cameras[0], lens_cameras[0], lens_cameras[0], lens_cameras[0]};
    spoilt[1].camera_to_world[1][3] = NAN;
    spoilt[2].camera_to_world[0][0] = INFINITY;
    memset(spoilt[3].camera_to_world, 0, sizeof spoilt[3].camera_to_world);
    request = view_request(NULL);
    for (size_t choice = 1; choice < COUNT_OF(spoilt); choice++) {
        const rf_camera pair[] = {spoilt[0], spoilt[choice]};
        assert_status(RF_ERROR_ARGUMENT, rf_camera_rays(&pair[1], &request, &batch, NULL));
        assert_message_has("pose");
        assert_status(RF_ERROR_ARGUMENT, rf_rig_open(test_device, pair, 2, NULL, &rig));
        assert_message_has("pose");
    }
    const double not_finite[12] = {1, 0, 0, NAN, 0, 1, 0, 0, 0, 0, 1, 0};
    request = view_request(not_finite);
    assert_status(RF_ERROR_ARGUMENT, rf_store_view_rays(lensed.store, 0, &request, &batch, NULL));
    assert_status(RF_ERROR_ARGUMENT, rf_camera_rays(lens_cameras, &request, &batch, NULL));
    assert_status(RF_ERROR_ARGUMENT, rf_rig_open(test_device, lens_cameras, 1, not_finite, &rig));
    release_batch(&batch, 0);
}

/* cmocka cannot fail a test from another thread, so this one only records what it saw. */
typedef struct {
    const test_capture *capture;
    rf_batch batch, on_host;
    ray_list expected;
    atomic_bool stop;
    size_t faults;
} viewer;

static void *keep_viewing(void *argument) {
    viewer *self = argument;
    const rf_view_request request = view_request(NULL);
    const ray_list *expected = &self->expected;
    do {
        self->faults +=
            rf_store_view_rays(self->capture->store, 3, &request, &self->batch, NULL) != RF_OK ||
            rf_batch_copy(test_device, &self->on_host, &self->batch, expected->count, NULL);
        for (const batch_field *field = batch_fields; field < batch_fields + BATCH_FIELD_COUNT;
             field++)
            self->faults +=
                memcmp(field_array(&self->on_host, field), field_array(&expected->batch, field),
                       expected->count * field->row_bytes) != 0;
    } while (!self->stop);
    return NULL;
}

TEST(a_second_thread_reads_views_while_a_stream_runs) {
    static test_capture capture;
    static viewer second;
    capture = make_streaming_capture("streaming.rays");
    second.capture = &capture;
    second.expected = read_view(&capture, 3, view_request(NULL));
    size_t count = second.expected.count;
    second.batch = guarded_batch(count);
    ray_list on_host = download(test_device, &second.batch, count);
    second.on_host = on_host.batch;

    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, keep_viewing, &second), 0);
    const rf_stream_options options = small_options();
    rf_stream *stream = open_stream(&capture, options);
    assert_exact_epoch(&capture, &options, stream);
    rf_stream_close(stream);
    second.stop = true;
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(second.faults, 0);
    release_batch(&second.batch, count);
    free_rays(&on_host);
    free_rays(&second.expected);
    free_capture(&capture);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(views_of_every_kind_of_image_match_the_stream),
        cmocka_unit_test(views_through_every_lens_match_the_stream),
        cmocka_unit_test(masked_pixels_keep_their_true_values),
        cmocka_unit_test(a_pixel_beyond_the_rim_has_a_zero_direction),
        cmocka_unit_test(a_rectangle_is_part_of_the_whole),
        cmocka_unit_test(a_camera_gives_the_rays_of_its_view_and_no_more),
        cmocka_unit_test(a_rig_gives_the_streams_rays_and_zeros_past_its_cameras),
        cmocka_unit_test(bad_rectangles_and_poses_are_refused),
        cmocka_unit_test(a_second_thread_reads_views_while_a_stream_runs),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, make_captures, free_captures);
}
