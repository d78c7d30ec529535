/* The reader gives back what the writer was given. */
#include "support/capture.h"
#include "support/projection.h"

#include <math.h>

static void assert_same_rows(const void *rect_rows, const void *image_rows, uint32_t image_width,
                             rf_rect rect, size_t pixel_bytes) {
    for (size_t y = 0; y < rect.height; y++)
        assert_memory_equal((const char *)rect_rows + y * rect.width * pixel_bytes,
                            (const char *)image_rows +
                                ((rect.y + y) * image_width + rect.x) * pixel_bytes,
                            rect.width * pixel_bytes);
}

/* A NULL rectangle is the whole image. */
static void assert_pixels_read_back(const test_capture *capture, uint32_t index,
                                    const rf_rect *part) {
    const image_spec *spec = &capture->specs[index];
    rf_rect rect = part ? *part : (rf_rect){0, 0, spec->width, spec->height};
    size_t count = (size_t)rect.width * rect.height;
    size_t color_bytes = spec->channels * spec->bits / 8;
    size_t depth_bytes = spec->depth == RF_DEPTH_U16 ? 2 : 4;
    rf_pixels found = {sizeof found, allocate(count, color_bytes), allocate(count, 1),
                       .depth = spec->depth ? allocate(count, depth_bytes) : NULL};
    assert_ok(rf_store_read_pixels(capture->store, index, part, &found));

    rendered_image *written = render_image(*spec, index);
    assert_same_rows(found.color, written->pixels.color, spec->width, rect, color_bytes);
    if (found.depth)
        assert_same_rows(found.depth, written->pixels.depth, spec->width, rect, depth_bytes);
    for (uint32_t at = 0; at < count; at++) {
        bool usable = is_usable_at(spec, index, rect.x + at % rect.width, rect.y + at / rect.width);
        assert_int_equal(found.mask[at], usable ? 255 : 0);
    }
    free_rendered_image(written);
    free(found.color);
    free(found.mask);
    free(found.depth);
}

TEST(whole_images_of_every_kind) {
    test_capture mixed = make_mixed_capture("mixed.rays");
    for (uint32_t index = 0; index < mixed.count; index++)
        assert_pixels_read_back(&mixed, index, NULL);
    free_capture(&mixed);
}

TEST(whole_images_from_jpeg_files) {
    test_capture photos = make_jpeg_capture("photos.rays");
    for (uint32_t index = 0; index < photos.count; index++)
        assert_pixels_read_back(&photos, index, NULL);
    assert_pixels_read_back(&photos, 1, &(rf_rect){250, 251, 40, 9});
    free_capture(&photos);
}

TEST(rectangles_within_and_across_tiles) {
    image_spec spec = {530, 300, 4, 16, RF_DEPTH_F32, .mask = MASK_PARTIAL};
    test_capture large = make_capture("large.rays", &spec, 1);
    static const rf_rect rects[] = {{0, 0, 1, 1},     {529, 299, 1, 1},   {255, 255, 2, 2},
                                    {0, 123, 530, 1}, {256, 0, 256, 256}, {17, 201, 500, 99}};
    for (size_t choice = 0; choice < COUNT_OF(rects); choice++)
        assert_pixels_read_back(&large, 0, &rects[choice]);
    free_capture(&large);
}

TEST(counts_of_pixels_and_bytes) {
    test_capture mixed = make_mixed_capture("mixed.rays");
    uint64_t all_pixels = 0, all_usable = 0, all_stored = 0;
    for (uint32_t index = 0; index < mixed.count; index++) {
        const image_spec *spec = &mixed.specs[index];
        uint32_t pixels = spec->width * spec->height, usable = 0;
        for (uint32_t at = 0; at < pixels; at++)
            usable += is_usable_at(spec, index, at % spec->width, at / spec->width);
        rf_image image = RF_INIT(rf_image);
        assert_ok(rf_store_get_image(mixed.store, index, &image));
        assert_int_equal(image.usable_pixels, usable);
        assert_int_equal(image.has_mask != 0, usable < pixels);
        all_pixels += pixels;
        all_usable += usable;
        all_stored += image.stored_bytes;
    }
    file_contents file = read_file(mixed.path);
    rf_store_info info = RF_INIT(rf_store_info);
    assert_ok(rf_store_get_info(mixed.store, &info));
    assert_int_equal(info.image_count, mixed.count);
    assert_int_equal(info.pixel_count, all_pixels);
    assert_int_equal(info.usable_pixels, all_usable);
    assert_int_equal(info.point_count, 0);
    assert_int_equal(info.file_bytes, file.size);
    assert_in_range(all_stored, file.size * 9 / 10, file.size);
    free(file.bytes);
    free_capture(&mixed);
}

static rf_store *finish_and_open(rf_writer *writer, const char *path) {
    rf_store *store = NULL;
    assert_ok(rf_writer_finish(writer));
    rf_writer_close(writer);
    assert_ok(rf_store_open(path, &store));
    return store;
}

static rf_writer *start_with_images(const char *path) {
    static const image_spec specs[] = {
        {.width = 4, .height = 3}, {.width = 4, .height = 3}, {.width = 4, .height = 3}};
    rf_writer *writer = NULL;
    assert_ok(rf_writer_open(path, NULL, &writer));
    add_images(writer, specs, COUNT_OF(specs));
    return writer;
}

