/* The automatic device of a build without CUDA, on machines with and without a GPU. */
#include "support/harness.h"

#include "stand_in.h"

TEST(with_no_gpu_it_is_the_cpu) {
    rf_device_info info = RF_INIT(rf_device_info);
    stand_in_reset(&(stand_in_machine){.driver_error = cudaErrorNoDevice});
    assert_ok(rf_device_query(RF_DEVICE_AUTO, &info));
    assert_int_equal(info.device, RF_DEVICE_CPU);
    assert_string_equal(info.fallback_reason, "");
}

TEST(with_a_gpu_it_is_the_cpu_with_a_reason) {
    rf_device_info info = RF_INIT(rf_device_info);
    stand_in_reset(&(stand_in_machine){0});
    assert_ok(rf_device_query(RF_DEVICE_AUTO, &info));
    assert_int_equal(info.device, RF_DEVICE_CPU);
    assert_non_null(strstr(info.fallback_reason, "built without CUDA"));
    assert_ok(rf_device_query(RF_DEVICE_CPU, &info));
    assert_string_equal(info.fallback_reason, "");
    assert_status(RF_ERROR_DEVICE, rf_device_query(RF_DEVICE_CUDA, &info));
    assert_null(stand_in_first_touch(0));
}

int main(int argc, char **argv) {
    begin_suite(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_no_gpu_it_is_the_cpu),
        cmocka_unit_test(with_a_gpu_it_is_the_cpu_with_a_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
