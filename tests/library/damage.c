/* A stream over a damaged store gives true rays or an error: never a wrong pixel, never a hang. */
#include "support/reference.h"

#include <stdio.h>
#include <unistd.h>

enum { BATCH_RAYS = 10007 };

static test_capture open_copy_of_reference(const char *path) {
    file_contents sound = read_file(reference.capture.path);
    write_file(path, sound.bytes, sound.size);
    free(sound.bytes);
    test_capture copy = reference.capture;
    copy.path = path;
    assert_ok(rf_store_open(path, &copy.store));
    return copy;
}

static uint64_t file_bytes(const test_capture *capture) {
    rf_store_info info = RF_INIT(rf_store_info);
    assert_ok(rf_store_get_info(capture->store, &info));
    return info.file_bytes;
}

/* Returns the first failure. All rays before it must be the expected ones. */
static rf_status follow(rf_stream *stream, const ray_list *expected) {
    for (size_t done = stats_of(stream).position; done < expected->count; done += BATCH_RAYS) {
        size_t left = expected->count - done;
        ray_list drawn;
        rf_status status = try_draw(stream, left < BATCH_RAYS ? left : BATCH_RAYS, &drawn);
        if (status != RF_OK) {
            assert_status(RF_ERROR_DAMAGED, status);
            assert_message_has(".rays");
            assert_int_equal(stats_of(stream).position, done);
            return status;
        }
        assert_same_rays(&drawn, expected, done);
        free_rays(&drawn);
    }
    return RF_OK;
}

/* The damage may come to light when the stream opens, or at any batch. */
static rf_status open_and_follow(const test_capture *capture, rf_stream_options options,
                                 const ray_list *expected) {
    rf_stream *stream = NULL;
    rf_status status = rf_stream_open(capture->store, &options, &stream);
    if (status == RF_OK)
        status = follow(stream, expected);
    else
        assert_status(RF_ERROR_DAMAGED, status);
    rf_stream_close(stream);
    return status;
}

TEST(a_flipped_bit_in_a_resident_store) {
    enum { FLIPS = 150 };
    image_spec spec = {70, 50, 4, 16, RF_DEPTH_U16, .mask = MASK_PARTIAL};
    test_capture small = make_uniform_capture("small.rays", spec, 3);
    ray_list expected = first_rays(&small, small_options(), (size_t)small.count * 70 * 50);
    uint32_t noticed = 0;
    for (uint64_t flip = 0; flip < FLIPS; flip++) {
        uint64_t offset = file_bytes(&small) * flip / FLIPS;
        rf_stream_options options = small_options();
        options.io = flip % 2 ? RF_IO_PREAD : RF_IO_AUTO;
        options.buffered = 1;
        flip_bit(small.path, offset, flip % 8);
        noticed += open_and_follow(&small, options, &expected) != RF_OK;
        flip_bit(small.path, offset, flip % 8);
    }
    /* A stream has no use for the rest: padding, tables read at open, and second copies. */
    assert_in_range(noticed, FLIPS / 2, FLIPS);
    free_rays(&expected);
    free_capture(&small);
}

TEST(a_flipped_bit_in_a_streamed_store) {
    enum { FLIPS = 6 };
    test_capture copy = open_copy_of_reference("flipped.rays");
    uint32_t noticed = 0;
    for (uint64_t flip = 0; flip < FLIPS; flip++) {
        uint64_t offset = scramble(flip) % file_bytes(&copy);
        flip_bit(copy.path, offset, flip);
        noticed += open_and_follow(&copy, small_options(), &reference.rays) != RF_OK;
        flip_bit(copy.path, offset, flip);
    }
    assert_in_range(noticed, FLIPS / 2, FLIPS);
    rf_store_close(copy.store);
}

