/* Layers, times and image numbers in streams of rays and of patches. */
#include "support/arrays.h"
#include "support/layers.h"
#include "support/marching.h"
#include "support/rays.h"

static const image_spec images[] = {
    {.width = 600, .height = 300, .jpeg = {JPEG_420}},
    {.width = 40, .height = 40, .split = RF_SPLIT_TEST},
    {.width = 270, .height = 260, .jpeg = {JPEG_444}, .mask = MASK_PARTIAL, .channels = 4},
    {.width = 257, .height = 300, .mask = MASK_PARTIAL, .depth = RF_DEPTH_U16},
    {.width = 1, .height = 1},
    {.width = 33, .height = 20},
};
/* The first five fill a ray. */
static const layer_spec layers[] = {
    {"normal", RF_SAMPLE_U8, 3, 0, 0, 0},      {"label", RF_SAMPLE_U8, 1, 0, 0, 2},
    {"mono_depth", RF_SAMPLE_F32, 1, 3, 7, 0}, {"flow", RF_SAMPLE_F16, 3, 9, 0, 2},
    {"nine", RF_SAMPLE_U16, 9, 0, 0, 0},       {"extra", RF_SAMPLE_U8, 1, 1, 1, 4},
    {"feature", RF_SAMPLE_F16, 17, 1, 1, 0},
};
static const char *const names[] = {"normal", "label", "mono_depth", "flow", "nine"};
static test_capture capture, plain;

static int make_captures(void **state) {
    (void)state;
    capture =
        make_layered_capture("layers.rays", images, COUNT_OF(images), layers, COUNT_OF(layers));
    plain = make_capture("plain.rays", images, COUNT_OF(images));
    return 0;
}

static int free_captures(void **state) {
    (void)state;
    free_capture(&capture);
    free_capture(&plain);
    return 0;
}

/* For the first `count` layers. */
static rf_stream_options options_for(uint32_t count, uint64_t budget_bytes) {
    rf_stream_options options = small_options();
    options.layers = names;
    options.layer_count = count;
    options.budget_bytes = budget_bytes;
    return options;
}

/* A batch of every field, and of the first `count` layers. */
typedef struct {
    rf_batch batch;
    rf_layer_array arrays[COUNT_OF(names)];
    size_t rows;
    const image_spec *images; /* of the capture that it is drawn from */
} layered_batch;

static void open_batch(layered_batch *own, uint32_t count, size_t rows) {
    *own = (layered_batch){.batch = RF_INIT(rf_batch), .rows = rows, .images = images};
    assert_ok(rf_batch_alloc(test_device, rows, RF_FIELDS_ALL, &own->batch));
    for (uint32_t i = 0; i < count; i++) {
        const size_t bytes = rows * layer_pixel_bytes(&layers[i]);
        own->arrays[i] = (rf_layer_array){device_array(test_device, bytes), bytes};
    }
    own->batch.layers = own->arrays;
    own->batch.layer_count = count;
}

static uint32_t under_centre(uint64_t pixel, uint64_t pixel_count, uint64_t sample_count) {
    return (uint32_t)((2 * pixel + 1) * sample_count / (2 * pixel_count));
}

/* Each ray must have the sample under its pixel's centre. Closes the batch. */
static ray_list check_batch(layered_batch *own, size_t rows) {
    const ray_list rays = download(test_device, &own->batch, rows);
    for (size_t i = 0; i < own->batch.layer_count; i++) {
        const size_t bytes = layer_pixel_bytes(&layers[i]);
        uint8_t *found = take_home(test_device, own->arrays[i].samples, own->arrays[i].bytes);
        for (size_t row = 0; row < rows; row++) {
            const uint32_t index = rays.batch.image[row], *pixel = &rays.batch.pixel[2 * row];
            const image_spec *image = &own->images[index];
            const rf_layer layer = describe_layer(&layers[i], image, index);
            uint8_t expected[RF_MAX_RAY_LAYER_BYTES];
            layer_pixel_at(&layers[i], index, under_centre(pixel[0], image->width, layer.width),
                           under_centre(pixel[1], image->height, layer.height), expected);
            check(memcmp(found + row * bytes, expected, bytes) == 0,
                  "ray %zu, at (%u, %u) of image %u, has another pixel's %s", row, pixel[0],
                  pixel[1], index, layer.name);
        }
        free(found);
    }
    rf_batch_free(test_device, &own->batch);
    return rays;
}

