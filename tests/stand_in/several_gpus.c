/* No call touches a GPU that was not asked for, on any thread. */
#include "support/workout.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stand_in.h"

enum { ASKED = 2, OTHER = 1, NONE = -1 };

static void assert_touched_only(int asked) {
    for (int gpu = 0; gpu < STAND_IN_GPUS; gpu++)
        check(gpu == asked || !stand_in_first_touch(gpu), "%s touched GPU %d",
              stand_in_first_touch(gpu), gpu);
    check(!stand_in_first_mix_up(), "%s mixed two GPUs", stand_in_first_mix_up());
    assert_int_equal(stand_in_resources(), 0);
}

/* A thread that has chosen a GPU, or NONE, and makes one step or the whole workout. */
typedef struct {
    int chosen;
    workout *workout;
    const workout_step *step;
    long failing_call;
    rf_status status;
    int context_after;
} caller;

static void *act(void *argument) {
    caller *c = argument;
    if (c->chosen != NONE)
        (void)cudaSetDevice(c->chosen);
    if (!c->step) {
        stand_in_reset(&(stand_in_machine){0});
        stand_in_fail_call(c->failing_call);
    }
    c->status = c->step ? c->step->run(c->workout) : run_workout(c->workout);
    c->context_after = stand_in_context();
    return NULL;
}

static rf_status on_new_thread(caller c) {
    pthread_t thread;
    assert_true(!pthread_create(&thread, NULL, act, &c) && !pthread_join(thread, NULL));
    assert_int_equal(c.context_after, c.chosen);
    return c.status;
}

static void assert_workout_stays_on(rf_device device, int chosen, int touched) {
    workout w = {.device = device};
    assert_int_equal(on_new_thread((caller){.chosen = chosen, .workout = &w}), RF_OK);
    assert_int_equal(w.digest, workout_digest);
    assert_true(touched == NONE || stand_in_first_touch(touched));
    assert_touched_only(touched);
}

TEST(a_rank_that_has_chosen_its_gpu_stays_on_it) {
    assert_workout_stays_on(RF_DEVICE_AUTO, ASKED, ASKED);
    assert_workout_stays_on(RF_DEVICE_CUDA, ASKED, ASKED);
    assert_workout_stays_on(RF_DEVICE_CUDA_AT(ASKED), ASKED, ASKED);
}

TEST(a_thread_that_has_chosen_none_gets_no_context_on_gpu_0) {
    assert_workout_stays_on(RF_DEVICE_CUDA_AT(ASKED), NONE, ASKED);
}

TEST(the_current_device_stays_as_it_was) {
    assert_workout_stays_on(RF_DEVICE_CUDA_AT(ASKED), OTHER, ASKED);
}

TEST(the_cpu_touches_no_gpu) {
    assert_workout_stays_on(RF_DEVICE_CPU, NONE, NONE);
}

TEST(any_thread_may_make_any_call) {
    stand_in_reset(&(stand_in_machine){0});
    workout w = {.device = RF_DEVICE_CUDA_AT(ASKED)};
    for (size_t i = 0; i < workout_step_count; i++)
        check(on_new_thread((caller){.chosen = NONE, .workout = &w, .step = &workout_steps[i]}) ==
                  RF_OK,
              "%s failed", workout_steps[i].function);
    assert_int_equal(w.digest, workout_digest);
    assert_touched_only(ASKED);
}

TEST(whichever_call_fails_no_other_gpu_is_touched_and_nothing_leaks) {
    long call = 0, errors = 0;
    do {
        workout w = {.device = RF_DEVICE_CUDA_AT(ASKED)};
        const rf_status status =
            on_new_thread((caller){.chosen = NONE, .workout = &w, .failing_call = ++call});
        check(status == RF_OK ? w.digest == workout_digest : status == RF_ERROR_DEVICE,
              "failing call %ld gave status %d", call, status);
        errors += status != RF_OK;
        assert_touched_only(ASKED);
    } while (stand_in_has_failed());
    check(errors > (long)workout_step_count, "only %ld of %ld failures showed", errors, call);
}

TEST(a_gpu_that_does_not_exist_touches_none) {
    workout w = {.device = RF_DEVICE_CUDA_AT(STAND_IN_GPUS)};
    assert_int_equal(on_new_thread((caller){.chosen = NONE, .workout = &w}), RF_ERROR_DEVICE);
    assert_touched_only(NONE);
}

static rf_device_info automatic_device(void) {
    rf_device_info info = RF_INIT(rf_device_info);
    rf_stream *stream;
    assert_ok(rf_stream_open(workout_capture.store, NULL, &stream));
    assert_ok(rf_device_query(RF_DEVICE_AUTO, &info));
    assert_int_equal(rf_stream_device(stream), info.device);
    rf_stream_close(stream);
    return info;
}

