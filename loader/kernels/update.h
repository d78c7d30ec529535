/* Kernels that update a grid. No cell is proposed twice and no sum depends on timing, so an update
 * gives the same grid in every run and on every device. */
#ifndef RF_KERNELS_UPDATE_H
#define RF_KERNELS_UPDATE_H

#include <float.h>

#include "base/shuffle.h"
#include "kernels/cells.h"

/* Each level is added up in so many parts, which the host then adds in order. */
#define RF_TALLY_PARTS 2048

typedef struct rf_tally {
    double value_sum;
    uint32_t seen, occupied;
} rf_tally;

typedef struct rf_tally_cells_args {
    rf_cells cells;
    rf_tally *tallies; /* [levels][RF_TALLY_PARTS] */
} rf_tally_cells_args;

RF_SHARED void rf_tally_cells_kernel(const rf_tally_cells_args *args, uint64_t part) {
    const rf_cells *cells = &args->cells;
    const uint64_t first = part / RF_TALLY_PARTS * cells->level_bricks;
    rf_tally tally = {0, 0, 0};
    for (uint64_t brick = first + part % RF_TALLY_PARTS; brick < first + cells->level_bricks;
         brick += RF_TALLY_PARTS) {
        const uint64_t seen = cells->seen[brick];
        tally.seen += rf_count_bits(seen);
        tally.occupied += rf_count_bits(cells->occupied[brick]);
        for (uint32_t bit = 0; cells->values && bit < RF_BRICK_CELLS; bit++)
            tally.value_sum += seen >> bit & 1 ? cells->values[brick * RF_BRICK_CELLS + bit] : 0;
    }
    args->tallies[part] = tally;
}

/* The cells of one update, numbered in the order of their bricks and bits. */
typedef struct rf_proposal {
    rf_cells cells;
    uint64_t *chosen;  /* bits, for each brick */
    rf_counts *before; /* for each brick, how many are chosen in those before it */
    uint64_t key;
} rf_proposal;

typedef struct rf_choose_cells_args {
    rf_proposal proposal;
    /* Out of 2^32: any cell's chance to be chosen, and an occupied cell's second chance. */
    uint64_t chance, occupied_chance[RF_MAX_GRID_LEVELS];
} rf_choose_cells_args;

RF_SHARED void rf_choose_cells_kernel(const rf_choose_cells_args *args, uint64_t brick) {
    const rf_proposal *proposal = &args->proposal;
    const uint64_t occupied = proposal->cells.occupied[brick];
    const uint64_t occupied_chance = args->occupied_chance[brick / proposal->cells.level_bricks];
    uint64_t chosen = 0;
    for (uint32_t bit = 0; bit < RF_BRICK_CELLS; bit++) {
        const uint64_t random = rf_mix(proposal->key, brick * RF_BRICK_CELLS + bit);
        if ((uint32_t)random < args->chance ||
            (occupied >> bit & 1 && random >> 32 < occupied_chance))
            chosen |= (uint64_t)1 << bit;
    }
    chosen &= proposal->cells.seen[brick];
    proposal->chosen[brick] = chosen;
    proposal->before[brick].items = rf_count_bits(chosen);
    proposal->before[brick].invalid = 0;
}

/* The brick and bit, as brick * 64 + bit, of the proposal's cell number `number`. */
RF_SHARED uint64_t rf_proposed_cell(const rf_proposal *proposal, uint64_t number) {
    uint32_t brick = 0;
    for (uint32_t span = proposal->cells.levels * proposal->cells.level_bricks; span > 1;) {
        const uint32_t half = span / 2;
        brick += proposal->before[brick + half].items <= number ? half : 0;
        span -= half;
    }
    uint64_t chosen = proposal->chosen[brick];
    for (uint64_t earlier = number - proposal->before[brick].items; earlier; earlier--)
        chosen &= chosen - 1;
    return (uint64_t)brick * RF_BRICK_CELLS + rf_count_bits(~chosen & (chosen - 1));
}

typedef struct rf_place_points_args {
    rf_proposal proposal;
    uint64_t first;
    float *points;
} rf_place_points_args;

RF_SHARED void rf_place_points_kernel(const rf_place_points_args *args, uint64_t row) {
    const rf_cells *cells = &args->proposal.cells;
    const uint64_t index = rf_proposed_cell(&args->proposal, args->first + row);
    const rf_cell cell =
        rf_cell_at(cells, (uint32_t)(index / RF_BRICK_CELLS), index % RF_BRICK_CELLS);
    uint64_t random = rf_mix(~args->proposal.key, index);
    /* On a lattice of 256 a side, which keeps a point clear of the faces after rounding. */
    for (int axis = 0; axis < 3; axis++, random >>= 8)
        args->points[3 * row + axis] =
            rf_cell_coordinate(cells, &cell, axis, ((float)(random & 255) + 0.5f) / 256);
}

typedef struct rf_take_densities_args {
    rf_proposal proposal;
    uint64_t first;
    const float *densities;
    float step_size, decay;
} rf_take_densities_args;

RF_SHARED void rf_take_densities_kernel(const rf_take_densities_args *args, uint64_t row) {
    float *value =
        &args->proposal.cells.values[rf_proposed_cell(&args->proposal, args->first + row)];
    const float density = rf_valid_density(&args->proposal.cells, args->densities[row]);
    const float fresh = RF_MIN(density * args->step_size, FLT_MAX);
    *value = RF_MAX(fresh, *value * args->decay);
}

typedef struct rf_threshold_cells_args {
    rf_cells cells;
    float threshold;
} rf_threshold_cells_args;

RF_SHARED void rf_threshold_cells_kernel(const rf_threshold_cells_args *args, uint64_t brick) {
    uint64_t above = 0;
    for (uint32_t bit = 0; bit < RF_BRICK_CELLS; bit++)
        above |= (uint64_t)(args->cells.values[brick * RF_BRICK_CELLS + bit] > args->threshold)
                 << bit;
    args->cells.occupied[brick] = above & args->cells.seen[brick];
}

#endif
