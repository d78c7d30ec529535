/* Replaced cameras give what a store with those cameras would; transforms fit a scene. */
#include "support/projection.h"
#include "support/viewing.h"

#include <math.h>

enum { IMAGES = 5, WIDTH = 530, HEIGHT = 24, RAYS = 5000 };

/* Image 1 is left out of streams, so that their numbering is not the store's. */
static const uint32_t streamed[] = {0, 2, 3, 4}, changed[] = {4, 0, 2};

/* The same pixels. `after` has other cameras for the changed images. */
static test_capture before, after;
static rf_camera old_cameras[IMAGES], new_cameras[IMAGES];

static int make_captures(void **state) {
    (void)state;
    image_spec specs[2][IMAGES];
    for (uint32_t index = 0; index < IMAGES; index++) {
        old_cameras[index] = new_cameras[index] = lens_camera(RF_LENS_OPENCV, index, WIDTH, HEIGHT);
        specs[0][index] = specs[1][index] = (image_spec){WIDTH, HEIGHT, .depth = RF_DEPTH_U16};
        specs[0][index].camera = &old_cameras[index];
        specs[1][index].camera = &new_cameras[index];
    }
    for (uint32_t i = 0; i < COUNT_OF(changed); i++) {
        new_cameras[changed[i]] = lens_camera((rf_lens)(1 + i), 10 + i, WIDTH, HEIGHT);
        new_cameras[changed[i]].cx += 150;
    }
    before = make_capture("before.rays", specs[0], IMAGES);
    after = make_capture("after.rays", specs[1], IMAGES);
    return 0;
}

static int free_captures(void **state) {
    (void)state;
    free_capture(&before);
    free_capture(&after);
    return 0;
}

static rf_stream_options moved_options(void) {
    rf_stream_options options = small_options();
    options.images = streamed;
    options.image_count = COUNT_OF(streamed);
    options.world_transform = test_transform;
    return options;
}

static void replace_changed(rf_stream *stream) {
    const rf_camera cameras[] = {new_cameras[4], new_cameras[0], new_cameras[2]};
    assert_ok(rf_stream_set_cameras(stream, changed, cameras, COUNT_OF(changed), NULL));
}

static void put_all_back(rf_stream *stream) {
    const rf_camera cameras[] = {old_cameras[0], old_cameras[2], old_cameras[3], old_cameras[4]};
    assert_ok(rf_stream_set_cameras(stream, NULL, cameras, COUNT_OF(cameras), NULL));
}

TEST(rays_and_patches_follow_new_cameras_from_the_next_batch) {
    rf_stream_options options = moved_options();
    for (; options.patch_size <= 4; options.patch_size += 4) {
        ray_list old_rays = first_rays(&before, options, 3 * RAYS);
        ray_list new_rays = first_rays(&after, options, 3 * RAYS);
        rf_stream *stream = open_stream(&before, options);
        const rf_batch queued = guarded_batch(RAYS);
        assert_ok(rf_stream_next(stream, RAYS, &queued, NULL));
        replace_changed(stream);
        ray_list earlier = download(test_device, &queued, RAYS);
        assert_same_rays(&earlier, &old_rays, 0);
        assert_next_rays(stream, RAYS, &new_rays, RAYS);
        assert_ok(rf_stream_seek(stream, 7));
        assert_next_rays(stream, RAYS, &new_rays, 7);
        put_all_back(stream);
        assert_next_rays(stream, RAYS, &old_rays, 7 + RAYS);

        rf_stream_close(stream);
        release_batch(&queued, RAYS);
        free_rays(&earlier);
        free_rays(&new_rays);
        free_rays(&old_rays);
    }
}

/* For one epoch, the stream must give what one of `capture` does from the same position. */
static void assert_views_of(const test_capture *capture, rf_stream *stream, rf_view_options views) {
    rf_stream *model = open_views(capture, moved_options(), views);
    assert_ok(rf_stream_seek(model, stats_of(stream).position));
    for (size_t i = 0; i < COUNT_OF(streamed); i++) {
        host_view expected = next_view(model);
        assert_next_view(stream, &expected);
        free_rays(&expected.rays);
    }
    rf_stream_close(model);
}

TEST(views_and_crops_follow_new_cameras_though_they_were_prefetched) {
    for (uint32_t choice = 0; choice < 4; choice++) {
        const rf_view_options views = VIEWS(.undistort = choice % 2, .crop_width = choice / 2 * 60);
        rf_stream *stream = open_views(&before, moved_options(), views);
        uint64_t ready = 0;
        pass_view(stream);
        assert_ok(rf_stream_wait(stream, 10, 60, &ready));
        replace_changed(stream);
        assert_views_of(&after, stream, views);
        assert_ok(rf_stream_seek(stream, 21));
        assert_views_of(&after, stream, views);
        put_all_back(stream);
        assert_views_of(&before, stream, views);
        rf_stream_close(stream);
    }
}

