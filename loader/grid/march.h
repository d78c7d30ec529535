/* Marching, for rf_march and for streams. */
#ifndef RF_GRID_MARCH_H
#define RF_GRID_MARCH_H

#include "grid/grid.h"

struct rf_marcher {
    rf_target target;
    uint32_t max_rays;
    uint32_t latest_ray_count; /* how many fitted in the last rf_stream_march */
    rf_fit *memory;
};

/* Checks the arguments that both ways of marching share, and sets `args` up but for its rays. */
rf_status rf_march_prepare(const rf_marcher *marcher, const rf_grid *grid,
                           const rf_march_options *options, const rf_samples *samples,
                           rf_march_args *args);

/* Marches args->ray_count rays, at least one, and adds what fitted to `total`. Their samples follow
 * the total's. The marcher's target must be current. */
rf_status rf_march_more(rf_marcher *marcher, rf_march_args *args, void *queue,
                        rf_march_result *total);

/* The failure for a first ray that does not fit. */
rf_status rf_march_no_room(const rf_march_args *args);

#endif