TEST(a_store_truncated_while_open) {
    static const double kept_fractions[] = {0.6, 0.013, 0};
    test_capture copy = open_copy_of_reference("truncated.rays");
    rf_stream_options options = small_options();
    for (size_t cut = 0; cut < COUNT_OF(kept_fractions); cut++) {
        off_t kept = (off_t)(kept_fractions[cut] * (double)file_bytes(&copy));
        assert_int_equal(truncate(copy.path, kept), 0);
        for (uint32_t method = 0; method < 4; method++) {
            options.io = method / 2 ? RF_IO_PREAD : RF_IO_AUTO;
            options.buffered = method % 2;
            assert_int_equal(open_and_follow(&copy, options, &reference.rays), RF_ERROR_DAMAGED);
        }
    }
    rf_store_close(copy.store);
}

static void write_one_pixel_images(const char *path, uint8_t first_shade) {
    rf_writer *writer = NULL;
    assert_ok(rf_writer_open(path, NULL, &writer));
    for (uint32_t index = 0; index < 5; index++) {
        rendered_image *dot = render_image((image_spec){.width = 1, .height = 1}, index);
        memset(dot->pixels.color, (int)(first_shade + index), 3);
        assert_ok(rf_writer_add(writer, &dot->image, &dot->pixels));
        free_rendered_image(dot);
    }
    assert_ok(rf_writer_finish(writer));
    rf_writer_close(writer);
}

/* As cp does. The images are so small that each chunk lands just where its counterpart was. */
TEST(a_store_overwritten_in_place_by_one_of_the_same_layout) {
    write_one_pixel_images("overwritten.rays", 10);
    write_one_pixel_images("newer.rays", 20);
    test_capture older = {.path = "overwritten.rays"};
    assert_ok(rf_store_open(older.path, &older.store));
    const ray_list no_ray_may_come = {.count = 1};
    file_contents newer = read_file("newer.rays");
    write_file(older.path, newer.bytes, newer.size);

    assert_int_equal(open_and_follow(&older, small_options(), &no_ray_may_come), RF_ERROR_DAMAGED);
    for (uint32_t index = 0; index < 5; index++) {
        assert_status(RF_ERROR_DAMAGED, rf_store_verify_image(older.store, index));
        assert_message_has("checksum");
    }
    free(newer.bytes);
    rf_store_close(older.store);
}

TEST(a_failed_stream_can_be_saved_and_goes_on_once_the_store_is_mended) {
    test_capture copy = open_copy_of_reference("mended.rays");
    rf_stream *stream = open_stream(&copy, small_options());
    assert_next_rays(stream, BATCH_RAYS, &reference.rays, 0);
    assert_int_equal(truncate(copy.path, 0), 0);
    assert_int_equal(follow(stream, &reference.rays), RF_ERROR_DAMAGED);
    rf_checkpoint checkpoint;
    assert_ok(rf_stream_save(stream, &checkpoint));
    uint64_t position = stats_of(stream).position;

    file_contents sound = read_file(reference.capture.path);
    write_file(copy.path, sound.bytes, sound.size);
    ray_list none;
    assert_status(RF_ERROR_DAMAGED, try_draw(stream, 1, &none));
    assert_ok(rf_stream_restore(stream, &checkpoint, 0));
    assert_int_equal(stats_of(stream).position, position);
    assert_ok(follow(stream, &reference.rays));

    free(sound.bytes);
    rf_stream_close(stream);
    rf_store_close(copy.store);
}

TEST(replacing_or_deleting_the_file_does_not_disturb_a_handle) {
    test_capture copy = open_copy_of_reference("replaced.rays");
    test_capture other = make_uniform_capture(copy.path, (image_spec){.width = 4, .height = 4}, 1);
    rf_stream *stream = open_stream(&copy, small_options());
    assert_int_equal(remove(copy.path), 0);
    rf_store_close(copy.store);
    assert_ok(follow(stream, &reference.rays));
    rf_stream_close(stream);
    free_capture(&other);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flipped_bit_in_a_resident_store),
        cmocka_unit_test(a_flipped_bit_in_a_streamed_store),
        cmocka_unit_test(a_store_truncated_while_open),
        cmocka_unit_test(a_store_overwritten_in_place_by_one_of_the_same_layout),
        cmocka_unit_test(a_failed_stream_can_be_saved_and_goes_on_once_the_store_is_mended),
        cmocka_unit_test(replacing_or_deleting_the_file_does_not_disturb_a_handle),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, make_reference, free_reference);
}
