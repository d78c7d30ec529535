/* Layers through the writer and the store. */
#include "support/layers.h"

static const image_spec images[] = {
    {.width = 300, .height = 270, .jpeg = {JPEG_420}},
    {.width = 257, .height = 30, .mask = MASK_PARTIAL},
    {.width = 1, .height = 1},
    {.width = 33, .height = 513, .split = RF_SPLIT_TEST},
};
static const layer_spec layers[] = {
    {"normal", RF_SAMPLE_U8, 3, 0, 0, 0},      {"label", RF_SAMPLE_U16, 1, 0, 0, 1},
    {"mono_depth", RF_SAMPLE_F32, 1, 3, 7, 0}, {"eight", RF_SAMPLE_F32, 8, 0, 9, 8},
    {"Feature2", RF_SAMPLE_F16, 70, 1, 2, 0},  {"wide", RF_SAMPLE_U8, 33, 0, 0, 1},
};
static test_capture capture;

static int make_shared_capture(void **state) {
    (void)state;
    capture =
        make_layered_capture("layers.rays", images, COUNT_OF(images), layers, COUNT_OF(layers));
    return 0;
}

static int free_shared_capture(void **state) {
    (void)state;
    free_capture(&capture);
    return 0;
}

static void assert_holds(const rf_store *store, uint32_t index, const layer_spec *spec) {
    for (rf_layout layout = RF_CHANNELS_LAST; layout <= RF_CHANNELS_FIRST; layout++) {
        const file_contents expected = render_layer(spec, &images[index], index, layout);
        uint8_t *found = allocate(expected.size, 1);
        assert_ok(rf_store_read_layer(store, index, spec->name, layout, found));
        check(memcmp(found, expected.bytes, expected.size) == 0, "%s of image %u differs",
              spec->name, index);
        free(found);
        free(expected.bytes);
    }
}

static rf_layer layer_named(const rf_store *store, uint32_t index, const char *name) {
    rf_layer layer = RF_INIT(rf_layer);
    for (uint32_t number = 0; !layer.name || strcmp(layer.name, name) != 0; number++)
        assert_ok(rf_store_get_layer(store, index, number, &layer));
    return layer;
}

TEST(every_layer_comes_back_exactly) {
    rf_store_info info = RF_INIT(rf_store_info);
    assert_ok(rf_store_get_info(capture.store, &info));
    assert_int_equal(info.layer_count, COUNT_OF(layers));
    for (uint32_t index = 0; index < capture.count; index++) {
        for (const layer_spec *spec = layers; spec < layers + COUNT_OF(layers); spec++) {
            const rf_layer given = describe_layer(spec, &images[index], index);
            const rf_layer found = layer_named(capture.store, index, spec->name);
            const bool has_it = !(spec->lacked_by >> index & 1);
            assert_int_equal(found.type, spec->type);
            assert_int_equal(found.channels, spec->channels);
            assert_int_equal(found.image_count, capture.count - (spec->lacked_by != 0));
            assert_int_equal(found.width, has_it ? given.width : 0);
            assert_int_equal(found.height, has_it ? given.height : 0);
            assert_int_equal(found.source_tag, has_it ? given.source_tag : 0);
            assert_int_equal(found.stored_bytes != 0, has_it);
            if (has_it)
                assert_holds(capture.store, index, spec);
        }
    }
}

TEST(reading_names_what_is_missing) {
    uint8_t samples[1];
    assert_status(RF_ERROR_ARGUMENT,
                  rf_store_read_layer(capture.store, 0, "normals", RF_CHANNELS_LAST, samples));
    assert_message_has("no layer \"normals\" (it has normal, mono_depth,");
    assert_status(RF_ERROR_ARGUMENT,
                  rf_store_read_layer(capture.store, 0, "label", RF_CHANNELS_LAST, samples));
    assert_message_has("lacks the layer \"label\", which 3 of the 4 images have");
    assert_status(RF_ERROR_ARGUMENT,
                  rf_store_get_layer(capture.store, 0, COUNT_OF(layers), &RF_INIT(rf_layer)));
}

