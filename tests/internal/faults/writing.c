/* A writer ends with the bytes of an undisturbed one, or leaves what was there before. */
#include "scenarios.h"

#include <stdio.h>
#include <sys/stat.h>

#define PATH "written.rays"
#define PARTIAL_PATH PATH ".partial"
#define JOURNAL_PATH PARTIAL_PATH ".journal"

/* Each split gets its own pages, which gives rf_writer_finish work for two threads. */
static const image_spec specs[] = {
    {.width = 260, .height = 20, .mask = MASK_PARTIAL},
    {.width = 33, .height = 40, .channels = 4, .bits = 16, .depth = RF_DEPTH_F32},
    {.width = 35, .height = 34, .channels = 1, .split = RF_SPLIT_TEST}};
enum { COUNT = COUNT_OF(specs), EARLIER = COUNT - 1 };

static rendered_image *images[COUNT];
static file_contents whole_store, earlier_store, left_partial, left_journal;
static rf_writer_options options;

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
            STEP(rf_image_encode(&next->image, &next->pixels, &held.encoded));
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

int run_writing_scenarios(void) {
    const struct CMUnitTest writing[] = {
        cmocka_unit_test(replacing_a_store),
        cmocka_unit_test(updating_a_store),
        cmocka_unit_test(resuming_a_store),
    };
    return cmocka_run_group_tests(writing, set_up, NULL);
}