TEST(all_that_is_known_of_an_image) {
    char name[RF_MAX_NAME_BYTES + 1] = "écureuil 松鼠/";
    memset(name + strlen(name), 'n', RF_MAX_NAME_BYTES - strlen(name));
    image_spec spec = {20, 10, 2, 16, RF_DEPTH_U16, .split = RF_SPLIT_VAL};
    rendered_image *written = render_image(spec, 0);
    rf_image *given = &written->image, found = RF_INIT(rf_image);
    given->name = name;
    given->near = 0.1, given->far = 1e5 / 3, given->time = -2.5, given->has_time = 1;
    given->camera.lens = RF_LENS_OPENCV;
    given->camera.skew = 1.0 / 3;
    given->camera.camera_to_world[1][3] = 5412345.123456789;
    for (int term = 0; term < 8; term++)
        given->camera.distortion[term] = 0.01 / (3 + term);

    rf_writer *writer = NULL;
    assert_ok(rf_writer_open("one.rays", NULL, &writer));
    assert_ok(rf_writer_add(writer, given, &written->pixels));
    rf_store *store = finish_and_open(writer, "one.rays");
    assert_ok(rf_store_get_image(store, 0, &found));
    assert_string_equal(found.name, name);
    assert_memory_equal(&found.camera, &given->camera,
                        offsetof(rf_image, has_mask) - offsetof(rf_image, camera));
    rf_store_close(store);
    free_rendered_image(written);
}

TEST(points_with_and_without_tracks) {
    static const double positions[] = {0.1, 0.2, 0.3, 512345.678901, 5412345.678901, -1, 7, 8, 9};
    static const uint8_t colors[] = {0, 128, 255, 1, 2, 3, 9, 8, 7};
    static const uint64_t starts[] = {0, 3, 3, 4}, no_starts[COUNT_OF(starts)] = {0};
    static const uint32_t images[] = {2, 0, 1, 1};
    for (int tracked = 0; tracked <= 1; tracked++) {
        rf_points given = {sizeof given,           3, positions, colors, tracked ? starts : NULL,
                           tracked ? images : NULL};
        rf_points found = RF_INIT(rf_points);
        rf_writer *writer = start_with_images("points.rays");
        assert_ok(rf_writer_set_points(writer, &given));
        rf_store *store = finish_and_open(writer, "points.rays");
        assert_ok(rf_store_get_points(store, &found));
        assert_int_equal(found.count, given.count);
        assert_memory_equal(found.position, positions, sizeof positions);
        assert_memory_equal(found.color, colors, sizeof colors);
        assert_memory_equal(found.track_start, tracked ? starts : no_starts, sizeof starts);
        if (tracked)
            assert_memory_equal(found.track_image, images, sizeof images);
        rf_store_close(store);
    }
}

/* How far from the origin the suggested transform puts a point, along its farthest axis. */
static double normalized_reach(const rf_store *store, vector point) {
    rf_store_info info = RF_INIT(rf_store_info);
    assert_ok(rf_store_get_info(store, &info));
    const rf_store_info *suggested = &info;
    vector moved = transform_point(suggested->normalizing_transform, point);
    return fmax(fabs(moved.x), fmax(fabs(moved.y), fabs(moved.z)));
}

TEST(the_scene_and_the_transform_that_fits_its_bounds) {
    rf_scene given = {sizeof given,
                      1,
                      1,
                      {500, -4, 1},
                      {520, 4, 2},
                      {1, 0.5, 0.25},
                      "colmap",
                      RF_ORIENTATION_PCA,
                      1,
                      {{0, 2, 0, 5}, {2, 0, 0, 6}, {0, 0, -2, 7}}};
    rf_scene found = RF_INIT(rf_scene);
    rf_writer *writer = start_with_images("scene.rays");
    assert_ok(rf_writer_set_scene(writer, &given));
    rf_store *store = finish_and_open(writer, "scene.rays");
    assert_ok(rf_store_get_scene(store, &found));
    assert_memory_equal(&found, &given, sizeof given);
    assert_true(fabs(normalized_reach(store, (vector){500, -4, 1}) - 1) < 1e-9);
    assert_true(fabs(normalized_reach(store, (vector){520, 4, 2}) - 1) < 1e-9);
    rf_store_close(store);
}

TEST(without_a_scene_the_transform_fits_the_cameras) {
    rf_store *store = finish_and_open(start_with_images("bare.rays"), "bare.rays");
    rf_scene scene = RF_INIT(rf_scene);
    rf_points points = RF_INIT(rf_points);
    assert_ok(rf_store_get_scene(store, &scene));
    assert_ok(rf_store_get_points(store, &points));
    assert_false(scene.has_bounds || scene.has_background || points.count);

    double farthest = 0;
    for (uint32_t index = 0; index < 3; index++) {
        const rf_camera camera = plain_camera(index, 4, 3);
        vector position = transform_point(camera.camera_to_world, (vector){0});
        farthest = fmax(farthest, normalized_reach(store, position));
    }
    assert_true(fabs(farthest - 1) < 1e-9);
    rf_store_close(store);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_images_of_every_kind),
        cmocka_unit_test(whole_images_from_jpeg_files),
        cmocka_unit_test(rectangles_within_and_across_tiles),
        cmocka_unit_test(counts_of_pixels_and_bytes),
        cmocka_unit_test(all_that_is_known_of_an_image),
        cmocka_unit_test(points_with_and_without_tracks),
        cmocka_unit_test(the_scene_and_the_transform_that_fits_its_bounds),
        cmocka_unit_test(without_a_scene_the_transform_fits_the_cameras),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