static ray_list draw_checked(rf_stream *stream, uint32_t count, size_t rows) {
    layered_batch own;
    open_batch(&own, count, rows);
    assert_ok(rf_stream_next(stream, rows, &own.batch, NULL));
    return check_batch(&own, rows);
}

/* Checks the layers of an epoch and the start of the next. A stream without layers that takes over
 * the order must give the same rays. Returns the bytes that were read. */
static uint64_t check_epoch(rf_stream_options options) {
    rf_stream *stream = open_stream(&capture, options);
    rf_checkpoint start;
    assert_ok(rf_stream_save(stream, &start));
    ray_list rays = draw_checked(stream, options.layer_count, plan_of(stream).epoch_rays + 5000);
    const uint64_t read_bytes = stats_of(stream).read_bytes;
    rf_stream_close(stream);

    options.layer_count = 0;
    options.host_budget_bytes = 0;
    stream = open_stream(&plain, options);
    assert_ok(rf_stream_restore(stream, &start, 0));
    assert_next_rays(stream, 20000, &rays, 0);
    rf_stream_close(stream);
    free_rays(&rays);
    return read_bytes;
}

TEST(a_resident_share_has_the_layers_of_its_own_pixels) {
    check_epoch(options_for(COUNT_OF(names), 32 * MIB));
}

TEST(a_streamed_share_decodes_a_tile_once_for_all_its_slices) {
    rf_stream_options options = options_for(COUNT_OF(names), 6 * MIB);
    rf_plan plan = RF_INIT(rf_plan);
    assert_ok(rf_stream_plan(capture.store, &options, &plan));
    assert_false(plan.resident);
    assert_int_equal(plan.record_bytes, 12 + RF_MAX_RAY_LAYER_BYTES);
    const uint64_t with_window = check_epoch(options);

    /* Room for half of the window, and for none. */
    options.host_budget_bytes = plan.host_bytes - plan.host_window_bytes / 2;
    const uint64_t with_half = check_epoch(options);
    options.host_budget_bytes = plan.host_bytes - plan.host_window_bytes;
    const uint64_t without = check_epoch(options);
    check(with_window < with_half && with_half < without && 2 * with_window < without,
          "it read %" PRIu64 ", %" PRIu64 " and %" PRIu64 " bytes", with_window, with_half,
          without);
}

/* Halfway through an epoch, the finest level has had its first pass and the next epoch is not yet
 * due. Buffered reads are not widened. */
TEST(the_plan_counts_the_masks_that_decoding_layers_reads_again) {
    const image_spec spec = {.width = 1280, .height = 1024, .channels = 1, .mask = MASK_PARTIAL};
    test_capture masked = make_layered_capture("masked.rays", &spec, 1, layers, 1);
    rf_stream_options options = options_for(1, SMALLEST_BUDGET);
    options.buffered = 1;
    rf_stream *stream = open_stream(&masked, options);
    const rf_plan plan = plan_of(stream);
    assert_ok(rf_stream_next(stream, plan.epoch_rays / 2, &RF_INIT(rf_batch), NULL));
    assert_int_equal(stats_of(stream).read_bytes, plan.epoch_read_bytes);
    rf_stream_close(stream);
    free_capture(&masked);
}

