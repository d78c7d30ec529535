/* Several streams, several threads, several CUDA streams, and fork. */
#include "support/reference.h"

#include <dirent.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { STREAM_COUNT = 3, BATCH_RAYS = 4099 };

/* cudaStreamPerThread, which needs no CUDA header: another CUDA stream on each thread. */
#define PER_THREAD_CUDA_STREAM ((void *)2) /* NOLINT(performance-no-int-to-ptr) */

TEST(streams_of_one_store_taken_in_turn) {
    rf_stream *streams[STREAM_COUNT];
    size_t leg = reference.rays.count / STREAM_COUNT;
    for (size_t index = 0; index < STREAM_COUNT; index++) {
        streams[index] = open_stream(&reference.capture, small_options());
        assert_ok(rf_stream_seek(streams[index], index * leg));
    }
    for (size_t done = 0; done + BATCH_RAYS <= leg; done += BATCH_RAYS)
        for (size_t index = 0; index < STREAM_COUNT; index++)
            assert_next_rays(streams[index], BATCH_RAYS, &reference.rays, index * leg + done);
    for (size_t index = 0; index < STREAM_COUNT; index++)
        rf_stream_close(streams[index]);
}

/* A run of rays for a thread to draw. Only the main thread may fail a test. */
typedef struct {
    rf_stream *stream; /* opened by the thread if NULL */
    rf_batch batch;
    size_t count;
    rf_status status;
    pthread_t thread;
} errand;

static void *run_errand(void *argument) {
    errand *job = argument;
    rf_stream_options options = small_options();
    if (!job->stream)
        job->status = rf_stream_open(reference.capture.store, &options, &job->stream);
    for (size_t done = 0; done < job->count && job->status == RF_OK; done += BATCH_RAYS) {
        rf_batch rest = rows_from(&job->batch, done);
        job->status = rf_stream_next(job->stream, BATCH_RAYS, &rest, PER_THREAD_CUDA_STREAM);
    }
    return NULL;
}

/* compute-sanitizer (CUDA 13.0) can deadlock in any program where a thread that used its per-thread
 * CUDA stream ends while another creates or destroys a CUDA stream. So the threads end together. */
static pthread_barrier_t all_closed;

static void *run_errand_and_close(void *argument) {
    errand *job = argument;
    run_errand(job);
    rf_stream_close(job->stream);
    pthread_barrier_wait(&all_closed);
    return NULL;
}

static errand make_errand(rf_stream *stream, size_t batch_count) {
    errand job = {.stream = stream, .batch = RF_INIT(rf_batch), .count = batch_count * BATCH_RAYS};
    assert_ok(rf_batch_alloc(test_device, job.count, RF_FIELDS_ALL, &job.batch));
    return job;
}

static void start_errand(errand *job, void *(*run)(void *)) {
    assert_int_equal(pthread_create(&job->thread, NULL, run, job), 0);
}

static void join_errand(const errand *job) {
    assert_int_equal(pthread_join(job->thread, NULL), 0);
    assert_int_equal(job->status, RF_OK);
}

static void assert_errand_drew(errand *job, size_t first) {
    ray_list drawn = download(test_device, &job->batch, job->count);
    assert_same_rays(&drawn, &reference.rays, first);
    free_rays(&drawn);
    rf_batch_free(test_device, &job->batch);
}

TEST(streams_of_one_store_on_their_own_threads) {
    errand jobs[STREAM_COUNT];
    for (size_t index = 0; index < STREAM_COUNT; index++)
        jobs[index] = make_errand(NULL, 70);
    assert_int_equal(pthread_barrier_init(&all_closed, NULL, STREAM_COUNT), 0);
    for (size_t index = 0; index < STREAM_COUNT; index++)
        start_errand(&jobs[index], run_errand_and_close);
    for (size_t index = 0; index < STREAM_COUNT; index++)
        join_errand(&jobs[index]);
    pthread_barrier_destroy(&all_closed);
    for (size_t index = 0; index < STREAM_COUNT; index++)
        assert_errand_drew(&jobs[index], 0);
}

