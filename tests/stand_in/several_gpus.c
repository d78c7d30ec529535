/* No call touches a GPU that was not asked for, on any thread, and none falls back to the CPU. */
#include "support/workout.h"

#include <pthread.h>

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

static rf_status open_automatic_stream(stand_in_machine machine, rf_device *device) {
    stand_in_reset(&machine);
    rf_stream *stream;
    const rf_status status = rf_stream_open(workout_capture.store, NULL, &stream);
    *device = rf_stream_device(stream);
    rf_stream_close(stream);
    return status;
}

TEST(without_a_gpu_the_automatic_device_is_the_cpu) {
    static const stand_in_machine machines[] = {
        {.runtime_error = cudaErrorNoDevice, .driver_error = cudaErrorNoDevice},
        {.runtime_error = cudaErrorInsufficientDriver, .driver_error = cudaErrorNoDevice},
        {.runtime_error = cudaErrorStubLibrary, .driver_error = cudaErrorStubLibrary}};
    for (size_t i = 0; i < COUNT_OF(machines); i++) {
        rf_device device;
        assert_ok(open_automatic_stream(machines[i], &device));
        assert_int_equal(device, RF_DEVICE_CPU);
    }
}

TEST(a_gpu_that_cannot_be_used_is_an_error) {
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
        {{.context_error = cudaErrorMemoryAllocation}, RF_ERROR_MEMORY, "free some GPU memory"},
        {{.context_error = cudaErrorDevicesUnavailable}, RF_ERROR_DEVICE, "another process"},
        {{.kernel_error = cudaErrorNoKernelImageForDevice}, RF_ERROR_DEVICE, "ARCHITECTURES"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rf_device device;
        assert_status(cases[i].status, open_automatic_stream(cases[i].machine, &device));
        assert_message_has(cases[i].remedy);
    }
}

/* free() would abort on an address of the stand-in's. */
TEST(memory_of_a_gpu_that_has_failed_is_not_taken_for_the_hosts) {
    static const stand_in_machine failures[] = {{.kernel_error = cudaErrorIllegalAddress},
                                                {.runtime_error = cudaErrorIllegalAddress}};
    for (size_t i = 0; i < COUNT_OF(failures); i++) {
        void *memory;
        stand_in_reset(&(stand_in_machine){0});
        assert_ok(rf_device_alloc(RF_DEVICE_AUTO, 100, &memory));
        stand_in_reset(&failures[i]);
        rf_device_free(RF_DEVICE_AUTO, memory);
        stand_in_reset(&(stand_in_machine){0});
        if (failures[i].runtime_error)
            rf_device_free(RF_DEVICE_AUTO, memory);
        assert_int_equal(stand_in_resources(), 0);
    }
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
        cmocka_unit_test(a_gpu_that_cannot_be_used_is_an_error),
        cmocka_unit_test(memory_of_a_gpu_that_has_failed_is_not_taken_for_the_hosts),
        cmocka_unit_test(a_gpu_that_shares_the_hosts_memory_may_use_the_page_cache),
        cmocka_unit_test(the_workout_has_every_function_that_takes_a_device_or_a_stream),
    };
    return cmocka_run_group_tests(tests, prepare_workouts, end_workouts);
}