TEST(any_order_rank_and_use_of_masks_has_them) {
    rf_stream_options options = options_for(2, SMALLEST_BUDGET);
    options.order_version = 1;
    check_epoch(options);
    options = options_for(3, SMALLEST_BUDGET);
    options.disregard_mask = 1;
    options.world_size = 2;
    for (options.rank = 0; options.rank < 2; options.rank++)
        check_epoch(options);
}

TEST(patches_have_them_across_tiles) {
    rf_stream_options options = options_for(COUNT_OF(names), 8 * MIB);
    options.patch_size = 48;
    check_epoch(options);
    options = options_for(3, 4 * MIB);
    options.patch_size = 5;
    options.order_version = 1;
    check_epoch(options);
}

/* No size here is a multiple of two, so a sanitizer sees any records that follow them. */
TEST(odd_patches_have_a_layer_of_odd_bytes) {
    rf_stream_options options = options_for(1, 4 * MIB);
    options.patch_size = 7;
    options.threads = 2;
    check_epoch(options);
}

TEST(a_seek_into_a_window_has_them) {
    rf_stream *stream = open_stream(&capture, options_for(3, SMALLEST_BUDGET));
    for (uint64_t tenths = 9; tenths > 0; tenths -= 3) {
        assert_ok(rf_stream_seek(stream, plan_of(stream).epoch_rays * tenths / 10));
        ray_list rays = draw_checked(stream, 3, 30000);
        free_rays(&rays);
    }
    rf_stream_close(stream);
}

/* Strips have many tiles for their pixels: these make three windows in each level. */
TEST(they_last_from_window_to_window_in_any_host_budget) {
    image_spec strips[15];
    for (uint32_t i = 0; i < COUNT_OF(strips); i++)
        strips[i] = (image_spec){.width = 60000 + i,
                                 .height = 2 + i % 2,
                                 .split = i == 1 ? RF_SPLIT_TEST : RF_SPLIT_TRAIN,
                                 .mask = i % 5 == 1 ? MASK_PARTIAL : MASK_NONE,
                                 .jpeg = {i % 2 ? JPEG_444 : JPEG_NONE}};
    test_capture wide = make_layered_capture("strips.rays", strips, COUNT_OF(strips), layers, 3);
    rf_stream_options options = options_for(3, 4 * MIB);
    options.threads = 3;
    rf_plan plan = RF_INIT(rf_plan);
    assert_ok(rf_stream_plan(wide.store, &options, &plan));
    for (uint64_t fifths = 1; fifths <= 5; fifths += 2) {
        options.host_budget_bytes = plan.host_bytes - plan.host_window_bytes / 5 * (5 - fifths);
        rf_stream *stream = open_stream(&wide, options);
        assert_ok(rf_stream_seek(stream, plan.epoch_rays * fifths / 7));
        layered_batch own;
        open_batch(&own, 3, plan.epoch_rays);
        own.images = strips;
        assert_ok(rf_stream_next(stream, own.rows, &own.batch, NULL));
        ray_list rays = check_batch(&own, own.rows);
        free_rays(&rays);
        rf_stream_close(stream);
    }
    free_capture(&wide);
}

TEST(marching_fills_them) {
    test_grid grid = open_grid(lopsided_grid(4, 4, 4, 1));
    rf_marcher *marcher = open_marcher(test_device, 500);
    rf_stream *stream = open_stream(&capture, options_for(2, SMALLEST_BUDGET));
    const rf_march_options steps = {.size = sizeof steps, .step_size = 1};
    const rf_samples samples = {.size = sizeof samples, .capacity = 1 << 20};
    rf_march_result result = RF_INIT(rf_march_result);
    layered_batch own;
    open_batch(&own, 2, 500);
    assert_ok(
        rf_stream_march(stream, marcher, grid.handle, &steps, &own.batch, &samples, &result, NULL));
    assert_int_equal(result.ray_count, 500);
    ray_list rays = check_batch(&own, 500);
    free_rays(&rays);
    rf_stream_close(stream);
    rf_marcher_close(marcher);
    rf_grid_close(grid.handle);
}

