/* All that takes pixels or rays out of a store. */
#include "injection.h"
#include "scenarios.h"

#include "support/marching.h"

enum { RAYS = 500, SIDE = 20, IMAGES = 4, CELLS = 8 * 8 * 8 * 2, SAMPLES = 2000 };

/* The depth makes records long, so that with the last image these overflow the smallest ring. */
static const image_spec plain_specs[IMAGES] = {
    {.width = 262, .height = 24, .mask = MASK_PARTIAL},
    {.width = 30, .height = 30, .channels = 4, .bits = 16, .depth = RF_DEPTH_F32},
    {.width = 40, .height = 25, .channels = 1},
    {.width = 400, .height = 256, .channels = 1, .split = RF_SPLIT_VAL}};

/* Of the same sizes, and one of them in the levels codec. */
static const image_spec jpeg_specs[IMAGES] = {
    {.width = 262, .height = 24, .mask = MASK_PARTIAL, .jpeg.kind = JPEG_420},
    {.width = 30, .height = 30, .channels = 4, .depth = RF_DEPTH_F32, .jpeg.kind = JPEG_422},
    {.width = 40, .height = 25, .channels = 1, .bits = 16},
    {.width = 400,
     .height = 256,
     .channels = 1,
     .split = RF_SPLIT_VAL,
     .jpeg = {.kind = JPEG_444, .quality = 10}}};

static const image_spec *specs;
static test_capture capture;
static rf_stream_options options;

static int set_up(void **state) {
    (void)state;
    capture = make_capture("read.rays", specs, IMAGES);
    return 0;
}

static void read_store(void) {
    static uint8_t color[SIDE * SIDE * 8], mask[SIDE * SIDE], depth[SIDE * SIDE * 4];
    const rf_rect rect = {5, 2, SIDE, SIDE};
    const rf_pixels pixels = {sizeof pixels, color, mask, depth, NULL};
    rf_view_request request = RF_INIT(rf_view_request);
    request.device = RF_DEVICE_CPU;
    request.rect = rect;
    STEP(rf_store_open(capture.path, &held.store));
    STEP(rf_store_verify_shared(held.store));
    STEP(rf_batch_alloc(RF_DEVICE_CPU, RAYS, RF_FIELDS_ALL, &held.batch));
    for (uint32_t image = 0; image < 2; image++) {
        STEP(rf_store_verify_image(held.store, image));
        STEP(rf_store_view_rays(held.store, image, &request, &held.batch, NULL));
        observe_rays((size_t)SIDE * SIDE);
    }
    STEP(rf_store_read_pixels(held.store, 1, &rect, &pixels));
    observe(color, (size_t)SIDE * SIDE * capture.specs[1].channels * capture.specs[1].bits / 8);
    observe(mask, sizeof mask);
    observe(depth, sizeof depth);

    static uint8_t halved[SIDE * SIDE / 4];
    const rf_camera camera = plain_camera(0, SIDE, SIDE);
    const rf_image image = {.size = sizeof image, .camera = camera};
    request.resize.factor = 2;
    STEP(rf_pixels_resize(&image, &pixels, &request.resize,
                          &(rf_pixels){sizeof pixels, .mask = halved}));
    observe(halved, sizeof halved);
    request.rect = (rf_rect){1, 1, 10, 10};
    STEP(rf_store_view_rays(held.store, 0, &request, &held.batch, NULL));
    observe_rays(100);

    STEP(rf_rig_open(RF_DEVICE_CPU, &camera, 1, NULL, &held.rig));
    *held.batch.image = held.batch.pixel[0] = held.batch.pixel[1] = 0;
    STEP(rf_rig_rays(held.rig, 1, &held.batch, NULL));
    observe_rays(1);
}

static rf_status next_rays(size_t *count) {
    *count = RAYS;
    return rf_stream_next(held.stream, RAYS, &held.batch, NULL);
}

static rf_status next_crop(size_t *count) {
    rf_view_info info = RF_INIT(rf_view_info);
    assert_ok(rf_stream_peek_view(held.stream, &info));
    *count = (size_t)info.rect.width * info.rect.height;
    return rf_stream_next_view(held.stream, &held.batch, NULL);
}

static void use_stream(rf_status (*next)(size_t *), uint64_t far_position) {
    const rf_camera moved = plain_camera(9, specs[0].width, specs[0].height);
    rf_checkpoint checkpoint;
    uint64_t ready;
    size_t count;
    STEP(rf_batch_alloc(RF_DEVICE_CPU, RAYS, RF_FIELDS_BASIC | RF_FIELD_DEPTH, &held.batch));
    STEP(next(&count));
    observe_rays(count);
    STEP(rf_stream_save(held.stream, &checkpoint));
    STEP(rf_stream_seek(held.stream, far_position));
    STEP(rf_stream_wait(held.stream, 1, 600, &ready));
    STEP(next(&count));
    observe_rays(count);
    STEP(rf_stream_set_cameras(held.stream, &(uint32_t){0}, &moved, 1, NULL));
    STEP(rf_stream_restore(held.stream, &checkpoint, 0));
    STEP(next(&count));
    observe_rays(count);
}

