/* Whichever allocation, read, write, thread start or device call fails, the library gives the right
 * results or a clear error, and leaks nothing. */
#include "injection.h"
#include "scenarios.h"

int main(int argc, char **argv) {
    set_up_failing_device();
    begin_suite(argc, argv);
    const int failed = run_writing_scenarios() + run_reading_scenarios() +
                       run_crowded_device_scenarios() + run_cgroup_scenarios();
    return print_sweep_totals() ? failed : 1;
}
