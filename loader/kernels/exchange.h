/* Kernels that fill a grid, and convert it to and from nerfacc's layout. A thread takes a brick. */
#ifndef RF_KERNELS_EXCHANGE_H
#define RF_KERNELS_EXCHANGE_H

#include "kernels/cells.h"

typedef struct rf_fill_grid_args {
    rf_cells cells;
} rf_fill_grid_args;

RF_SHARED void rf_fill_grid_kernel(const rf_fill_grid_args *args, uint64_t brick) {
    const rf_cells *cells = &args->cells;
    uint64_t existing = 0;
    for (uint32_t bit = 0; bit < RF_BRICK_CELLS; bit++) {
        const rf_cell cell = rf_cell_at(cells, (uint32_t)brick, bit);
        existing |= (uint64_t)rf_cell_exists(cells, &cell) << bit;
        if (cells->values)
            cells->values[brick * RF_BRICK_CELLS + bit] = 0;
    }
    cells->seen[brick] = cells->occupied[brick] = existing;
}

RF_SHARED size_t rf_nerfacc_index(const rf_cells *cells, const rf_cell *cell) {
    size_t index = cell->level;
    for (int axis = 0; axis < 3; axis++)
        index = index * cells->resolution[axis] + cell->at[axis];
    return index;
}

typedef struct rf_import_grid_args {
    rf_cells cells;
    const uint8_t *binaries;
    const float *values;
} rf_import_grid_args;

RF_SHARED void rf_import_grid_kernel(const rf_import_grid_args *args, uint64_t brick) {
    const rf_cells *cells = &args->cells;
    uint64_t occupied = 0, seen = 0;
    for (uint32_t bit = 0; bit < RF_BRICK_CELLS; bit++) {
        const rf_cell cell = rf_cell_at(cells, (uint32_t)brick, bit);
        if (!rf_cell_exists(cells, &cell))
            continue;
        const size_t index = rf_nerfacc_index(cells, &cell);
        if (args->binaries)
            occupied |= (uint64_t)(args->binaries[index] != 0) << bit;
        if (args->values) {
            const float value = rf_valid_density(cells, args->values[index]);
            seen |= (uint64_t)(value >= 0) << bit;
            cells->values[brick * RF_BRICK_CELLS + bit] = RF_MAX(value, 0);
        }
    }
    if (args->values)
        cells->seen[brick] = seen;
    cells->occupied[brick] =
        (args->binaries ? occupied : cells->occupied[brick]) & cells->seen[brick];
}

typedef struct rf_export_grid_args {
    rf_cells cells;
    uint8_t *binaries;
    float *values;
} rf_export_grid_args;

RF_SHARED void rf_export_grid_kernel(const rf_export_grid_args *args, uint64_t brick) {
    const rf_cells *cells = &args->cells;
    for (uint32_t bit = 0; bit < RF_BRICK_CELLS; bit++) {
        const rf_cell cell = rf_cell_at(cells, (uint32_t)brick, bit);
        if (!rf_cell_exists(cells, &cell))
            continue;
        const size_t index = rf_nerfacc_index(cells, &cell);
        if (args->binaries)
            args->binaries[index] = cells->occupied[brick] >> bit & 1;
        if (args->values)
            args->values[index] =
                cells->seen[brick] >> bit & 1 ? cells->values[brick * RF_BRICK_CELLS + bit] : -1;
    }
}

#endif