static void stream_rays(void) {
    STEP(rf_stream_open(capture.store, &options, &held.stream));
    use_stream(next_rays, plan_of(held.stream).epoch_rays - RAYS / 2);
}

/* The last of these rays lie in a part of the ring that was released and filled again. */
static void stream_around_the_ring(void) {
    STEP(rf_stream_open(capture.store, &options, &held.stream));
    STEP(rf_batch_alloc(RF_DEVICE_CPU, RAYS, RF_FIELDS_BASIC, &held.batch));
    const rf_plan plan = plan_of(held.stream);
    for (uint64_t segment = 0; segment < 2; segment++) {
        const size_t skipped =
            segment_end(&plan, segment) - RAYS / 2 - stats_of(held.stream).position;
        STEP(rf_stream_next(held.stream, skipped, &RF_INIT(rf_batch), NULL));
        STEP(rf_stream_next(held.stream, RAYS, &held.batch, NULL));
        observe_rays(RAYS);
    }
}

static rf_checkpoint of_a_large_ring;

static void restore_into_a_small_ring(void) {
    device_room_bytes = SMALLEST_BUDGET;
    STEP(rf_stream_open(capture.store, &options, &held.stream));
    device_room_bytes = SIZE_MAX;
    assert_false(plan_of(held.stream).resident);
    STEP(rf_batch_alloc(RF_DEVICE_CPU, RAYS, RF_FIELDS_BASIC, &held.batch));
    STEP(rf_stream_restore(held.stream, &of_a_large_ring, 0));
    STEP(rf_stream_next(held.stream, RAYS, &held.batch, NULL));
    observe_rays(RAYS);
}

static rf_view_options crops = {.size = sizeof crops, .crop_width = SIDE, .crop_height = SIDE};

static void stream_crops(void) {
    STEP(rf_stream_open_views(capture.store, &options, &crops, &held.stream));
    use_stream(next_crop, 100);
}

static void march_stream(void) {
    static float points[CELLS * 3], values[CELLS], starts[SAMPLES];
    static uint8_t binaries[CELLS], saved[CELLS * 8];
    const rf_camera camera = plain_camera(0, SIDE, SIDE);
    const rf_grid_options shape = {.size = sizeof shape,
                                   .device = RF_DEVICE_CPU,
                                   .box = {{-2, -2, -2}, {2, 2, 2}},
                                   .resolution = {8, 8, 8},
                                   .levels = 2};
    rf_grid_info info = RF_INIT(rf_grid_info);
    uint64_t count;
    STEP(rf_grid_open(&shape, &held.grid));
    STEP(rf_grid_mark_unseen(held.grid, &camera, 1, NULL, NULL));
    STEP(rf_grid_begin_update(held.grid, &RF_INIT(rf_grid_update_options), &count, NULL));
    STEP(rf_grid_get_points(held.grid, 0, count, points, NULL));
    for (size_t i = 0; i < count; i++)
        values[i] = points[3 * i + 1] > 0 ? 1 : 0;
    STEP(rf_grid_put_densities(held.grid, 0, count, values, NULL));
    STEP(rf_grid_end_update(held.grid, NULL));
    STEP(rf_grid_get_info(held.grid, &info, NULL));
    assert_in_range(info.occupied_cells, 1, CELLS - 1);
    STEP(rf_grid_save(held.grid, saved, info.saved_bytes, NULL));
    STEP(rf_grid_restore(held.grid, saved, info.saved_bytes, NULL));
    STEP(rf_grid_export(held.grid, binaries, values, NULL));
    STEP(rf_grid_import(held.grid, binaries, values, NULL));
    observe(&info, sizeof info);
    observe(binaries, sizeof binaries);
    observe(values, sizeof values);

    const rf_march_options steps = steps_of(0.25F);
    const rf_samples samples = {.size = sizeof samples, .capacity = SAMPLES, .t_start = starts};
    rf_march_result result = RF_INIT(rf_march_result);
    STEP(rf_marcher_open(RF_DEVICE_CPU, RAYS, &held.marcher));
    STEP(rf_batch_alloc(RF_DEVICE_CPU, RAYS, RF_FIELDS_BASIC, &held.batch));
    STEP(rf_stream_open(capture.store, &options, &held.stream));
    for (int call = 0; call < 2; call++) {
        STEP(rf_stream_march(held.stream, held.marcher, held.grid, &steps, &held.batch, &samples,
                             &result, NULL));
        assert_true(result.sample_count > 0);
        observe(starts, result.sample_count * sizeof *starts);
        const rf_rays rays = {.size = sizeof rays,
                              .origin = held.batch.origin,
                              .direction = held.batch.direction,
                              .count = result.ray_count};
        STEP(rf_march(held.marcher, held.grid, &rays, &steps, &samples, &result, NULL));
        observe(starts, result.sample_count * sizeof *starts);
        observe_rays(result.ray_count);
    }
}

