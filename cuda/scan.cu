/* An exclusive scan in one block. Its inputs are few: one for each group of rays or brick of
 * cells. */
#include "kernels.h"

static constexpr unsigned block_threads = 1024, warp_threads = 32;

static __device__ rf_counts operator+(rf_counts a, rf_counts b) {
    return {a.items + b.items, a.invalid + b.invalid};
}

static __device__ rf_counts sum_up_to_lane(rf_counts value) {
    for (unsigned distance = 1; distance < warp_threads; distance *= 2) {
        const rf_counts earlier = {__shfl_up_sync(~0U, value.items, distance),
                                   __shfl_up_sync(~0U, value.invalid, distance)};
        if (threadIdx.x % warp_threads >= distance)
            value = value + earlier;
    }
    return value;
}

static __global__ void __launch_bounds__(block_threads) scan(rf_counts *counts, uint64_t length) {
    __shared__ rf_counts warp_sums[block_threads / warp_threads];
    const unsigned warp = threadIdx.x / warp_threads;
    rf_counts carried = {};
    for (uint64_t index = threadIdx.x; index - threadIdx.x <= length; index += block_threads) {
        const rf_counts own = index < length ? counts[index] : rf_counts{};
        rf_counts sum = sum_up_to_lane(own);
        if (threadIdx.x % warp_threads == warp_threads - 1)
            warp_sums[warp] = sum;
        __syncthreads();
        if (warp == 0)
            warp_sums[threadIdx.x] = sum_up_to_lane(warp_sums[threadIdx.x]);
        __syncthreads();
        sum = sum + carried + (warp ? warp_sums[warp - 1] : rf_counts{});
        if (index <= length)
            counts[index] = {sum.items - own.items, sum.invalid - own.invalid};
        carried = carried + warp_sums[block_threads / warp_threads - 1];
        __syncthreads();
    }
}

cudaError_t rf_launch_scan(rf_counts *counts, uint64_t length, cudaStream_t stream) {
    void *arguments[] = {&counts, &length};
    return cudaLaunchKernel(scan, 1, block_threads, arguments, 0, stream);
}