TEST(a_pixel_that_loses_its_ray_has_a_zero_direction) {
    rf_camera rimmed = lens_camera(RF_LENS_EUCM, 0, WIDTH, HEIGHT);
    rimmed.fx = rimmed.fy = 70;
    ray_list expected = camera_rays(&rimmed, view_request(NULL));
    assert_true(!has_direction(&expected, 0) && has_direction(&expected, WIDTH / 2));
    rf_stream_options options = small_options();
    options.images = streamed;
    options.image_count = 1;

    rf_stream *stream = open_stream(&before, options);
    assert_ok(rf_stream_set_cameras(stream, NULL, &rimmed, 1, NULL));
    ray_list rays = draw(stream, RAYS);
    for (size_t ray = 0; ray < rays.count; ray++) {
        const uint32_t *pixel = rays.batch.pixel + 2 * ray;
        assert_int_equal(has_direction(&rays, ray),
                         has_direction(&expected, pixel[1] * WIDTH + pixel[0]));
    }
    rf_stream_close(stream);

    stream = open_views(&before, options, VIEWS());
    assert_ok(rf_stream_set_cameras(stream, NULL, &rimmed, 1, NULL));
    host_view view = next_view(stream);
    assert_memory_equal(view.rays.batch.direction, expected.batch.direction,
                        expected.count * sizeof(float[3]));
    assert_memory_equal(view.rays.batch.mask, expected.batch.mask, expected.count);
    rf_stream_close(stream);
    free_rays(&view.rays);
    free_rays(&rays);
    free_rays(&expected);
}

/* Each call has a sound camera first, which must not be taken either. */
static void try_bad_cameras(rf_stream *stream) {
    struct {
        uint32_t image;
        rf_camera camera;
        const char *cause;
    } cases[] = {{1, new_cameras[2], "not in this stream"},
                 {IMAGES, new_cameras[2], "image 5"},
                 {2, plain_camera(2, WIDTH, HEIGHT + 1), "keep the size"},
                 {2, new_cameras[2], "pose"},
                 {2, new_cameras[2], "focal"}};
    cases[3].camera.camera_to_world[0][3] = NAN;
    cases[4].camera.fy = 0;
    for (size_t choice = 0; choice < COUNT_OF(cases); choice++) {
        const uint32_t images[] = {0, cases[choice].image};
        const rf_camera cameras[] = {new_cameras[0], cases[choice].camera};
        assert_status(RF_ERROR_ARGUMENT, rf_stream_set_cameras(stream, images, cameras, 2, NULL));
        assert_message_has(cases[choice].cause);
    }
    assert_status(RF_ERROR_ARGUMENT,
                  rf_stream_set_cameras(stream, NULL, new_cameras, IMAGES, NULL));
    assert_status(RF_ERROR_ARGUMENT, rf_stream_set_cameras(stream, changed, NULL, 1, NULL));
    assert_status(RF_ERROR_ARGUMENT, rf_stream_set_cameras(NULL, changed, new_cameras, 1, NULL));
    assert_ok(rf_stream_set_cameras(stream, changed, NULL, 0, NULL));
}

TEST(refused_cameras_change_nothing) {
    ray_list expected = first_rays(&before, moved_options(), RAYS);
    rf_stream *stream = open_stream(&before, moved_options());
    try_bad_cameras(stream);
    assert_next_rays(stream, RAYS, &expected, 0);
    rf_stream_close(stream);
    free_rays(&expected);

    stream = open_views(&before, moved_options(), VIEWS());
    try_bad_cameras(stream);
    assert_views_of(&before, stream, VIEWS());
    rf_stream_close(stream);
}

static void assert_moved_to(const double *transform, vector from, vector to) {
    const vector moved = transform_point((const double(*)[4])transform, from);
    check(distance(moved, to) < 1e-12, "(%g, %g, %g) went to (%g, %g, %g)", from.x, from.y, from.z,
          moved.x, moved.y, moved.z);
}