/* Reads by io_uring finish out of order, where the system allows it at all. */
static void choose(rf_io io, uint32_t patch_size) {
    options = small_options();
    options.io = io;
    options.patch_size = patch_size;
    /* Patches also take a region, around all cameras, so that choosing it fails in turn too. */
    static const rf_box everything = {{-1e9F, -1e9F, -1e9F}, {1e9F, 1e9F, 1e9F}};
    options.region = patch_size ? &everything : NULL;
    rf_stream *stream = open_stream(&capture, options);
    if (io == RF_IO_AUTO && stats_of(stream).io != RF_IO_URING)
        print_message("This system refuses io_uring, so reads finish in order.\n");
    rf_stream_close(stream);
}

/* JPEG tiles must reach the device's decoder, or its failures would go untried. */
static void sweep_reading(void (*run)(void)) {
    tiles_decoded = 0;
    sweep((scenario){.run = run});
    assert_int_equal(tiles_decoded > 0, specs == jpeg_specs);
}

TEST(opening_verifying_and_reading) {
    sweep_reading(read_store);
}

TEST(resident_rays) {
    choose(RF_IO_PREAD, 0);
    sweep_reading(stream_rays);
}

TEST(streamed_rays) {
    choose(RF_IO_AUTO, 0);
    options.split = RF_SPLIT_ALL;
    options.buffered = true;
    sweep_reading(stream_around_the_ring);
}

TEST(patches) {
    choose(RF_IO_AUTO, 2); /* larger ones hardly fit between the specks of the mask */
    options.buffered = true;
    options.images = (const uint32_t[]){0};
    options.image_count = 1;
    sweep_reading(stream_rays);
}

TEST(a_ring_that_grows) {
    choose(RF_IO_PREAD, 0);
    options.split = RF_SPLIT_ALL;
    options.budget_bytes = 0;
    rf_stream *stream = open_stream(&capture, options);
    assert_true(plan_of(stream).resident);
    assert_ok(rf_stream_save(stream, &of_a_large_ring));
    rf_stream_close(stream);
    sweep_reading(restore_into_a_small_ring);
    device_room_bytes = SIZE_MAX;
}

/* New cameras restart the workers if the crops are undistorted. */
TEST(views) {
    choose(RF_IO_AUTO, 0);
    for (crops.undistort = 0; crops.undistort <= 1; crops.undistort++)
        sweep_reading(stream_crops);
}

TEST(grids_and_marching) {
    choose(RF_IO_PREAD, 0);
    sweep_reading(march_stream);
}

static void stream_finest_level(void) {
    STEP(rf_stream_open(capture.store, &options, &held.stream));
    STEP(rf_stream_seek(held.stream, plan_of(held.stream).epoch_rays / 2));
    STEP(rf_batch_alloc(RF_DEVICE_CPU, RAYS, RF_FIELDS_BASIC, &held.batch));
    STEP(rf_stream_next(held.stream, RAYS, &held.batch, NULL));
    observe_rays(RAYS);
}

/* The tiles that the window has no room for are uploaded for each visit. */
TEST(tiles_that_overflow_the_window) {
    const image_spec noisy = {
        .width = 768, .height = 512, .jpeg = {.kind = JPEG_444, .quality = 100}};
    free_capture(&capture);
    capture = make_capture("noisy.rays", &noisy, 1);
    choose(RF_IO_AUTO, 0);
    rf_plan plan = RF_INIT(rf_plan);
    assert_ok(rf_stream_plan(capture.store, &options, &plan));
    assert_true(plan.device_window_bytes > 0 && !plan.reads_once);
    sweep_reading(stream_finest_level);
}

int run_reading_scenarios(rf_codec codec) {
    const struct CMUnitTest reading[] = {
        cmocka_unit_test(opening_verifying_and_reading),
        cmocka_unit_test(resident_rays),
        cmocka_unit_test(streamed_rays),
        cmocka_unit_test(patches),
        cmocka_unit_test(a_ring_that_grows),
        cmocka_unit_test(views),
        cmocka_unit_test(grids_and_marching),
    };
    specs = codec == RF_CODEC_JPEG ? jpeg_specs : plain_specs;
    const struct CMUnitTest window[] = {cmocka_unit_test(tiles_that_overflow_the_window)};
    const int failed = cmocka_run_group_tests(reading, set_up, NULL);
    return failed + (codec == RF_CODEC_JPEG ? cmocka_run_group_tests(window, NULL, NULL) : 0);
}
