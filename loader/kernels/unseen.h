/* The kernel that finds the cells that cameras see. A thread takes a brick. */
#ifndef RF_KERNELS_UNSEEN_H
#define RF_KERNELS_UNSEEN_H

#include "geometry/frustum.h"
#include "kernels/cells.h"

/* Cameras travel as a kernel's arguments, so many at a time, and take no device memory. */
#define RF_FRUSTA_AT_ONCE 40

typedef struct rf_see_cells_args {
    rf_cells cells;
    bool first, last; /* of the groups of cameras */
    uint32_t count;
    rf_frustum frusta[RF_FRUSTA_AT_ONCE];
} rf_see_cells_args;

/* For the cube of `side` cells that starts at `cell`. */
RF_SHARED void rf_cube_extent(const rf_cells *cells, const rf_cell *cell, float side,
                              rf_vec3 *centre, rf_vec3 *half) {
    float middle[3], reach[3];
    for (int axis = 0; axis < 3; axis++) {
        middle[axis] = rf_cell_coordinate(cells, cell, axis, side / 2);
        reach[axis] = rf_cell_coordinate(cells, cell, axis, side * 1.01f) - middle[axis];
    }
    *centre = rf_vec3_of(middle[0], middle[1], middle[2]);
    *half = rf_vec3_of(reach[0], reach[1], reach[2]);
}

RF_SHARED void rf_see_cells_kernel(const rf_see_cells_args *args, uint64_t brick) {
    const rf_cells *cells = &args->cells;
    const rf_cell corner = rf_cell_at(cells, (uint32_t)brick, 0);
    uint64_t seen = args->first ? 0 : cells->seen[brick];
    rf_vec3 brick_centre, brick_half, centre, half;
    rf_cube_extent(cells, &corner, RF_BRICK_SIDE, &brick_centre, &brick_half);

    for (uint32_t i = 0; i < args->count && ~seen; i++) {
        if (!rf_frustum_may_hold(&args->frusta[i], brick_centre, brick_half))
            continue;
        for (uint32_t bit = 0; bit < RF_BRICK_CELLS; bit++) {
            if (seen >> bit & 1)
                continue;
            const rf_cell cell = rf_cell_at(cells, (uint32_t)brick, bit);
            rf_cube_extent(cells, &cell, 1, &centre, &half);
            if (rf_cell_exists(cells, &cell) && rf_frustum_may_hold(&args->frusta[i], centre, half))
                seen |= (uint64_t)1 << bit;
        }
    }
    cells->seen[brick] = seen;
    if (args->last)
        cells->occupied[brick] &= seen;
}

#endif
