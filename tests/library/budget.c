/* The budget is a hard cap, by the stream's own account and by the system's. */
#include "support/census.h"

#include <malloc.h>
#include <stdio.h>
#include <sys/prctl.h>

/* Its records take 48 MiB, more than any budget that it is streamed with. */
static test_capture large;

static int make_large_capture(void **state) {
    (void)state;
    image_spec spec = {.width = 128, .height = 128, .channels = 1};
    large = make_uniform_capture("large.rays", spec, 384);
    return 0;
}

static int free_large_capture(void **state) {
    (void)state;
    free_capture(&large);
    return 0;
}

static rf_plan plan_for(const test_capture *capture, rf_stream_options options) {
    rf_plan plan = RF_INIT(rf_plan);
    assert_ok(rf_stream_plan(capture->store, &options, &plan));
    return plan;
}

static rf_device_info query_device(void) {
    rf_device_info info = RF_INIT(rf_device_info);
    assert_ok(rf_device_query(test_device, &info));
    return info;
}

/* Goes through every buffer that the stream has, with no batch memory. */
static void go_round_the_ring(rf_stream *stream) {
    rf_batch nothing = RF_INIT(rf_batch);
    assert_ok(rf_stream_next(stream, 2 * plan_of(stream).segment_rays + 1, &nothing, NULL));
}

TEST(a_stream_holds_what_its_plan_says) {
    static const uint64_t budgets[] = {2 * MIB, 3 * MIB + 1, 8 * MIB, 21 * MIB, 1024 * MIB};
    for (size_t choice = 0; choice < COUNT_OF(budgets); choice++) {
        rf_stream_options options = small_options();
        options.budget_bytes = budgets[choice];
        options.host_budget_bytes = 16 * MIB;
        rf_plan foreseen = plan_for(&large, options);
        rf_stream *stream = open_stream(&large, options);
        rf_plan plan = plan_of(stream);
        rf_stream_stats stats = stats_of(stream);
        rf_stream_close(stream);

        assert_memory_equal(&plan, &foreseen, sizeof plan);
        assert_in_range(plan.budget_bytes, plan.device_bytes, options.budget_bytes);
        assert_int_equal(stats.device_bytes, plan.device_bytes);
        assert_in_range(stats.host_bytes, 1, options.host_budget_bytes);
        uint64_t ring_rays = plan.resident ? plan.epoch_rays : 2 * plan.segment_rays;
        assert_in_range(plan.device_bytes, ring_rays * plan.record_bytes,
                        ring_rays * plan.record_bytes + 3 * MIB);
    }
}

TEST(the_default_and_a_fraction_follow_the_free_memory) {
    rf_stream_options options = small_options();
    options.budget_bytes = 0;
    assert_in_range(plan_for(&large, options).budget_bytes, 64 * MIB, 2048 * MIB);

    uint64_t free_bytes = query_device().free_bytes;
    options.budget_fraction = 0.25;
    assert_in_range(plan_for(&large, options).budget_bytes, free_bytes / 6, free_bytes / 3);
}

static uint64_t assert_minimum_is_named_and_works(const test_capture *capture) {
    rf_stream_options options = small_options();
    options.budget_bytes = 64 * MIB;
    uint64_t minimum = plan_for(capture, options).min_budget_bytes;
    char in_words[32];
    snprintf(in_words, sizeof in_words, "%" PRIu64 " MiB", minimum / MIB);

    const uint64_t too_small[] = {1, minimum - 1};
    for (size_t choice = 0; choice < COUNT_OF(too_small); choice++) {
        rf_stream *stream = NULL;
        options.budget_bytes = too_small[choice];
        assert_status(RF_ERROR_BUDGET, rf_stream_open(capture->store, &options, &stream));
        assert_message_has(in_words);
        assert_null(stream);
    }

    options.budget_bytes = minimum;
    rf_stream *stream = open_stream(capture, options);
    assert_in_range(stats_of(stream).device_bytes, 1, minimum);
    assert_exact_epoch(capture, &options, stream);
    rf_stream_close(stream);
    return minimum;
}

TEST(too_small_a_budget_is_refused_with_one_that_works) {
    test_capture few = make_uniform_capture("few.rays", (image_spec){.width = 9, .height = 9}, 3);
    assert_int_equal(assert_minimum_is_named_and_works(&few), SMALLEST_BUDGET);
    free_capture(&few);
}