TEST(a_views_pose_is_moved_but_its_axes_keep_their_length) {
    const double(*world)[4] = (const double(*)[4])test_transform;
    const rf_view_request request = view_request(test_transform);
    rf_view_info info = RF_INIT(rf_view_info);
    assert_ok(rf_store_view_info(before.store, 3, &request, &info));
    const rf_camera *stored = &old_cameras[3];
    const vector point = {0.3, -2, 5}, doubled = {0.6, -4, 10};
    assert_moved_to((const double *)info.camera.camera_to_world, doubled,
                    transform_point(world, transform_point(stored->camera_to_world, point)));
    assert_memory_equal(&info.camera, stored, offsetof(rf_camera, camera_to_world));
}

/* Cameras at the two points or, with `has_bounds`, a scene that has them as its bounds. */
static rf_store *store_between(vector low, vector high, bool has_bounds) {
    const rf_scene scene = {sizeof scene, has_bounds, .bounds_min = {low.x, low.y, low.z},
                            .bounds_max = {high.x, high.y, high.z}};
    rf_camera cameras[] = {plain_camera(0, 1, 1), plain_camera(1, 1, 1)};
    for (int axis = 0; !has_bounds && axis < 3; axis++) {
        cameras[axis % 2].camera_to_world[axis][3] = scene.bounds_min[axis];
        cameras[1 - axis % 2].camera_to_world[axis][3] = scene.bounds_max[axis];
    }
    const image_spec specs[] = {{1, 1, .camera = &cameras[0]}, {1, 1, .camera = &cameras[1]}};
    rf_writer *writer = NULL;
    rf_store *store = NULL;
    assert_ok(rf_writer_open("scene.rays", NULL, &writer));
    add_images(writer, specs, COUNT_OF(specs));
    assert_ok(rf_writer_set_scene(writer, &scene));
    assert_ok(rf_writer_finish(writer));
    rf_writer_close(writer);
    assert_ok(rf_store_open("scene.rays", &store));
    return store;
}

TEST(the_bounds_or_else_the_cameras_just_fit_a_box_and_a_sphere) {
    const vector low = {1, -2, 10}, high = {3, 2, 14}; /* with a diagonal of 6 */
    const rf_box box = {{0, 0, 0}, {8, 2, 6}};
    const double centre[3] = {5, 6, 7};
    double transform[3][4];
    for (int has_bounds = 0; has_bounds < 2; has_bounds++) {
        rf_store *store = store_between(low, high, has_bounds);
        assert_ok(rf_store_fit_box(store, &box, transform));
        assert_moved_to((const double *)transform, low, (vector){3.5, 0, 2});
        assert_moved_to((const double *)transform, high, (vector){4.5, 2, 4});
        assert_ok(rf_store_fit_sphere(store, centre, 9, transform));
        assert_moved_to((const double *)transform, low, (vector){2, 0, 1});
        assert_moved_to((const double *)transform, high, (vector){8, 12, 13});
        rf_store_close(store);
    }
    rf_store *single_point = store_between(low, low, false);
    assert_ok(rf_store_fit_sphere(single_point, centre, 9, transform));
    assert_moved_to((const double *)transform, high, (vector){7, 10, 11});
    rf_store_close(single_point);
}

TEST(an_empty_or_endless_room_is_refused) {
    static const float sizes[] = {0, -1, NAN, INFINITY};
    const double centre[3] = {0}, nowhere[3] = {0, NAN, 0};
    double transform[3][4];
    for (size_t choice = 0; choice < COUNT_OF(sizes); choice++) {
        const rf_box box = {{0, 0, 0}, {1, 1, sizes[choice]}};
        assert_status(RF_ERROR_ARGUMENT, rf_store_fit_box(before.store, &box, transform));
        assert_status(RF_ERROR_ARGUMENT,
                      rf_store_fit_sphere(before.store, centre, sizes[choice], transform));
    }
    assert_status(RF_ERROR_ARGUMENT, rf_store_fit_sphere(before.store, nowhere, 1, transform));
    assert_status(RF_ERROR_ARGUMENT, rf_store_fit_sphere(before.store, NULL, 1, transform));
    assert_status(RF_ERROR_ARGUMENT, rf_store_fit_box(before.store, NULL, transform));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rays_and_patches_follow_new_cameras_from_the_next_batch),
        cmocka_unit_test(views_and_crops_follow_new_cameras_though_they_were_prefetched),
        cmocka_unit_test(a_pixel_that_loses_its_ray_has_a_zero_direction),
        cmocka_unit_test(refused_cameras_change_nothing),
        cmocka_unit_test(a_views_pose_is_moved_but_its_axes_keep_their_length),
        cmocka_unit_test(the_bounds_or_else_the_cameras_just_fit_a_box_and_a_sphere),
        cmocka_unit_test(an_empty_or_endless_room_is_refused),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, make_captures, free_captures);
}