static rf_encoded_image *encode_small_image(uint32_t index) {
    rendered_image *rendered = render_image((image_spec){.width = 4, .height = 3}, index);
    rf_encoded_image *encoded = encode_rendered_image(rendered);
    free_rendered_image(rendered);
    return encoded;
}

static rf_status add_zeros(rf_encoded_image *encoded, const char *name, rf_sample_type type,
                           uint32_t channels, uint32_t width) {
    static const float zeros[4 * RF_MAX_LAYER_CHANNELS];
    const rf_layer layer = {.size = sizeof layer,
                            .name = name,
                            .type = type,
                            .channels = channels,
                            .width = width,
                            .height = 1};
    return rf_encoded_image_add_layer(encoded, &layer, RF_CHANNELS_LAST, zeros);
}

#define assert_refused(call, text)                                                                 \
    (assert_status(RF_ERROR_ARGUMENT, call), assert_message_has(text))

TEST(a_bad_layer_is_refused_by_name) {
    char long_name[RF_MAX_LAYER_NAME_BYTES + 2] = {0};
    memset(long_name, 'n', RF_MAX_LAYER_NAME_BYTES + 1);
    rf_encoded_image *encoded = encode_small_image(0);
    const uint64_t bytes = rf_encoded_image_bytes(encoded);
    const char *const bad_names[] = {NULL, "", "2nd", "a b", "a/b", long_name};
    for (size_t i = 0; i < COUNT_OF(bad_names); i++)
        assert_refused(add_zeros(encoded, bad_names[i], RF_SAMPLE_U8, 1, 4), "that name");
    assert_refused(add_zeros(encoded, "a", 4, 1, 4), "\"a\" has the type 4");
    assert_refused(add_zeros(encoded, "a", RF_SAMPLE_U8, 0, 4), "\"a\" has 0 channels");
    assert_refused(add_zeros(encoded, "a", RF_SAMPLE_U8, 1025, 4), "\"a\" has 1025 channels");
    assert_refused(add_zeros(encoded, "a", RF_SAMPLE_U8, 1, 5), "\"a\" is 5x1, and the image 4x3");
    assert_refused(add_zeros(encoded, "a", RF_SAMPLE_U8, 1, 0), "\"a\" is 0x1");
    assert_int_equal(rf_encoded_image_bytes(encoded), bytes);

    assert_ok(add_zeros(encoded, long_name + 1, RF_SAMPLE_F32, RF_MAX_LAYER_CHANNELS, 4));
    assert_refused(add_zeros(encoded, long_name + 1, RF_SAMPLE_U8, 1, 4), "is given twice");
    rf_encoded_image_free(encoded);
}

TEST(images_must_agree_on_a_layer) {
    rf_encoded_image *first = encode_small_image(0), *other = encode_small_image(1),
                     *extra = encode_small_image(2);
    for (char name[3] = "aa", i = 0; i < RF_MAX_LAYERS; i++) {
        name[0] = (char)('a' + i / 8);
        name[1] = (char)('a' + i % 8);
        assert_ok(add_zeros(first, name, RF_SAMPLE_U8, 3, 4));
    }
    assert_ok(add_zeros(other, "ab", RF_SAMPLE_F16, 3, 4));
    assert_ok(add_zeros(extra, "z", RF_SAMPLE_U8, 1, 4));
    rf_writer *writer = NULL;
    assert_ok(rf_writer_open("agree.rays", NULL, &writer));
    assert_ok(rf_writer_append(writer, first));
    assert_refused(rf_writer_append(writer, other),
                   "\"ab\" is 3 x f16, and in earlier images 3 x u8");
    assert_refused(rf_writer_append(writer, extra), "\"z\" is one too many");
    assert_ok(rf_writer_finish(writer));
    rf_writer_close(writer);

    rf_store *store = NULL;
    assert_ok(rf_store_open("agree.rays", &store));
    assert_int_equal(layer_named(store, 0, "ab").image_count, 1);
    assert_ok(rf_store_verify_shared(store));
    rf_store_close(store);
    rf_encoded_image_free(first);
    rf_encoded_image_free(other);
    rf_encoded_image_free(extra);
}

