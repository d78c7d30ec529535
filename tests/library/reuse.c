/* A writer takes over the images of an unfinished or an older store, and gives the bytes of a fresh
 * one. */
#include "support/capture.h"

#include <stdio.h>

#define PATH "store.rays"
#define PARTIAL_PATH PATH ".partial"
#define JOURNAL_PATH PARTIAL_PATH ".journal"

static const image_spec before[] = {
    {.width = 300, .height = 270, .mask = MASK_PARTIAL},
    {.width = 1, .height = 1, .channels = 1},
    {.width = 70, .height = 33, .channels = 4, .bits = 16, .depth = RF_DEPTH_F32},
    {.width = 257, .height = 9},
    {.width = 270, .height = 40, .channels = 4, .depth = RF_DEPTH_U16, .jpeg = {.kind = JPEG_420}}};
enum { COUNT = COUNT_OF(before) };

static rf_writer *open_writer(const char *path, bool resume, bool update) {
    rf_writer_options options = RF_INIT(rf_writer_options);
    options.resume = resume;
    options.update = update;
    rf_writer *writer = NULL;
    assert_ok(rf_writer_open(path, &options, &writer));
    return writer;
}

/* Returns how many were reused. An image's pixels follow from its index, so that is its tag. */
static uint32_t add(rf_writer *writer, const image_spec *specs, uint32_t count) {
    uint32_t reused = 0;
    for (uint32_t index = 0; index < count; index++) {
        rendered_image *rendered = render_image(specs[index], index);
        rendered->image.source_tag = index + 1;
        rf_encoded_image *encoded;
        assert_ok(rf_writer_reuse(writer, &rendered->image, rendered->pixels.mask, &encoded));
        reused += encoded != NULL;
        if (!encoded)
            encoded = encode_rendered_image(rendered);
        assert_ok(rf_writer_append(writer, encoded));
        rf_encoded_image_free(encoded);
        free_rendered_image(rendered);
    }
    return reused;
}

static uint32_t add_and_finish(rf_writer *writer, const image_spec *specs) {
    const uint32_t reused = add(writer, specs, COUNT);
    assert_ok(rf_writer_finish(writer));
    rf_writer_close(writer);
    return reused;
}

/* Returns how many images were reused on the way to the bytes of a fresh store. */
static uint32_t write_like_fresh(const image_spec *specs, bool resume, bool update) {
    const uint32_t reused = add_and_finish(open_writer(PATH, resume, update), specs);
    assert_int_equal(add_and_finish(open_writer("fresh.rays", false, false), specs), 0);
    const file_contents fresh = read_file("fresh.rays");
    assert_file_holds(PATH, fresh);
    free(fresh.bytes);
    assert_false(file_exists(PARTIAL_PATH) || (resume && file_exists(JOURNAL_PATH)));
    return reused;
}

static void stop_after(uint32_t count) {
    rf_writer *writer = open_writer(PATH, true, false);
    add(writer, before, count);
    rf_writer_close(writer);
}

TEST(an_update_takes_every_image_whatever_became_of_its_mask_camera_and_split) {
    remove(PATH);
    assert_int_equal(write_like_fresh(before, false, true), 0);
    rf_camera fisheye = plain_camera(7, 257, 9);
    fisheye.lens = RF_LENS_FISHEYE;
    fisheye.fx = fisheye.fy = 30; /* its ends have no rays */
    image_spec after[COUNT];
    memcpy(after, before, sizeof after);
    after[0].mask = MASK_NONE;
    after[1].split = RF_SPLIT_TEST;
    after[2].mask = MASK_PARTIAL;
    after[3].camera = &fisheye;
    after[4].mask = MASK_PARTIAL;
    assert_int_equal(write_like_fresh(after, false, true), COUNT);
    assert_int_equal(write_like_fresh(before, false, false), 0);
}

TEST(the_same_tag_is_not_enough_for_another_size_or_kind_of_pixel) {
    write_like_fresh(before, false, false);
    image_spec after[COUNT];
    memcpy(after, before, sizeof after);
    after[0].height++;
    after[2].depth = RF_DEPTH_NONE;
    assert_int_equal(write_like_fresh(after, false, true), COUNT - 2);
}

TEST(untagged_images_are_never_taken) {
    test_capture untagged = make_capture(PATH, before, COUNT);
    rf_writer *writer = open_writer(PATH, false, true);
    rendered_image *rendered = render_image(before[1], 1);
    rf_encoded_image *encoded;
    assert_ok(rf_writer_reuse(writer, &rendered->image, NULL, &encoded));
    assert_null(encoded);
    free_rendered_image(rendered);
    rf_writer_close(writer);
    free_capture(&untagged);
}

TEST(an_update_mends_a_damaged_store) {
    write_like_fresh(before, false, false);
    flip_bit(PATH, 20000, 3);
    assert_int_equal(write_like_fresh(before, false, true), COUNT - 1);
    flip_bit(PATH, 20, 0);
    assert_int_equal(write_like_fresh(before, false, true), 0);
}

TEST(a_writer_goes_on_from_the_farthest_that_any_has_come) {
    for (uint32_t count = 0; count <= COUNT; count++) {
        stop_after(count);
        assert_int_equal(file_exists(PARTIAL_PATH), count > 0);
        assert_int_equal(file_exists(JOURNAL_PATH), count > 0);
        stop_after(count / 2);
        assert_int_equal(write_like_fresh(before, true, false), count);
    }
}

TEST(a_refused_second_writer_leaves_the_journal_alone) {
    rf_writer *first = open_writer(PATH, true, false), *second;
    add(first, before, 2);
    const rf_writer_options resuming = {.size = sizeof resuming, .resume = 1};
    assert_status(RF_ERROR_IO, rf_writer_open(PATH, &resuming, &second));
    rf_writer_close(first);
    assert_int_equal(write_like_fresh(before, true, false), 2);
}

/* As after a power cut, when either file may lack any of its writes. */
TEST(whatever_is_left_of_the_two_files_the_store_comes_out_the_same) {
    uint32_t reused = 0;
    for (uint64_t round = 0; round < 40; round++) {
        stop_after(COUNT);
        const char *victim = round % 2 ? JOURNAL_PATH : PARTIAL_PATH;
        const file_contents whole = read_file(victim);
        const size_t place = scramble(round) % whole.size;
        if (round % 4 < 2)
            write_file(victim, whole.bytes, place);
        else
            flip_bit(victim, place, round % 8);
        free(whole.bytes);
        reused += write_like_fresh(before, true, false);
    }
    assert_in_range(reused, 40, 40 * (COUNT - 1) + 2);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_update_takes_every_image_whatever_became_of_its_mask_camera_and_split),
        cmocka_unit_test(the_same_tag_is_not_enough_for_another_size_or_kind_of_pixel),
        cmocka_unit_test(untagged_images_are_never_taken),
        cmocka_unit_test(an_update_mends_a_damaged_store),
        cmocka_unit_test(a_writer_goes_on_from_the_farthest_that_any_has_come),
        cmocka_unit_test(a_refused_second_writer_leaves_the_journal_alone),
        cmocka_unit_test(whatever_is_left_of_the_two_files_the_store_comes_out_the_same),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
