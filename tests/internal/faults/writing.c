/* A writer ends with the bytes of an undisturbed one, or leaves what was there before. */
#include "injection.h"
#include "scenarios.h"

#include <stdio.h>
#include <sys/stat.h>

#include <jpeglib.h>

#define PATH "written.rays"
#define PARTIAL_PATH PATH ".partial"
#define JOURNAL_PATH PARTIAL_PATH ".journal"

enum { COUNT = 3, EARLIER = COUNT - 1 };

/* Each split gets its own pages, which gives rf_writer_finish work for two threads. */
static const image_spec plain_specs[COUNT] = {
    {.width = 260, .height = 20, .mask = MASK_PARTIAL},
    {.width = 33, .height = 40, .channels = 4, .bits = 16, .depth = RF_DEPTH_F32},
    {.width = 35, .height = 34, .channels = 1, .split = RF_SPLIT_TEST}};

/* The blocks of the second cannot be kept, and no fault may do that to the others. */
static const image_spec jpeg_specs[COUNT] = {
    {.width = 260,
     .height = 20,
     .channels = 4,
     .depth = RF_DEPTH_U16,
     .mask = MASK_PARTIAL,
     .jpeg = {.kind = JPEG_420, .progressive = true}},
    {.width = 33, .height = 40, .jpeg.kind = JPEG_440},
    {.width = 35, .height = 34, .channels = 1, .split = RF_SPLIT_TEST, .jpeg.kind = JPEG_444}};

static const image_spec *specs;
static rendered_image *images[COUNT];
static file_contents whole_store, earlier_store, left_partial, left_journal;
static rf_writer_options options;

static rf_status encode(const rendered_image *rendered, rf_encoded_image **encoded) {
    const file_contents jpeg = rendered->jpeg;
    return jpeg.bytes ? rf_image_encode_jpeg(&rendered->image, jpeg.bytes, jpeg.size,
                                             &rendered->beside_jpeg, encoded)
                      : rf_image_encode(&rendered->image, &rendered->pixels, encoded);
}

static void add_first(uint32_t count) {
    STEP(rf_writer_open(PATH, &options, &held.writer));
    struct stat partial;
    check(!options.resume ||
              (stat(PARTIAL_PATH, &partial) == 0 && (size_t)partial.st_size >= left_partial.size),
          "opening threw the unfinished store away");
    for (uint32_t i = 0; i < count; i++) {
        const rendered_image *next = images[i];
        STEP(rf_writer_reuse(held.writer, &next->image, next->pixels.mask, &held.encoded));
        if (!held.encoded)
            STEP(encode(next, &held.encoded));
        STEP(rf_writer_append(held.writer, held.encoded));
        rf_encoded_image_free(held.encoded);
        held.encoded = NULL;
    }
    rf_points points = RF_INIT(rf_points);
    points.count = 4;
    points.position = (const double[12]){1, 2, 3};
    points.color = (const uint8_t[12]){4, 5, 6};
    STEP(rf_writer_set_points(held.writer, &points));
    if (count == COUNT || !options.resume)
        STEP(rf_writer_finish(held.writer));
}

static void write_store(void) {
    add_first(COUNT);
}

static void choose(bool resume, bool update) {
    options = RF_INIT(rf_writer_options);
    options.threads = 2;
    options.resume = resume;
    options.update = update;
}

static file_contents write_undisturbed(uint32_t count, bool resume) {
    choose(resume, false);
    add_first(count);
    rf_writer_close(held.writer);
    return read_file(resume ? PARTIAL_PATH : PATH);
}

static int set_up(void **state) {
    (void)state;
    for (uint32_t i = 0; i < COUNT; i++) {
        images[i] = render_image(specs[i], i);
        images[i]->image.source_tag = i + 1;
    }
    whole_store = write_undisturbed(COUNT, false);
    earlier_store = write_undisturbed(EARLIER, false);
    left_partial = write_undisturbed(EARLIER, true);
    left_journal = read_file(JOURNAL_PATH);
    return 0;
}

static void place_earlier_store(void) {
    remove(PARTIAL_PATH);
    remove(JOURNAL_PATH);
    remove(PATH);
    write_file(PATH, earlier_store.bytes, earlier_store.size);
}

static void place_unfinished_store(void) {
    place_earlier_store();
    write_file(PARTIAL_PATH, left_partial.bytes, left_partial.size);
    write_file(JOURNAL_PATH, left_journal.bytes, left_journal.size);
}

static void inspect_store(bool completed) {
    assert_file_holds(PATH, completed ? whole_store : earlier_store);
    if (completed || !options.resume)
        assert_false(file_exists(PARTIAL_PATH) || file_exists(JOURNAL_PATH));
}

static void inspect_left_images(bool completed) {
    inspect_store(completed);
    if (completed)
        return;
    rf_writer *writer;
    assert_ok(rf_writer_open(PATH, &options, &writer));
    for (uint32_t i = 0; i < EARLIER; i++) {
        rf_encoded_image *encoded;
        assert_ok(rf_writer_reuse(writer, &images[i]->image, NULL, &encoded));
        check(encoded, "image %u of the unfinished store is lost", i);
        rf_encoded_image_free(encoded);
    }
    rf_writer_close(writer);
}

TEST(replacing_a_store) {
    choose(false, false);
    sweep((scenario){place_earlier_store, write_store, inspect_store});
}

TEST(updating_a_store) {
    choose(false, true);
    sweep((scenario){place_earlier_store, write_store, inspect_store});
}

TEST(resuming_a_store) {
    choose(true, false);
    sweep((scenario){place_unfinished_store, write_store, inspect_left_images});
}

TEST(libjpeg_allocates_through_the_stand_ins) {
#ifndef WITH_STATIC_JPEG
    print_message("This system has no static libjpeg, so its allocations never fail.\n");
    skip();
#endif
    struct jpeg_error_mgr errors;
    struct jpeg_decompress_struct decoder = {.err = jpeg_std_error(&errors)};
    const long before = resources_held;
    jpeg_create_decompress(&decoder);
    assert_true(resources_held > before);
    jpeg_destroy_decompress(&decoder);
    assert_int_equal(resources_held, before);
}

int run_writing_scenarios(rf_codec codec) {
    const struct CMUnitTest writing[] = {
        cmocka_unit_test(replacing_a_store),
        cmocka_unit_test(updating_a_store),
        cmocka_unit_test(resuming_a_store),
    };
    const struct CMUnitTest linking[] = {cmocka_unit_test(libjpeg_allocates_through_the_stand_ins)};
    specs = codec == RF_CODEC_JPEG ? jpeg_specs : plain_specs;
    return cmocka_run_group_tests(writing, set_up, NULL) +
           (codec == RF_CODEC_JPEG ? cmocka_run_group_tests(linking, NULL, NULL) : 0);
}
