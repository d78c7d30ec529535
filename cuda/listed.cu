/* Runs the kernels of kernels/all.h, with one thread for each index. */
#include "kernels.h"

static constexpr unsigned block_threads = 64;

#define DEFINE_KERNEL(name)                                                                        \
    static __global__ void __launch_bounds__(block_threads)                                        \
        name(const __grid_constant__ rf_##name##_args args, uint64_t count) {                      \
        const uint64_t index = (uint64_t)blockIdx.x * block_threads + threadIdx.x;                 \
        if (index < count)                                                                         \
            rf_##name##_kernel(&args, index);                                                      \
    }
RF_FOR_EACH_KERNEL(DEFINE_KERNEL)

cudaError_t rf_launch_listed(rf_kernel_id kernel, const void *args, uint64_t count,
                             cudaStream_t stream) {
#define KERNEL_ADDRESS(name) (const void *)(name),
    static const void *const kernels[] = {RF_FOR_EACH_KERNEL(KERNEL_ADDRESS)};
    void *arguments[] = {const_cast<void *>(args), &count};
    return cudaLaunchKernel(kernels[kernel], rf_divide_up(count, block_threads), block_threads,
                            arguments, 0, stream);
}