TEST(a_stream_that_names_none_pays_nothing) {
    const rf_stream_options options = small_options();
    rf_plan with = RF_INIT(rf_plan), without = RF_INIT(rf_plan);
    assert_ok(rf_stream_plan(capture.store, &options, &with));
    assert_ok(rf_stream_plan(plain.store, &options, &without));
    with.index_bytes = without.index_bytes;
    assert_memory_equal(&with, &without, sizeof with);

    ray_list expected = first_rays(&plain, options, 50000);
    rf_stream *stream = open_stream(&capture, options);
    assert_next_rays(stream, expected.count, &expected, 0);
    rf_stream_close(stream);
    free_rays(&expected);
}

TEST(rays_have_their_images_time_and_number) {
    enum { ROWS = 3000 };
    rf_stream_options options = small_options();
    options.images = (const uint32_t[]){5, 0, 3};
    options.image_count = 3;
    rf_batch batch = RF_INIT(rf_batch), host = RF_INIT(rf_batch);
    const uint32_t fields = RF_FIELD_IMAGE | RF_FIELD_TIME | RF_FIELD_IMAGE_NUMBER;
    assert_ok(rf_batch_alloc(test_device, ROWS, fields, &batch));
    assert_ok(rf_batch_alloc(RF_DEVICE_CPU, ROWS, fields, &host));
    rf_stream *stream = open_stream(&capture, options);
    assert_status(RF_ERROR_ARGUMENT, rf_stream_next(stream, ROWS, &batch, NULL));
    assert_message_has("with_time");
    rf_stream_close(stream);

    options.with_time = 1;
    stream = open_stream(&capture, options);
    assert_ok(rf_stream_next(stream, ROWS, &batch, NULL));
    assert_ok(rf_batch_copy(test_device, &host, &batch, ROWS, NULL));
    uint32_t seen = 0;
    for (size_t row = 0; row < ROWS; row++) {
        assert_in_range(host.image_number[row], 0, 2);
        assert_int_equal(host.image[row], ((const uint32_t[]){0, 3, 5})[host.image_number[row]]);
        assert_true(host.time[row] == time_of(host.image[row]));
        seen |= 1U << host.image_number[row];
    }
    assert_int_equal(seen, 7);
    rf_stream_close(stream);
    rf_batch_free(test_device, &batch);
    rf_batch_free(RF_DEVICE_CPU, &host);
}

static void assert_not_opened(rf_stream_options options, const char *text) {
    rf_stream *stream = NULL;
    assert_status(RF_ERROR_ARGUMENT, rf_stream_open(capture.store, &options, &stream));
    assert_message_has(text);
}

static rf_stream_options naming(uint32_t count, const char *const *chosen) {
    rf_stream_options options = options_for(count, 8 * MIB);
    options.layers = chosen;
    return options;
}

#define NAMING(...) naming(COUNT_OF(((const char *[]){__VA_ARGS__})), (const char *[]){__VA_ARGS__})

TEST(what_rays_cannot_carry_is_refused_by_name) {
    assert_not_opened(NAMING("normals"), "no layer \"normals\"");
    assert_not_opened(NAMING("label", "label"), "\"label\" is named twice");
    assert_not_opened(NAMING("extra"), "image 2 (");
    assert_message_has("lacks the layer \"extra\"");
    assert_not_opened(NAMING("feature"), "\"feature\" has 34 bytes a pixel (17 x f16)");
    assert_not_opened(naming(1, NULL), "give their names");
    assert_not_opened(naming(RF_MAX_STREAM_LAYERS + 1, names), "at most 8");
    rf_stream_options options = NAMING("normal", "label", "mono_depth", "flow", "nine", "extra");
    options.images = (const uint32_t[]){0};
    options.image_count = 1;
    assert_not_opened(options, "with \"extra\" the layers have 33 bytes");
    options = small_options();
    options.split = RF_SPLIT_ALL;
    options.with_time = 1;
    assert_not_opened(options, "image 1 (");
    assert_message_has("has no time");
}

