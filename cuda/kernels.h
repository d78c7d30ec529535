/* Launches of the kernels, for the C side of the CUDA back end. */
#ifndef RF_CUDA_KERNELS_H
#define RF_CUDA_KERNELS_H

#include <cuda_runtime_api.h>

#include "devices/device.h"

#ifdef __cplusplus
extern "C" {
#endif

cudaError_t rf_load_draw(void);
cudaError_t rf_launch_draw(const rf_draw *draw, cudaStream_t stream);
cudaError_t rf_load_decode(void);
cudaError_t rf_launch_decode(const rf_tile_tasks *tasks, cudaStream_t stream);
cudaError_t rf_launch_resize(const rf_resize_args *args, cudaStream_t stream);
cudaError_t rf_launch_listed(rf_kernel_id kernel, const void *args, uint64_t count,
                             cudaStream_t stream);
cudaError_t rf_launch_scan(rf_counts *counts, uint64_t length, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
