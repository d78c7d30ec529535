/* Batches on the caller's own CUDA streams, which lag far behind the host. */
#include "support/marching.h"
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

TEST(one_marcher_serves_several_streams_in_turn) {
    enum { STREAMS = 3, RAYS_PER_CALL = 20000, RAYS = STREAMS * RAYS_PER_CALL };
    test_grid grid = open_noisy_grid(lopsided_grid(27, 14, 33, 2), 0.3);
    host_rays rays = random_rays(&grid.options.box, RAYS, 2);
    const rf_march_options options = steps_of(0.05F);
    sample_list expected = march(&grid, &rays, options), found = {0};
    rf_marcher *marcher = open_marcher(test_device, RAYS_PER_CALL);
    rf_rays rest = upload_rays(test_device, &rays);
    cudaStream_t streams[STREAMS];
    rf_samples samples[STREAMS];
    rf_march_result results[STREAMS];
    for (int i = 0; i < STREAMS; i++) {
        assert_int_equal(cudaStreamCreateWithFlags(&streams[i], cudaStreamNonBlocking), 0);
        samples[i] = guarded_samples(test_device, expected.sample_count, RAYS);
        results[i] = RF_INIT(rf_march_result);
    }
    for (int i = 0; i < STREAMS; i++, rest.first += RAYS_PER_CALL)
        assert_ok(
            rf_march(marcher, grid.handle, &rest, &options, &samples[i], &results[i], streams[i]));
    for (int i = 0; i < STREAMS; i++) {
        assert_int_equal(cudaStreamSynchronize(streams[i]), 0);
        assert_int_equal(cudaStreamDestroy(streams[i]), 0);
        collect_samples(&found, test_device, &samples[i], found.ray_count, &results[i]);
        release_samples(test_device, &samples[i], RAYS);
    }
    assert_int_equal(found.ray_count, RAYS);
    assert_same_samples(&found, &expected, 0);
    free_samples(&found), free_samples(&expected);
    release_rays(test_device, &rest);
    free_host_rays(&rays);
    rf_marcher_close(marcher);
    rf_grid_close(grid.handle);
}

TEST(a_gpu_that_does_not_exist_leaves_no_error_in_the_runtime) {
    int devices;
    assert_int_equal(cudaGetDeviceCount(&devices), 0);
    rf_stream_options options = small_options();
    options.device = RF_DEVICE_CUDA_AT(devices);
    rf_stream *stream;
    assert_status(RF_ERROR_DEVICE, rf_stream_open(reference.capture.store, &options, &stream));
    assert_int_equal(cudaGetLastError(), 0);
}

int main(int argc, char **argv) {
    begin_suite(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lagging_stream_reads_its_records_before_they_are_overwritten),
        cmocka_unit_test(one_marcher_serves_several_streams_in_turn),
        cmocka_unit_test(a_gpu_that_does_not_exist_leaves_no_error_in_the_runtime),
    };
    return cmocka_run_group_tests(tests, make_reference, free_reference);
}
