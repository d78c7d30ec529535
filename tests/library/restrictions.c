/* Under an ordinary user's resource limits, a stream gives the same rays or says what is short.
 * Each limit is set in a child. */
#include "support/reference.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COMPARED = 150000, THREADS = 8, NOBODY = 65534 };

static void set_limit(int resource, rlim_t most) {
    struct rlimit limit;
    assert_int_equal(getrlimit(resource, &limit), 0);
    limit.rlim_cur = most < limit.rlim_max ? most : limit.rlim_max;
    assert_int_equal(setrlimit(resource, &limit), 0);
}

/* Root is exempt from the limits on locked memory and on processes. */
static bool become_ordinary_user(void) {
    return geteuid() != 0 || setuid(NOBODY) == 0;
}

static void require_ordinary_user(void) {
    const pid_t child = fork();
    if (child == 0)
        _exit(!become_ordinary_user());
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (status != 0) {
        print_message("This container has no user but root.\n");
        skip();
    }
}

static rf_status try_open(rf_stream **stream) {
    rf_stream_options options = small_options();
    options.threads = THREADS;
    return rf_stream_open(reference.capture.store, &options, stream);
}

/* The seek starts the threads and their queues anew. */
static void assert_streams(void) {
    rf_stream *stream = NULL;
    assert_ok(try_open(&stream));
    assert_next_rays(stream, COMPARED, &reference.rays, 0);
    assert_ok(rf_stream_seek(stream, 1));
    assert_next_rays(stream, COMPARED, &reference.rays, 1);
    rf_stream_close(stream);
}

/* Where io_uring's queues count against it, the middle one has room for some of them only. */
static void stream_with_little_locked_memory(void *unused) {
    (void)unused;
    static const rlim_t limits[] = {8 * MIB, 32 << 10, 0};
    assert_true(become_ordinary_user());
    for (size_t choice = 0; choice < COUNT_OF(limits); choice++) {
        set_limit(RLIMIT_MEMLOCK, limits[choice]);
        assert_streams();
    }
}

TEST(little_locked_memory) {
    require_ordinary_user();
    run_in_child(stream_with_little_locked_memory, NULL);
}

/* Each io_uring is an open file. */
static void stream_with_few_open_files(void *unused) {
    (void)unused;
    const int first_unused = dup(STDERR_FILENO);
    assert_int_equal(close(first_unused), 0);
    for (int spare = 0; spare < THREADS; spare += 3) {
        set_limit(RLIMIT_NOFILE, first_unused + spare);
        assert_streams();
    }
    rf_store *store = NULL;
    set_limit(RLIMIT_NOFILE, first_unused);
    assert_status(RF_ERROR_IO, rf_store_open(reference.capture.path, &store));
    assert_message_has("open files");
    assert_message_has("ulimit -n");
}

TEST(few_open_files) {
    run_in_child(stream_with_few_open_files, NULL);
}

static void stream_with_no_thread_to_spare(void *unused) {
    (void)unused;
    rf_stream *stream = NULL;
    assert_true(become_ordinary_user());
    set_limit(RLIMIT_NPROC, 1);
    assert_status(RF_ERROR_MEMORY, try_open(&stream));
    assert_message_has("thread");
    assert_message_has("limit on processes");
    set_limit(RLIMIT_NPROC, RLIM_INFINITY);
    assert_streams();
}

TEST(no_thread_to_spare) {
    require_ordinary_user();
    run_in_child(stream_with_no_thread_to_spare, NULL);
}

static rlim_t address_space_in_use(void) {
    char pages[64];
    FILE *file = fopen("/proc/self/statm", "r");
    check(file && fgets(pages, sizeof pages, file), "cannot read the process's size");
    fclose(file);
    return strtoull(pages, NULL, 10) * sysconf(_SC_PAGESIZE);
}

static void stream_in_a_growing_address_space(void *unused) {
    (void)unused;
    ray_list drawn = {.batch = RF_INIT(rf_batch), .count = COMPARED};
    assert_ok(rf_batch_alloc(RF_DEVICE_CPU, COMPARED, RF_FIELDS_ALL, &drawn.batch));
    const rlim_t in_use = address_space_in_use();
    rf_status status = RF_ERROR_MEMORY;
    rlim_t room = 0;
    for (; status == RF_ERROR_MEMORY; room += MIB / 2) {
        rf_stream *stream = NULL;
        set_limit(RLIMIT_AS, in_use + room);
        status = try_open(&stream);
        if (status == RF_OK)
            status = rf_stream_next(stream, COMPARED, &drawn.batch, NULL);
        rf_stream_close(stream);
    }
    assert_ok(status);
    assert_true(room > MIB);
    assert_same_rays(&drawn, &reference.rays, 0);
}

TEST(little_address_space) {
    require_plain_memory();
    run_in_child(stream_in_a_growing_address_space, NULL);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(little_locked_memory),
        cmocka_unit_test(few_open_files),
        cmocka_unit_test(no_thread_to_spare),
        cmocka_unit_test(little_address_space),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, make_reference, free_reference);
}
