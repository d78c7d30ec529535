/* Limits on reading slow a stream down, and change nothing else. No check here fails on a slow or a
 * busy machine. */
#include "support/reference.h"

#include <time.h>

/* A stream may be ahead of its limits by one worker's job, and by a moment that it made up for. */
enum { JOB_READS = 32, JOB_BYTES = 384 << 10, COMPARED = 150000 };
#define MOMENT 0.01

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static rf_stream *open_limited(uint32_t reads_per_second, uint64_t bytes_per_second) {
    rf_stream_options options = small_options();
    options.max_reads_per_second = reads_per_second;
    options.max_read_bytes_per_second = bytes_per_second;
    return open_stream(&reference.capture, options);
}

static rf_stream_stats stream_within(uint32_t reads_per_second, uint64_t bytes_per_second) {
    const double started = seconds();
    rf_stream *stream = open_limited(reads_per_second, bytes_per_second);
    assert_next_rays(stream, COMPARED, &reference.rays, 0);
    const rf_stream_stats stats = stats_of(stream);
    const double elapsed = seconds() - started + MOMENT;
    rf_stream_close(stream);
    if (reads_per_second)
        assert_in_range(stats.read_count, 1, JOB_READS + elapsed * reads_per_second);
    if (bytes_per_second)
        assert_in_range(stats.read_bytes, 1, JOB_BYTES + elapsed * (double)bytes_per_second);
    return stats;
}

TEST(the_same_rays_come_within_either_limit_or_both) {
    const rf_stream_stats unlimited = stream_within(0, 0);
    const uint32_t reads = 2 * (uint32_t)unlimited.read_count;
    stream_within(reads, 0);
    stream_within(0, 2 * unlimited.read_bytes);
    stream_within(reads, 100 * unlimited.read_bytes);
}

/* The second job is due after hours, so a call that waited for it would never return. */
TEST(waiting_seeking_and_closing_do_not_wait_for_the_next_read) {
    rf_stream *stream = open_limited(0, 1);
    uint64_t ready;
    do
        assert_ok(rf_stream_wait(stream, 1, 0.02, &ready));
    while (stats_of(stream).read_count == 0);
    const uint64_t first_job = stats_of(stream).read_count;
    assert_in_range(first_job, 1, JOB_READS);

    assert_ok(rf_stream_seek(stream, COMPARED));
    assert_ok(rf_stream_wait(stream, 1, 0.02, &ready));
    assert_int_equal(ready, 0);
    assert_int_equal(stats_of(stream).read_count, first_job);
    rf_stream_close(stream);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_same_rays_come_within_either_limit_or_both),
        cmocka_unit_test(waiting_seeking_and_closing_do_not_wait_for_the_next_read),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, make_reference, free_reference);
}
