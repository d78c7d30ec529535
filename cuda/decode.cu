/* Decodes tiles with a thread block for each band, so that a single view fills the GPU. */
#include "kernels.h"

#include "kernels/decode.h"

/* The teams that a multiprocessor has shared memory for. As a launch bound, it keeps the compiler
 * from using so many registers that fewer fit. */
#if __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
static constexpr unsigned teams_at_once = 5;
#else
static constexpr unsigned teams_at_once = 1;
#endif

static __global__ void __launch_bounds__(RF_JPEG_TEAM_LANES, teams_at_once)
    decode_tiles(const __grid_constant__ rf_tile_tasks tasks) {
    __shared__ rf_jpeg_decoder decoder;
    rf_run_tile_task(&tasks, &tasks.tasks[blockIdx.y], blockIdx.x, 1, &decoder);
}

cudaError_t rf_load_decode(void) {
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, decode_tiles);
}

cudaError_t rf_launch_decode(const rf_tile_tasks *tasks, cudaStream_t stream) {
    void *arguments[] = {const_cast<rf_tile_tasks *>(tasks)};
    return cudaLaunchKernel(decode_tiles, dim3(RF_TILE_BANDS, tasks->count), RF_JPEG_TEAM_LANES,
                            arguments, 0, stream);
}