TEST(a_batch_must_fit_the_layers) {
    rf_stream *stream = open_stream(&capture, options_for(2, SMALLEST_BUDGET));
    layered_batch own;
    open_batch(&own, 2, 100);
    own.arrays[0].bytes--;
    assert_status(RF_ERROR_ARGUMENT, rf_stream_next(stream, 100, &own.batch, NULL));
    assert_message_has("the layer \"normal\" has 299 bytes");
    own.arrays[0].bytes++;
    own.batch.layer_count = 1;
    assert_status(RF_ERROR_ARGUMENT, rf_stream_next(stream, 100, &own.batch, NULL));

    own.batch.layers = (rf_layer_array[]){own.arrays[0], {0}};
    own.batch.layer_count = 2;
    assert_ok(rf_stream_next(stream, 100, &own.batch, NULL));
    assert_unwritten(test_device, own.arrays[1].samples, 0, 100);
    release(test_device, own.arrays[1].samples, 100);
    own.batch.layer_count = 1;
    ray_list rays = check_batch(&own, 100);
    free_rays(&rays);
    rf_stream_close(stream);
}

/* Damages the finest level of the second layer's last tile. */
static void check_damaged_label(const image_spec *spec, bool resident) {
    test_capture damaged = make_layered_capture("damaged.rays", spec, 1, layers, 2);
    rf_image image = RF_INIT(rf_image);
    rf_layer normal = RF_INIT(rf_layer), label = RF_INIT(rf_layer);
    assert_ok(rf_store_get_image(damaged.store, 0, &image));
    assert_ok(rf_store_get_layer(damaged.store, 0, 0, &normal));
    assert_ok(rf_store_get_layer(damaged.store, 0, 1, &label));
    flip_bit(damaged.path, 40 + image.stored_bytes + normal.stored_bytes + label.stored_bytes - 20,
             0);
    for (uint32_t count = 1; count <= 2; count++) {
        rf_stream *stream = open_stream(&damaged, options_for(count, SMALLEST_BUDGET));
        assert_int_equal(plan_of(stream).resident, resident);
        assert_status(count == 1 ? RF_OK : RF_ERROR_DAMAGED,
                      rf_stream_next(stream, plan_of(stream).epoch_rays, &RF_INIT(rf_batch), NULL));
        rf_stream_close(stream);
    }
    assert_message_has("the layer \"label\"");
    free_capture(&damaged);
}

TEST(a_damaged_layer_stops_only_the_streams_that_name_it) {
    check_damaged_label(&images[5], true);
    check_damaged_label(&(image_spec){.width = 700, .height = 400}, false);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_resident_share_has_the_layers_of_its_own_pixels),
        cmocka_unit_test(a_streamed_share_decodes_a_tile_once_for_all_its_slices),
        cmocka_unit_test(the_plan_counts_the_masks_that_decoding_layers_reads_again),
        cmocka_unit_test(any_order_rank_and_use_of_masks_has_them),
        cmocka_unit_test(patches_have_them_across_tiles),
        cmocka_unit_test(odd_patches_have_a_layer_of_odd_bytes),
        cmocka_unit_test(a_seek_into_a_window_has_them),
        cmocka_unit_test(they_last_from_window_to_window_in_any_host_budget),
        cmocka_unit_test(marching_fills_them),
        cmocka_unit_test(a_stream_that_names_none_pays_nothing),
        cmocka_unit_test(rays_have_their_images_time_and_number),
        cmocka_unit_test(what_rays_cannot_carry_is_refused_by_name),
        cmocka_unit_test(a_batch_must_fit_the_layers),
        cmocka_unit_test(a_damaged_layer_stops_only_the_streams_that_name_it),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, make_captures, free_captures);
}