TEST(cameras_count_against_the_budget) {
    test_capture many =
        make_uniform_capture("many.rays", (image_spec){.width = 3, .height = 2}, 30000);
    assert_true(assert_minimum_is_named_and_works(&many) > SMALLEST_BUDGET);
    free_capture(&many);
}

static uint64_t resident_bytes(void) {
    static const char label[] = "Anonymous:";
    char line[128];
    uint64_t kibibytes = 0;
    malloc_trim(0);
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    while (file && fgets(line, sizeof line, file))
        if (strncmp(line, label, strlen(label)) == 0)
            kibibytes = strtoull(line + strlen(label), NULL, 10);
    if (file)
        fclose(file);
    return kibibytes << 10;
}

static void assert_process_stays_within_budgets(void) {
    require_plain_memory();
    /* Huge pages would round each thread's stack and heap up to 2 MiB. */
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    uint64_t before = resident_bytes();
    if (before == 0) {
        print_message("This kernel does not report a process's memory.\n");
        skip();
    }
    rf_stream_options options = small_options();
    options.budget_bytes = 8 * MIB;
    options.host_budget_bytes = 16 * MIB;
    rf_stream *stream = open_stream(&large, options);
    go_round_the_ring(stream);
    rf_plan plan = plan_of(stream);
    uint64_t stacks_and_heaps = MIB;
    assert_in_range(resident_bytes() - before, options.budget_bytes / 2,
                    options.budget_bytes + plan.host_bytes + plan.index_bytes + stacks_and_heaps);
    rf_stream_close(stream);
    assert_in_range(resident_bytes(), 0, before + stacks_and_heaps);
}

/* Free memory is device-wide, so this needs a GPU on which nothing else allocates meanwhile. */
static void assert_gpu_stays_within_budget(void) {
    /* The context and the kernel take memory at their first use, which is not the stream's. */
    rf_stream *warm_up = open_stream(&large, small_options());
    go_round_the_ring(warm_up);
    rf_stream_close(warm_up);

    static const uint64_t budgets[] = {2 * MIB, 7 * MIB, 32 * MIB};
    for (size_t choice = 0; choice < COUNT_OF(budgets); choice++) {
        rf_stream_options options = small_options();
        options.budget_bytes = budgets[choice];
        uint64_t before = query_device().free_bytes;
        rf_stream *stream = open_stream(&large, options);
        uint64_t at_open = query_device().free_bytes;
        assert_in_range(before - at_open, options.budget_bytes / 2, options.budget_bytes);
        go_round_the_ring(stream);
        assert_int_equal(query_device().free_bytes, at_open);
        rf_stream_close(stream);
        assert_int_equal(query_device().free_bytes, before);
    }
}

TEST(the_system_sees_no_more_than_the_budget) {
    if (test_device == RF_DEVICE_CPU)
        assert_process_stays_within_budgets();
    else
        assert_gpu_stays_within_budget();
}

TEST(a_resident_share_is_read_once) {
    rf_stream_options options = small_options();
    options.budget_bytes = 64 * MIB;
    options.world_size = 8;
    rf_stream *stream = open_stream(&large, options);
    rf_plan plan = plan_of(stream);
    assert_true(plan.resident);
    rf_batch nothing = RF_INIT(rf_batch);
    assert_ok(rf_stream_next(stream, plan.epoch_rays, &nothing, NULL));
    rf_stream_stats first = stats_of(stream);
    assert_ok(rf_stream_next(stream, 2 * plan.epoch_rays, &nothing, NULL));
    rf_stream_stats later = stats_of(stream);
    assert_true(first.read_bytes > 0);
    assert_int_equal(later.read_bytes, first.read_bytes);
    assert_int_equal(later.stall_count, first.stall_count);
    assert_int_equal(later.ready_rays, UINT64_MAX);
    rf_stream_close(stream);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_system_sees_no_more_than_the_budget),
        cmocka_unit_test(a_stream_holds_what_its_plan_says),
        cmocka_unit_test(the_default_and_a_fraction_follow_the_free_memory),
        cmocka_unit_test(too_small_a_budget_is_refused_with_one_that_works),
        cmocka_unit_test(cameras_count_against_the_budget),
        cmocka_unit_test(a_resident_share_is_read_once),
    };
    begin_suite(argc, argv);
    return cmocka_run_group_tests(tests, make_large_capture, free_large_capture);
}