TEST(without_a_gpu_the_automatic_device_is_the_cpu) {
    static const stand_in_machine machines[] = {
        {.runtime_error = cudaErrorNoDevice, .driver_error = cudaErrorNoDevice},
        {.runtime_error = cudaErrorInsufficientDriver, .driver_error = cudaErrorNoDevice},
        {.runtime_error = cudaErrorStubLibrary, .driver_error = cudaErrorStubLibrary}};
    for (size_t i = 0; i < COUNT_OF(machines); i++) {
        stand_in_reset(&machines[i]);
        const rf_device_info info = automatic_device();
        assert_int_equal(info.device, RF_DEVICE_CPU);
        assert_string_equal(info.fallback_reason, "");
    }
}

TEST(beside_a_gpu_that_cannot_be_used_it_is_the_cpu_with_a_reason) {
    static const struct {
        stand_in_machine machine;
        rf_status status;
        const char *remedy;
    } cases[] = {
        {{.runtime_error = cudaErrorInsufficientDriver}, RF_ERROR_DEVICE, "current NVIDIA driver"},
        {{.runtime_error = cudaErrorSystemDriverMismatch,
          .driver_error = cudaErrorSystemDriverMismatch},
         RF_ERROR_DEVICE,
         "restart the machine"},
        {{.runtime_error = cudaErrorSystemNotReady, .driver_error = cudaErrorSystemNotReady},
         RF_ERROR_DEVICE,
         "fabric manager"},
        {{.context_error = cudaErrorMemoryAllocation}, RF_ERROR_MEMORY, "free some GPU memory"},
        {{.context_error = cudaErrorDevicesUnavailable}, RF_ERROR_DEVICE, "another process"},
        {{.kernel_error = cudaErrorUnsupportedPtxVersion},
         RF_ERROR_DEVICE,
         "current NVIDIA driver"},
        {{.kernel_error = cudaErrorNoKernelImageForDevice}, RF_ERROR_DEVICE, "ARCHITECTURES"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        stand_in_reset(&cases[i].machine);
        const rf_device_info info = automatic_device();
        assert_int_equal(info.device, RF_DEVICE_CPU);
        assert_non_null(strstr(info.fallback_reason, cases[i].remedy));

        const rf_stream_options on_gpu = {.size = sizeof on_gpu, .device = RF_DEVICE_CUDA};
        rf_stream *stream;
        assert_status(cases[i].status, rf_stream_open(workout_capture.store, &on_gpu, &stream));
        assert_message_has(cases[i].remedy);
    }
}

TEST(arrays_on_the_cpu_stay_valid_when_the_gpu_comes_free) {
    stand_in_reset(&(stand_in_machine){.context_error = cudaErrorMemoryAllocation});
    assert_int_equal(automatic_device().device, RF_DEVICE_CPU);
    stand_in_change(&(stand_in_machine){0});
    const rf_device_info info = automatic_device();
    assert_int_equal(info.device, RF_DEVICE_CPU);
    assert_non_null(strstr(info.fallback_reason, "free some GPU memory"));
}

/* free() would abort on an address of the stand-in's. */
TEST(memory_of_a_gpu_that_has_failed_is_not_taken_for_the_hosts) {
    static const stand_in_machine failures[] = {{.context_error = cudaErrorIllegalAddress},
                                                {.runtime_error = cudaErrorIllegalAddress}};
    for (size_t i = 0; i < COUNT_OF(failures); i++) {
        void *memory;
        stand_in_reset(&(stand_in_machine){0});
        assert_ok(rf_device_alloc(RF_DEVICE_AUTO, 100, &memory));
        stand_in_change(&failures[i]);
        assert_status(RF_ERROR_DEVICE, rf_device_copy(RF_DEVICE_AUTO, memory, "x", 1, NULL));
        rf_device_free(RF_DEVICE_AUTO, memory);

        stand_in_change(&(stand_in_machine){0});
        assert_int_equal(stand_in_resources(), 1); /* which the failed GPU did not take back */
        assert_int_equal(cudaFree(memory), cudaSuccess);
    }
}

TEST(the_child_of_a_fork_gets_the_cpu_and_frees_each_kind_of_memory_rightly) {
    void *on_gpu, *on_host;
    stand_in_reset(&(stand_in_machine){0});
    assert_ok(rf_device_alloc(RF_DEVICE_AUTO, 100, &on_gpu));
    const pid_t child = fork();
    if (child == 0) {
        stand_in_change(&(stand_in_machine){.runtime_error = cudaErrorInitializationError});
        const rf_status status = rf_device_alloc(RF_DEVICE_AUTO, 100, &on_host);
        rf_device_free(RF_DEVICE_AUTO, on_host);
        rf_device_free(RF_DEVICE_AUTO, on_gpu);
        _exit((int)status);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    rf_device_free(RF_DEVICE_AUTO, on_gpu);
    assert_int_equal(stand_in_resources(), 0);
}

static void *allocate_on_asked_gpu(void *memory) {
    (void)cudaSetDevice(ASKED);
    (void)rf_device_alloc(RF_DEVICE_AUTO, 100, memory);
    return NULL;
}

TEST(a_thread_that_has_chosen_no_gpu_frees_automatic_memory_where_it_is) {
    void *memory = NULL;
    pthread_t thread;
    stand_in_reset(&(stand_in_machine){0});
    assert_true(!pthread_create(&thread, NULL, allocate_on_asked_gpu, (void *)&memory) &&
                !pthread_join(thread, NULL) && memory);
    rf_device_free(RF_DEVICE_AUTO, memory);
    assert_touched_only(ASKED);
}

TEST(a_gpu_that_shares_the_hosts_memory_may_use_the_page_cache) {
    rf_device_info host = RF_INIT(rf_device_info), gpu = RF_INIT(rf_device_info);
    stand_in_reset(&(stand_in_machine){0});
    assert_ok(rf_device_query(RF_DEVICE_CUDA, &gpu));
    assert_int_equal(gpu.free_bytes, STAND_IN_FREE_BYTES);
    stand_in_reset(&(stand_in_machine){.integrated = 1});
    assert_ok(rf_device_query(RF_DEVICE_CPU, &host));
    assert_ok(rf_device_query(RF_DEVICE_CUDA, &gpu));
    assert_in_range(gpu.free_bytes, host.free_bytes / 4, host.total_bytes);
}

/* Keeps the workout whole as the library grows. */
TEST(the_workout_has_every_function_that_takes_a_device_or_a_stream) {
    file_contents file = read_file(PUBLIC_HEADER);
    char *header = strndup((char *)file.bytes, file.size), *rest = strstr(header, "\nRF_API ");
    for (char *declaration; rest && (declaration = strstr(rest, "\nRF_API "));) {
        rest = declaration;
        char *parameters = strsep(&rest, ";");
        const char *name = strrchr(strsep(&parameters, "("), ' ') + 1;
        const bool takes_stream = strstr(parameters, "cuda_stream");
        bool is_covered = !takes_stream && !strstr(parameters, "rf_device ");
        for (size_t i = 0; i < workout_step_count; i++)
            is_covered |= strcmp(name, workout_steps[i].function) == 0 &&
                          takes_stream == (workout_steps[i].stream == TAKES_STREAM);
        check(is_covered, "tests/library/support/workout.c needs a step for %s", name);
    }
    free(header);
    free(file.bytes);
}

int main(int argc, char **argv) {
    begin_suite(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rank_that_has_chosen_its_gpu_stays_on_it),
        cmocka_unit_test(a_thread_that_has_chosen_none_gets_no_context_on_gpu_0),
        cmocka_unit_test(the_current_device_stays_as_it_was),
        cmocka_unit_test(the_cpu_touches_no_gpu),
        cmocka_unit_test(any_thread_may_make_any_call),
        cmocka_unit_test(whichever_call_fails_no_other_gpu_is_touched_and_nothing_leaks),
        cmocka_unit_test(a_gpu_that_does_not_exist_touches_none),
        cmocka_unit_test(without_a_gpu_the_automatic_device_is_the_cpu),
        cmocka_unit_test(beside_a_gpu_that_cannot_be_used_it_is_the_cpu_with_a_reason),
        cmocka_unit_test(arrays_on_the_cpu_stay_valid_when_the_gpu_comes_free),
        cmocka_unit_test(memory_of_a_gpu_that_has_failed_is_not_taken_for_the_hosts),
        cmocka_unit_test(the_child_of_a_fork_gets_the_cpu_and_frees_each_kind_of_memory_rightly),
        cmocka_unit_test(a_thread_that_has_chosen_no_gpu_frees_automatic_memory_where_it_is),
        cmocka_unit_test(a_gpu_that_shares_the_hosts_memory_may_use_the_page_cache),
        cmocka_unit_test(the_workout_has_every_function_that_takes_a_device_or_a_stream),
    };
    return cmocka_run_group_tests(tests, prepare_workouts, end_workouts);
}
