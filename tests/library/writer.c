/* The same input gives the same bytes, and a store's name only ever holds a whole store. */
#include "support/capture.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define PATH "store.rays"
#define PARTIAL_PATH PATH ".partial"

static const image_spec old_specs[] = {{.width = 20, .height = 10}};
static const image_spec new_specs[] = {{.width = 300, .height = 200}, {.width = 7, .height = 9}};

static file_contents old_store, new_store;

static file_contents write_store(const image_spec *specs, uint32_t count) {
    test_capture written = make_capture(PATH, specs, count);
    free_capture(&written);
    return read_file(PATH);
}

static int put_old_store_in_place(void **state) {
    (void)state;
    new_store = write_store(new_specs, COUNT_OF(new_specs));
    old_store = write_store(old_specs, COUNT_OF(old_specs));
    return 0;
}

static int remove_stores(void **state) {
    (void)state;
    free(old_store.bytes);
    free(new_store.bytes);
    return remove(PATH);
}

static rf_writer *start_new_store(void) {
    rf_writer *writer = NULL;
    assert_ok(rf_writer_open(PATH, NULL, &writer));
    add_images(writer, new_specs, COUNT_OF(new_specs));
    return writer;
}

static void finish_new_store(rf_writer *writer) {
    assert_file_holds(PATH, old_store);
    assert_ok(rf_writer_finish(writer));
    assert_file_holds(PATH, new_store);
    assert_false(file_exists(PARTIAL_PATH));
    rf_writer_close(writer);
}

TEST(an_unfinished_writer_leaves_no_trace) {
    rf_writer *writer = start_new_store();
    assert_true(file_exists(PARTIAL_PATH));
    rf_writer_close(writer);
    assert_false(file_exists(PARTIAL_PATH));
    assert_file_holds(PATH, old_store);
}

TEST(a_link_leads_to_the_new_store) {
    rf_writer *writer = NULL;
    assert_int_equal(symlink(PATH, "link.rays"), 0);
    assert_ok(rf_writer_open("link.rays", NULL, &writer));
    add_images(writer, new_specs, COUNT_OF(new_specs));
    finish_new_store(writer);

    assert_int_equal(symlink("nowhere.rays", "dangling.rays"), 0);
    assert_status(RF_ERROR_IO, rf_writer_open("dangling.rays", NULL, &writer));
    assert_message_has("link");
}

TEST(the_working_folder_may_change) {
    rf_writer *writer = NULL;
    assert_ok(rf_writer_open("fresh.rays", NULL, &writer));
    add_images(writer, new_specs, COUNT_OF(new_specs));
    assert_int_equal(mkdir("elsewhere", 0700) || chdir("elsewhere"), 0);
    const rf_status status = rf_writer_finish(writer);
    rf_writer_close(writer);
    assert_int_equal(chdir(".."), 0);
    assert_ok(status);
    assert_file_holds("fresh.rays", new_store);
}

TEST(a_second_writer_is_refused_and_does_not_harm_the_first) {
    rf_writer *first = start_new_store(), *second = NULL;
    assert_int_not_equal(rf_writer_open(PATH, NULL, &second), RF_OK);
    assert_message_has(PATH);
    assert_null(second);
    finish_new_store(first);
}

static void die_while_writing(void *unused) {
    (void)unused;
    add_images(start_new_store(), new_specs, COUNT_OF(new_specs));
}

TEST(the_remains_of_a_crash_are_no_store_and_no_obstacle) {
    run_in_child(die_while_writing, NULL);
    rf_store *store = NULL;
    assert_true(file_exists(PARTIAL_PATH));
    assert_int_not_equal(rf_store_open(PARTIAL_PATH, &store), RF_OK);
    finish_new_store(start_new_store());
}