TEST(one_stream_handed_from_thread_to_thread) {
    errand jobs[6];
    rf_stream *stream = NULL;
    for (size_t index = 0; index < COUNT_OF(jobs); index++) {
        jobs[index] = make_errand(stream, 20);
        start_errand(&jobs[index], run_errand);
        join_errand(&jobs[index]);
        stream = jobs[index].stream;
    }
    rf_stream_close(stream);
    for (size_t index = 0; index < COUNT_OF(jobs); index++)
        assert_errand_drew(&jobs[index], index * jobs[index].count);
}

static size_t count_open_files(void) {
    size_t count = 0;
    DIR *folder = opendir("/proc/self/fd");
    check(folder, "cannot list the open files");
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

TEST(closing_in_the_middle_of_a_prefetch_leaves_no_file_open) {
    size_t before = count_open_files();
    for (size_t round = 0; round < 30; round++) {
        rf_stream *stream = open_stream(&reference.capture, small_options());
        if (round % 3 == 0)
            assert_next_rays(stream, 10, &reference.rays, 0);
        rf_stream_close(stream);
    }
    assert_int_equal(count_open_files(), before);
}

/* Unlike most calls, this one is not restarted when the kernel interrupts it. */
static void assert_sleeps_in_peace(void) {
    struct epoll_event event;
    const int poller = epoll_create1(0);
    assert_int_equal(epoll_wait(poller, &event, 1, 150), 0);
    close(poller);
}

TEST(the_end_of_an_io_uring_does_not_interrupt_the_caller) {
    rf_stream *stream = open_stream(&reference.capture, small_options());
    if (stats_of(stream).io != RF_IO_URING) {
        rf_stream_close(stream);
        print_message("This system refuses io_uring.\n");
        skip();
    }
    assert_sleeps_in_peace();
    assert_ok(rf_stream_seek(stream, 1));
    assert_sleeps_in_peace();
    rf_stream_close(stream);
    assert_sleeps_in_peace();
}

static void use_inherited_stream(void *stream) {
    rf_batch nothing = RF_INIT(rf_batch);
    assert_int_not_equal(rf_stream_next(stream, 1, &nothing, NULL), RF_OK);
    assert_message_has("fork");
    assert_int_not_equal(rf_stream_seek(stream, 0), RF_OK);
    rf_stream_close(stream);
}

TEST(a_stream_fails_in_a_child_and_goes_on_in_the_parent) {
    size_t leg = reference.rays.count / 5;
    rf_stream *stream = open_stream(&reference.capture, small_options());
    for (size_t done = 0; done + leg <= reference.rays.count; done += leg) {
        run_in_child(use_inherited_stream, stream);
        assert_next_rays(stream, leg, &reference.rays, done);
    }
    rf_stream_close(stream);
}

static void open_own_stream(void *unused) {
    (void)unused;
    test_device = RF_DEVICE_CPU; /* CUDA itself does not survive fork */
    rf_stream *stream = open_stream(&reference.capture, small_options());
    assert_next_rays(stream, BATCH_RAYS, &reference.rays, 0);
    rf_stream_close(stream);
}

TEST(a_child_streams_from_an_inherited_store) {
    run_in_child(open_own_stream, NULL);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(streams_of_one_store_taken_in_turn),
        cmocka_unit_test(streams_of_one_store_on_their_own_threads),
        cmocka_unit_test(one_stream_handed_from_thread_to_thread),
        cmocka_unit_test(closing_in_the_middle_of_a_prefetch_leaves_no_file_open),
        cmocka_unit_test(the_end_of_an_io_uring_does_not_interrupt_the_caller),
        cmocka_unit_test(a_stream_fails_in_a_child_and_goes_on_in_the_parent),
        cmocka_unit_test(a_child_streams_from_an_inherited_store),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, make_reference, free_reference);
}
