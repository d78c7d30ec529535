/* Opening and verifying a store notices any change to it. */
#include "support/capture.h"

#include <sys/stat.h>
#include <unistd.h>

#define PATH "small.rays"

enum { HEADER_BYTES = 40 };

static const image_spec specs[] = {
    {.width = 17, .height = 13, .channels = 4, .depth = RF_DEPTH_U16, .mask = MASK_PARTIAL},
    {.width = 259, .height = 2, .channels = 1, .bits = 16, .split = RF_SPLIT_TEST},
    {.width = 19, .height = 9, .channels = 4, .mask = MASK_PARTIAL, .jpeg = {.kind = JPEG_420}},
};

/* A store with every kind of section. Returns its size. */
static off_t write_small_store(void) {
    static const double position[] = {1, 2, 3};
    static const uint8_t color[] = {4, 5, 6};
    static const uint64_t track_start[] = {0, 2};
    static const uint32_t track_image[] = {0, 1};
    rf_points points = {sizeof points, 1, position, color, track_start, track_image};
    rf_scene scene = {sizeof scene, .has_background = 1, .source = "test"};
    rf_writer *writer = NULL;
    unlink(PATH);
    assert_ok(rf_writer_open(PATH, NULL, &writer));
    add_images(writer, specs, COUNT_OF(specs));
    assert_ok(rf_writer_set_points(writer, &points));
    assert_ok(rf_writer_set_scene(writer, &scene));
    assert_ok(rf_writer_finish(writer));
    rf_writer_close(writer);
    struct stat file;
    assert_int_equal(stat(PATH, &file), 0);
    return file.st_size;
}

static rf_status verify(void) {
    rf_store *store = NULL;
    rf_status status = rf_store_open(PATH, &store);
    for (uint32_t index = 0; index < COUNT_OF(specs) && status == RF_OK; index++)
        status = rf_store_verify_image(store, index);
    if (status == RF_OK)
        status = rf_store_verify_shared(store);
    rf_store_close(store);
    return status;
}

TEST(a_flip_in_any_byte) {
    off_t size = write_small_store();
    for (off_t offset = 0; offset < size; offset++) {
        unsigned bit = scramble(offset) % 8;
        flip_bit(PATH, offset, bit);
        rf_status status = verify();
        /* The magic and the version come before any checksum can be trusted. */
        bool looks_foreign = status == RF_ERROR_NOT_A_STORE || status == RF_ERROR_UNSUPPORTED;
        check(status == RF_ERROR_DAMAGED || (offset < 16 && looks_foreign),
              "a flip in byte %jd of %jd gave status %d", (intmax_t)offset, (intmax_t)size, status);
        assert_message_has(PATH);
        flip_bit(PATH, offset, bit);
    }
    assert_ok(verify());
}

TEST(a_cut_at_any_length) {
    for (off_t length = write_small_store() - 1; length >= 0; length--) {
        rf_store *store = NULL;
        assert_int_equal(truncate(PATH, length), 0);
        rf_status status = rf_store_open(PATH, &store);
        check(status == RF_ERROR_DAMAGED || (length < 16 && status == RF_ERROR_NOT_A_STORE),
              "a cut at %jd gave status %d", (intmax_t)length, status);
        assert_null(store);
    }
}

TEST(bytes_added_at_the_end) {
    assert_int_equal(truncate(PATH, write_small_store() + 1), 0);
    assert_status(RF_ERROR_DAMAGED, verify());
}

/* Whether the image is damaged. Then the message names it, and its pixels cannot be had. */
static bool is_blamed(const rf_store *store, uint32_t index, const rf_image *image) {
    static uint8_t color[4096];
    const rf_status read = rf_store_read_pixels(
        store, index, NULL, &(rf_pixels){.size = sizeof(rf_pixels), .color = color});
    assert_status(read, rf_store_verify_image(store, index));
    if (read != RF_OK) {
        assert_int_equal(read, RF_ERROR_DAMAGED);
        assert_message_has(image->name);
    }
    return read != RF_OK;
}

TEST(each_byte_of_an_image_is_blamed_on_it_and_on_no_other) {
    const off_t size = write_small_store();
    rf_store *store = NULL;
    assert_ok(rf_store_open(PATH, &store));
    off_t image_start = HEADER_BYTES;
    for (uint32_t index = 0; index < COUNT_OF(specs); index++) {
        rf_image image = RF_INIT(rf_image);
        assert_ok(rf_store_get_image(store, index, &image));
        const off_t image_end = image_start + (off_t)image.stored_bytes;
        for (off_t offset = 0; offset < size; offset++) {
            flip_bit(PATH, offset, offset % 8);
            check(is_blamed(store, index, &image) == (offset >= image_start && offset < image_end),
                  "image %u is misjudged after a flip in byte %jd", index, (intmax_t)offset);
            flip_bit(PATH, offset, offset % 8);
        }
        image_start = image_end;
    }
    rf_store_close(store);
}

TEST(files_that_are_no_store) {
    static const char photograph[10000] = "\x89PNG\r\n\x1a\n";
    rf_store *store = NULL;
    write_file("photograph.png", photograph, sizeof photograph);
    assert_status(RF_ERROR_NOT_A_STORE, rf_store_open("photograph.png", &store));
    assert_message_has("photograph.png");
    assert_status(RF_ERROR_IO, rf_store_open("missing.rays", &store));
    assert_message_has("missing.rays");

    /* Opening a pipe in the usual way would wait for a writer for ever. */
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_status(RF_ERROR_NOT_A_STORE, rf_store_open("pipe", &store));
    assert_status(RF_ERROR_NOT_A_STORE, rf_store_open(".", &store));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flip_in_any_byte),
        cmocka_unit_test(a_cut_at_any_length),
        cmocka_unit_test(bytes_added_at_the_end),
        cmocka_unit_test(each_byte_of_an_image_is_blamed_on_it_and_on_no_other),
        cmocka_unit_test(files_that_are_no_store),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
