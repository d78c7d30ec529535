/* Writing, updating, reading and streaming layers, beside an image with float colours. */
#include "injection.h"
#include "scenarios.h"

#include "support/layers.h"

#include <stdio.h>

#define PATH "layered.rays"

enum { RAYS = 300, WIDTH = 260, HEIGHT = 9, LAYERS = 3, WIDEST_PIXEL = 40 };

static const image_spec spec = {.width = WIDTH, .height = HEIGHT};
static const layer_spec layers[LAYERS] = {{"normal", RF_SAMPLE_U8, 3, 0, 0, 0},
                                          {"coarse", RF_SAMPLE_F32, 1, 3, 5, 0},
                                          {"feature", RF_SAMPLE_F16, 20, 2, 5, 0}};
static const char *const names[LAYERS] = {"normal", "coarse", "feature"};

static file_contents maps[LAYERS], whole_store, earlier_store;
static uint32_t layer_count;
static uint8_t samples[LAYERS][WIDTH * HEIGHT * WIDEST_PIXEL] __attribute__((aligned(4)));
static const rf_layer_array arrays[LAYERS] = {
    {samples[0], sizeof *samples}, {samples[1], sizeof *samples}, {samples[2], sizeof *samples}};

static void write_store(void) {
    static uint16_t halves[WIDTH * HEIGHT] = {0x3c00, 0x7c00, 0xfe00};
    const rf_image image = {.size = sizeof image,
                            .name = "float.exr",
                            .camera = plain_camera(0, WIDTH, HEIGHT),
                            .channels = 1,
                            .bits = 16,
                            .is_float = 1,
                            .has_time = 1,
                            .time = 2,
                            .source_tag = 1};
    const rf_writer_options options = {.size = sizeof options, .threads = 2, .update = 1};
    STEP(rf_writer_open(PATH, &options, &held.writer));
    STEP(rf_writer_reuse(held.writer, &image, NULL, &held.encoded));
    if (!held.encoded)
        STEP(rf_image_encode(&image, &(rf_pixels){.size = sizeof(rf_pixels), .color = halves},
                             &held.encoded));
    for (uint32_t i = 0; i < layer_count; i++) {
        const rf_layer layer = describe_layer(&layers[i], &spec, 0);
        uint32_t reused;
        STEP(rf_writer_reuse_layer(held.writer, held.encoded, &layer, &reused));
        if (!reused)
            STEP(rf_encoded_image_add_layer(held.encoded, &layer, RF_CHANNELS_LAST, maps[i].bytes));
    }
    STEP(rf_writer_append(held.writer, held.encoded));
    STEP(rf_writer_finish(held.writer));
}

static file_contents write_undisturbed(uint32_t count) {
    layer_count = count;
    write_store();
    rf_encoded_image_free(held.encoded);
    rf_writer_close(held.writer);
    return read_file(PATH);
}

static int set_up(void **state) {
    (void)state;
    for (uint32_t i = 0; i < LAYERS; i++)
        maps[i] = render_layer(&layers[i], &spec, 0, RF_CHANNELS_LAST);
    earlier_store = write_undisturbed(1);
    whole_store = write_undisturbed(LAYERS);
    write_file("whole.rays", whole_store.bytes, whole_store.size);
    return 0;
}

static void place_earlier_store(void) {
    remove(PATH);
    write_file(PATH, earlier_store.bytes, earlier_store.size);
}

static void inspect_store(bool completed) {
    assert_file_holds(PATH, completed ? whole_store : earlier_store);
}

TEST(adding_layers_in_an_update) {
    sweep((scenario){place_earlier_store, write_store, inspect_store});
}

static void observe_layers(uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        observe(samples[i], maps[i].size);
}

static void read_store(void) {
    const rf_view_request request = {
        .size = sizeof request, .device = RF_DEVICE_CPU, .layers = names, .layer_count = LAYERS};
    const rf_batch batch = {.size = sizeof batch, .layers = arrays, .layer_count = LAYERS};
    STEP(rf_store_open("whole.rays", &held.store));
    STEP(rf_store_verify_shared(held.store));
    STEP(rf_store_read_layer(held.store, 0, "normal", RF_CHANNELS_FIRST, samples[0]));
    observe_layers(1);
    STEP(rf_store_view_rays(held.store, 0, &request, &batch, NULL));
    observe_layers(LAYERS);
}

TEST(reading_layers) {
    sweep((scenario){.run = read_store});
}

static rf_store *store;
static rf_stream_options options;

static void stream_rays(void) {
    static float times[RAYS];
    const rf_batch batch = {
        .size = sizeof batch, .time = times, .layers = arrays, .layer_count = 2};
    STEP(rf_stream_open(store, &options, &held.stream));
    STEP(rf_stream_next(held.stream, RAYS, &batch, NULL));
    observe(samples[0], (size_t)RAYS * layer_pixel_bytes(&layers[0]));
    observe(samples[1], (size_t)RAYS * layer_pixel_bytes(&layers[1]));
    observe(times, sizeof times);
}

static void stream_views(void) {
    const rf_batch batch = {.size = sizeof batch, .layers = arrays, .layer_count = LAYERS};
    STEP(rf_stream_open_views(store, &options, NULL, &held.stream));
    STEP(rf_stream_next_view(held.stream, &batch, NULL));
    observe_layers(LAYERS);
}

TEST(streaming_layers) {
    assert_ok(rf_store_open("whole.rays", &store));
    options = small_options();
    options.io = RF_IO_PREAD;
    options.threads = options.with_time = 1;
    options.layers = names;
    options.layer_count = 2;
    sweep((scenario){.run = stream_rays});
    options.layer_count = LAYERS;
    sweep((scenario){.run = stream_views});
    rf_store_close(store);
}

int run_layer_scenarios(void) {
    const struct CMUnitTest with_layers[] = {
        cmocka_unit_test(adding_layers_in_an_update),
        cmocka_unit_test(reading_layers),
        cmocka_unit_test(streaming_layers),
    };
    return cmocka_run_group_tests(with_layers, set_up, NULL);
}
