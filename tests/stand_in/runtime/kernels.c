/* In place of the .cu files: the CPU back end runs the same kernels. */
#include "kernels.h"

#include "state.h"

#define LAUNCH(kernel, ...)                                                                        \
    bool runs;                                                                                     \
    TRY(begin_work(stream, __func__, &runs));                                                      \
    if (runs)                                                                                      \
        (void)rf_cpu_backend.kernel(__VA_ARGS__, NULL);                                            \
    return cudaSuccess

static cudaError_t load(const char *name) {
    TRY(begin_unsafe_call(name));
    TRY(failed(machine.kernel_error));
    return may_fail();
}

cudaError_t rf_load_draw(void) {
    return load(__func__);
}

cudaError_t rf_load_decode(void) {
    return load(__func__);
}

cudaError_t rf_launch_draw(const rf_draw *draw, cudaStream_t stream) {
    LAUNCH(draw, draw);
}

cudaError_t rf_launch_decode(const rf_tile_tasks *tasks, cudaStream_t stream) {
    LAUNCH(decode, tasks);
}

cudaError_t rf_launch_resize(const rf_resize_args *args, cudaStream_t stream) {
    LAUNCH(resize, args);
}

cudaError_t rf_launch_listed(rf_kernel_id kernel, const void *args, uint64_t count,
                             cudaStream_t stream) {
    LAUNCH(run, kernel, args, count);
}

cudaError_t rf_launch_scan(rf_counts *counts, uint64_t length, cudaStream_t stream) {
    LAUNCH(scan, counts, length);
}
