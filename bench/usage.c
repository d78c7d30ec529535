#include "usage.h"

#include "cli.h"

#include <math.h>
#include <time.h>

static double seconds_on(clockid_t clock) {
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

usage usage_now(void) {
    double caller = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    double process = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    return (usage){cli_now(), process, process - caller};
}

usage usage_between(usage earlier, usage later) {
    /* The two CPU clocks are not read at one instant. */
    double cpu = later.cpu_seconds - earlier.cpu_seconds;
    double background = later.background_seconds - earlier.background_seconds;
    return (usage){later.seconds - earlier.seconds, cpu, fmin(fmax(background, 0), cpu)};
}

rf_status finish_batch(rf_device device, const rf_batch *batch) {
    float value = 0;
    return rf_device_copy(device, &value, batch->color, sizeof value, NULL);
}