/* Packs the images again with so many layers, and returns how many maps had to be encoded. */
static uint32_t update(const char *path, uint32_t layer_count) {
    rf_writer *writer = NULL;
    uint32_t encoded_maps = 0;
    assert_ok(rf_writer_open(
        path, &(rf_writer_options){.size = sizeof(rf_writer_options), .update = 1}, &writer));
    for (uint32_t index = 0; index < COUNT_OF(images); index++) {
        rendered_image *rendered = render_image(images[index], index);
        rf_encoded_image *encoded = NULL;
        rendered->image.source_tag = index + 1;
        assert_ok(rf_writer_reuse(writer, &rendered->image, rendered->pixels.mask, &encoded));
        assert_non_null(encoded);
        for (uint32_t i = 0; i < layer_count; i++) {
            const rf_layer layer = describe_layer(&layers[i], &images[index], index);
            uint32_t reused;
            assert_ok(rf_writer_reuse_layer(writer, encoded, &layer, &reused));
            if (reused || layers[i].lacked_by >> index & 1)
                continue;
            add_layers(encoded, &images[index], index, &layers[i], 1);
            encoded_maps++;
        }
        assert_ok(rf_writer_append(writer, encoded));
        rf_encoded_image_free(encoded);
        free_rendered_image(rendered);
    }
    assert_ok(rf_writer_finish(writer));
    rf_writer_close(writer);
    return encoded_maps;
}

/* Of the first image's first layer, which follows its tiles. */
static uint64_t first_map_offset(const rf_store *store) {
    rf_image image = RF_INIT(rf_image);
    assert_ok(rf_store_get_image(store, 0, &image));
    return 40 + image.stored_bytes;
}

TEST(an_update_encodes_only_new_and_damaged_maps) {
    test_capture old = make_layered_capture("update.rays", images, COUNT_OF(images), layers, 2);
    assert_int_equal(update(old.path, 3), COUNT_OF(images));
    const file_contents updated = read_file(old.path);
    assert_int_equal(update(old.path, 3), 0);
    assert_file_holds(old.path, updated);
    flip_bit(old.path, first_map_offset(old.store) + 100, 3);
    assert_int_equal(update(old.path, 3), 1);
    free(updated.bytes);

    rf_store *store = NULL;
    assert_ok(rf_store_open(old.path, &store));
    for (uint32_t index = 1; index < COUNT_OF(images); index++)
        for (uint32_t i = 0; i < 3; i++)
            assert_holds(store, index, &layers[i]);
    assert_holds(store, 0, &layers[0]);
    rf_store_close(store);
    free_capture(&old);
}

static rf_status verify(const char *path) {
    rf_store *store = NULL;
    rf_status status = rf_store_open(path, &store);
    for (uint32_t index = 0; status == RF_OK && index < 2; index++)
        status = rf_store_verify_image(store, index);
    if (status == RF_OK)
        status = rf_store_verify_shared(store);
    rf_store_close(store);
    return status;
}

TEST(verifying_covers_every_byte) {
    const image_spec small[] = {{.width = 9, .height = 8}, {.width = 5, .height = 9}};
    test_capture store = make_layered_capture("small.rays", small, 2, layers, 3);
    const file_contents file = read_file(store.path);
    assert_ok(verify(store.path));
    for (size_t offset = 0; offset < file.size; offset += 3) {
        flip_bit(store.path, offset, offset % 8);
        check(verify(store.path) != RF_OK, "byte %zu is not covered", offset);
        flip_bit(store.path, offset, offset % 8);
    }
    flip_bit(store.path, first_map_offset(store.store), 0);
    assert_status(RF_ERROR_DAMAGED, verify(store.path));
    assert_message_has("the layer \"normal\" of image 0");
    free(file.bytes);
    free_capture(&store);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layer_comes_back_exactly),
        cmocka_unit_test(reading_names_what_is_missing),
        cmocka_unit_test(a_bad_layer_is_refused_by_name),
        cmocka_unit_test(images_must_agree_on_a_layer),
        cmocka_unit_test(an_update_encodes_only_new_and_damaged_maps),
        cmocka_unit_test(verifying_covers_every_byte),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, make_shared_capture, free_shared_capture);
}
