/* Whichever allocation, read, write, thread start or device call fails, the library gives the right
 * results or a clear error, and leaks nothing. */
#include "injection.h"
#include "scenarios.h"

#include <stdio.h>

int main(int argc, char **argv) {
    const bool jpeg = argc > 1 && strcmp(argv[1], "jpeg") == 0;
    if (!jpeg && (argc < 2 || strcmp(argv[1], "levels") != 0)) {
        fprintf(stderr, "usage: %s levels|jpeg [TEST_NAME_PATTERN]\n", argv[0]);
        return 2;
    }
    set_up_failing_device();
    argv[1] = "cpu";
    begin_suite(argc, argv);
    const rf_codec codec = jpeg ? RF_CODEC_JPEG : RF_CODEC_LEVELS;
    int failed = run_writing_scenarios(codec) + run_reading_scenarios(codec);
    if (!jpeg)
        failed += run_layer_scenarios() + run_crowded_device_scenarios() + run_cgroup_scenarios();
    return print_sweep_totals() ? failed : 1;
}
