/* Calls during the capture of a CUDA graph. It runs on a GPU, and on the stand-in for one. */
#include "support/workout.h"

#include <cuda_runtime_api.h>
#include <pthread.h>

static int faults; /* counted, so that one run names them all */

static cudaStream_t new_stream(unsigned flags) {
    cudaStream_t stream;
    assert_int_equal(cudaStreamCreateWithFlags(&stream, flags), cudaSuccess);
    return stream;
}

typedef struct {
    const workout_step *step;
    workout *workout;
    rf_status expected;
} call;

static void *make_call(void *argument) {
    const call *asked = argument;
    const char *name = asked->step->function;
    const rf_status status = asked->step->run(asked->workout);
    const bool is_named = strncmp(rf_last_error(), name, strlen(name)) == 0;
    if (status != asked->expected || (status != RF_OK && !is_named)) {
        print_error("%s gave status %d: %s\n", name, status, rf_last_error());
        faults++;
    }
    return NULL;
}

static void call_during_capture(cudaStream_t captured, call asked, bool on_another_thread) {
    assert_int_equal(cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal), cudaSuccess);
    pthread_t thread;
    if (on_another_thread)
        assert_true(!pthread_create(&thread, NULL, make_call, &asked) &&
                    !pthread_join(thread, NULL));
    else
        make_call(&asked);

    cudaGraph_t graph;
    size_t nodes = 0;
    const cudaError_t error = cudaStreamEndCapture(captured, &graph);
    if (error == cudaSuccess) {
        assert_int_equal(cudaGraphGetNodes(graph, NULL, &nodes), cudaSuccess);
        assert_int_equal(cudaGraphDestroy(graph), cudaSuccess);
    }
    if (error != cudaSuccess || nodes) {
        print_error("%s left the capture with %zu nodes and %s\n", asked.step->function, nodes,
                    cudaGetErrorString(cudaGetLastError()));
        faults++;
    }
}

static workout begin_workout(cudaStream_t stream) {
    faults = 0;
    return (workout){.device = test_device, .cuda_stream = stream};
}

static void end_workout(const workout *w) {
    assert_int_equal(faults, 0);
    assert_int_equal(w->digest, workout_digest);
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
    assert_int_equal(cudaThreadExchangeStreamCaptureMode(&mode), cudaSuccess);
    assert_int_equal(mode, cudaStreamCaptureModeGlobal);
}

/* Makes each call during a capture, and again afterwards if it is to be refused. */
static void run_in_capture(unsigned flags, bool on_default_stream) {
    cudaStream_t captured = new_stream(flags);
    workout w = begin_workout(on_default_stream ? NULL : captured);
    for (size_t i = 0; i < workout_step_count; i++) {
        const workout_step *step = &workout_steps[i];
        const bool refused = step->stream == TAKES_STREAM ||
                             (step->stream == USES_DEFAULT_STREAM && flags == cudaStreamDefault);
        call_during_capture(captured, (call){step, &w, refused ? RF_ERROR_GRAPH_CAPTURE : RF_OK},
                            false);
        if (refused)
            assert_ok(step->run(&w));
    }
    assert_int_equal(cudaStreamDestroy(captured), cudaSuccess);
    end_workout(&w);
}

TEST(a_call_on_the_captured_stream_is_refused_by_name_and_changes_nothing) {
    run_in_capture(cudaStreamNonBlocking, false);
}

TEST(the_default_stream_is_refused_while_a_blocking_one_is_captured) {
    run_in_capture(cudaStreamDefault, true);
}

static void run_beside_capture(bool on_another_thread) {
    cudaStream_t captured = new_stream(cudaStreamNonBlocking);
    workout w = begin_workout(NULL);
    for (size_t i = 0; i < workout_step_count; i++)
        call_during_capture(captured, (call){&workout_steps[i], &w, RF_OK}, on_another_thread);
    assert_int_equal(cudaStreamDestroy(captured), cudaSuccess);
    end_workout(&w);
}

TEST(every_call_works_beside_a_capture_on_its_own_thread) {
    run_beside_capture(false);
}

TEST(every_call_works_beside_a_capture_on_another_thread) {
    run_beside_capture(true);
}

static rf_status fill_a_ring(workout *w) {
    rf_stream_options options = RF_INIT(rf_stream_options);
    options.device = w->device;
    uint64_t ready = 0;
    rf_status status = rf_stream_open(workout_capture.store, &options, &w->rays);
    if (status == RF_OK)
        status = rf_stream_wait(w->rays, 1, 60, &ready);
    assert_true(ready > 0);
    return status;
}

TEST(the_workers_leave_a_capture_intact) {
    cudaStream_t captured = new_stream(cudaStreamNonBlocking);
    workout w = begin_workout(NULL);
    const workout_step step = {"a worker", fill_a_ring, NO_STREAM};
    call_during_capture(captured, (call){&step, &w, RF_OK}, false);
    rf_stream_close(w.rays);
    assert_int_equal(cudaStreamDestroy(captured), cudaSuccess);
    assert_int_equal(faults, 0);
}

int main(int argc, char **argv) {
    begin_suite(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_on_the_captured_stream_is_refused_by_name_and_changes_nothing),
        cmocka_unit_test(the_default_stream_is_refused_while_a_blocking_one_is_captured),
        cmocka_unit_test(every_call_works_beside_a_capture_on_its_own_thread),
        cmocka_unit_test(every_call_works_beside_a_capture_on_another_thread),
        cmocka_unit_test(the_workers_leave_a_capture_intact),
    };
    return cmocka_run_group_tests(tests, prepare_workouts, end_workouts);
}
