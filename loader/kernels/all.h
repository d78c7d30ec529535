/* The kernels that both back ends run in the same way: rf_NAME_kernel(&args, i) for each i below a
 * count, in any order, where args is an rf_NAME_args. */
#ifndef RF_KERNELS_ALL_H
#define RF_KERNELS_ALL_H

#include "kernels/convert.h"
#include "kernels/draw.h"
#include "kernels/exchange.h"
#include "kernels/map_pixels.h"
#include "kernels/march.h"
#include "kernels/rays.h"
#include "kernels/remap.h"
#include "kernels/resample.h"
#include "kernels/unseen.h"
#include "kernels/update.h"
#include "kernels/weights.h"

#define RF_FOR_EACH_KERNEL(X)                                                                      \
    X(rect_rays)                                                                                   \
    X(convert_pixels)                                                                              \
    X(resize_weights)                                                                              \
    X(remap_blocks)                                                                                \
    X(remap_pixels)                                                                                \
    X(remap_floats)                                                                                \
    X(view_pixels)                                                                                 \
    X(map_pixels)                                                                                  \
    X(chosen_rays)                                                                                 \
    X(clip_rays)                                                                                   \
    X(fill_grid)                                                                                   \
    X(import_grid)                                                                                 \
    X(export_grid)                                                                                 \
    X(see_cells)                                                                                   \
    X(tally_cells)                                                                                 \
    X(choose_cells)                                                                                \
    X(place_points)                                                                                \
    X(take_densities)                                                                              \
    X(threshold_cells)                                                                             \
    X(count_samples)                                                                               \
    X(sum_groups)                                                                                  \
    X(fit_rays)                                                                                    \
    X(write_samples)

#define RF_KERNEL_ID(name) rf_##name##_id,
typedef enum rf_kernel_id { RF_FOR_EACH_KERNEL(RF_KERNEL_ID) } rf_kernel_id;

/* The largest count of one launch. */
#define RF_MAX_KERNEL_COUNT ((uint64_t)1 << 36)

#endif