static void write_to_a_full_disk(void *room_bytes) {
    rlim_t room = *(size_t *)room_bytes;
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){room, room}), 0);
    rf_writer *writer = NULL;
    rf_status status = rf_writer_open(PATH, NULL, &writer);
    for (uint32_t index = 0; index < COUNT_OF(new_specs) && status == RF_OK; index++) {
        rendered_image *rendered = render_image(new_specs[index], index);
        status = rf_writer_add(writer, &rendered->image, &rendered->pixels);
        free_rendered_image(rendered);
    }
    assert_status(RF_ERROR_IO, status == RF_OK ? rf_writer_finish(writer) : status);
    assert_int_not_equal(rf_writer_finish(writer), RF_OK);
    rf_writer_close(writer);
}

TEST(a_full_disk_does_not_harm_the_old_store) {
    size_t rooms[] = {new_store.size / 2, new_store.size - 5000, new_store.size - 1};
    for (size_t choice = 0; choice < COUNT_OF(rooms); choice++) {
        run_in_child(write_to_a_full_disk, &rooms[choice]);
        assert_false(file_exists(PARTIAL_PATH));
        assert_file_holds(PATH, old_store);
    }
}

TEST(a_refused_image_leaves_the_writer_as_it_was) {
    rf_writer *writer = start_new_store();
    rendered_image *rendered = render_image(old_specs[0], 2);
    rendered->image.bits = 12;
    assert_status(RF_ERROR_ARGUMENT, rf_writer_add(writer, &rendered->image, &rendered->pixels));
    free_rendered_image(rendered);
    finish_new_store(writer);
}

TEST(a_file_that_is_no_store_is_not_replaced) {
    static const char notes[] = "Three years of field notes.\n";
    write_file("notes.txt", notes, sizeof notes);
    rf_writer *writer = NULL;
    assert_int_not_equal(rf_writer_open("notes.txt", NULL, &writer), RF_OK);
    assert_message_has("notes.txt");
    assert_file_holds("notes.txt", (file_contents){(uint8_t *)notes, sizeof notes});
    assert_false(file_exists("notes.txt.partial"));
    assert_status(RF_ERROR_IO, rf_writer_open("no/such/folder.rays", NULL, &writer));
}

TEST(the_bytes_depend_on_neither_threads_nor_the_order_of_encoding) {
    test_capture mixed = make_mixed_capture("mixed.rays");
    file_contents expected = read_file(mixed.path);
    rf_encoded_image **encoded = allocate(mixed.count, sizeof(rf_encoded_image *));
    for (uint32_t index = mixed.count; index-- > 0;) {
        rendered_image *rendered = render_image(mixed.specs[index], index);
        assert_ok(rf_image_encode(&rendered->image, &rendered->pixels, &encoded[index]));
        free_rendered_image(rendered);
    }
    for (uint32_t threads = 1; threads <= 9; threads *= 3) {
        rf_writer_options options = RF_INIT(rf_writer_options);
        options.threads = threads;
        rf_writer *writer = NULL;
        assert_ok(rf_writer_open("again.rays", &options, &writer));
        for (uint32_t index = 0; index < mixed.count; index++)
            assert_ok(rf_writer_append(writer, encoded[index]));
        assert_ok(rf_writer_finish(writer));
        rf_writer_close(writer);
        assert_file_holds("again.rays", expected);
    }
    for (uint32_t index = 0; index < mixed.count; index++)
        rf_encoded_image_free(encoded[index]);
    free(encoded);
    free(expected.bytes);
    free_capture(&mixed);
}

#define OVER_OLD_STORE(test)                                                                       \
    cmocka_unit_test_setup_teardown(test, put_old_store_in_place, remove_stores)

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        OVER_OLD_STORE(an_unfinished_writer_leaves_no_trace),
        OVER_OLD_STORE(a_link_leads_to_the_new_store),
        OVER_OLD_STORE(the_working_folder_may_change),
        OVER_OLD_STORE(a_second_writer_is_refused_and_does_not_harm_the_first),
        OVER_OLD_STORE(the_remains_of_a_crash_are_no_store_and_no_obstacle),
        OVER_OLD_STORE(a_full_disk_does_not_harm_the_old_store),
        OVER_OLD_STORE(a_refused_image_leaves_the_writer_as_it_was),
        cmocka_unit_test(a_file_that_is_no_store_is_not_replaced),
        cmocka_unit_test(the_bytes_depend_on_neither_threads_nor_the_order_of_encoding),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
