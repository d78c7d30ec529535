/* Resizes a view with a thread block for each panel. */
#include "kernels.h"

#include "kernels/resize_floats.h"

template <bool is_rgb>
static __global__ void __launch_bounds__(RF_RESIZE_TEAM_LANES)
    resize_panels(const __grid_constant__ rf_resize_args args) {
    __shared__ rf_resizer team;
    rf_resize_panel(&args, blockIdx.x, blockIdx.y, &team, is_rgb);
}

static __global__ void __launch_bounds__(RF_RESIZE_TEAM_LANES)
    resize_float_panels(const __grid_constant__ rf_resize_args args) {
    __shared__ rf_float_resizer team;
    rf_resize_float_panel(&args, blockIdx.x, blockIdx.y, &team);
}

cudaError_t rf_launch_resize(const rf_resize_args *args, cudaStream_t stream) {
    const auto kernel = rf_sample_is_float(args->mosaic.layout.color_type) ? resize_float_panels
                        : rf_is_8_bit_rgb(&args->mosaic.layout)            ? resize_panels<true>
                                                                           : resize_panels<false>;
    const dim3 panels(rf_divide_up(args->across.count, RF_PANEL_WIDTH),
                      rf_divide_up(args->down.count, RF_PANEL_HEIGHT));
    void *arguments[] = {const_cast<rf_resize_args *>(args)};
    return cudaLaunchKernel(kernel, panels, RF_RESIZE_TEAM_LANES, arguments, 0, stream);
}
