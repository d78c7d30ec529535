/* Batches on the caller's own CUDA streams, which lag far behind the host. */
#include "support/reference.h"

#include <cuda_runtime_api.h>
#include <unistd.h>

static void dawdle(void *unused) {
    (void)unused;
    usleep(30000);
}

TEST(a_lagging_stream_reads_its_records_before_they_are_overwritten) {
    enum { STREAMS = 3, BATCH = 40000 };
    cudaStream_t streams[STREAMS];
    for (int i = 0; i < STREAMS; i++)
        assert_int_equal(cudaStreamCreateWithFlags(&streams[i], cudaStreamNonBlocking), 0);
    const size_t count = reference.rays.count / BATCH * BATCH;
    rf_batch all = RF_INIT(rf_batch);
    assert_ok(rf_batch_alloc(test_device, count, RF_FIELDS_ALL, &all));

    rf_stream *stream = open_stream(&reference.capture, small_options());
    for (size_t call = 0; call < count / BATCH; call++) {
        const rf_batch rows = rows_from(&all, call * BATCH);
        if (call % STREAMS == 0)
            assert_int_equal(cudaLaunchHostFunc(streams[0], dawdle, NULL), 0);
        assert_ok(rf_stream_next(stream, BATCH, &rows, streams[call % STREAMS]));
    }
    for (int i = 0; i < STREAMS; i++)
        assert_int_equal(cudaStreamDestroy(streams[i]), 0);
    rf_stream_close(stream);

    ray_list rays = download(test_device, &all, count);
    assert_same_rays(&rays, &reference.rays, 0);
    free_rays(&rays);
    rf_batch_free(test_device, &all);
}

TEST(the_current_device_stays_as_it_was) {
    int devices, current;
    assert_int_equal(cudaGetDeviceCount(&devices), 0);
    assert_int_equal(cudaSetDevice(0), 0);
    rf_stream_options options = small_options();
    options.device = RF_DEVICE_CUDA_AT(devices - 1);
    rf_stream *stream = open_stream(&reference.capture, options);
    assert_next_rays(stream, 1000, &reference.rays, 0);
    rf_stream_close(stream);
    options.device = RF_DEVICE_CUDA_AT(devices);
    assert_status(RF_ERROR_DEVICE, rf_stream_open(reference.capture.store, &options, &stream));
    assert_int_equal(cudaGetDevice(&current), 0);
    assert_int_equal(current, 0);
    assert_int_equal(cudaGetLastError(), 0);
}

int main(int argc, char **argv) {
    begin_suite(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lagging_stream_reads_its_records_before_they_are_overwritten),
        cmocka_unit_test(the_current_device_stays_as_it_was),
    };
    return cmocka_run_group_tests(tests, make_reference, free_reference);
}
