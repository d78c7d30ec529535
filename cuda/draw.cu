#include "kernels.h"

/* Small blocks spread even a batch of 4,096 rays over many multiprocessors. */
static constexpr unsigned block_threads = 64;

static __global__ void __launch_bounds__(block_threads)
    draw_rays(const __grid_constant__ rf_draw draw) {
    const uint32_t ray = blockIdx.x * block_threads + threadIdx.x;
    if (ray < draw.count)
        rf_write_drawn(&draw, ray, rf_drawn_record(&draw, ray));
}

cudaError_t rf_load_draw(void) {
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, draw_rays);
}

cudaError_t rf_launch_draw(const rf_draw *draw, cudaStream_t stream) {
    void *arguments[] = {const_cast<rf_draw *>(draw)};
    return cudaLaunchKernel(draw_rays, rf_divide_up(draw->count, block_threads), block_threads,
                            arguments, 0, stream);
}
