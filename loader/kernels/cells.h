/* An occupancy grid as kernels see it. Cells lie in bricks of 4x4x4, one word of bits each, so that
 * one load serves several steps of a ray and one comparison skips 64 empty cells. */
#ifndef RF_KERNELS_CELLS_H
#define RF_KERNELS_CELLS_H

#include "base/portable.h"
#include "rayfeed.h"

#define RF_BRICK_SIDE 4
#define RF_BRICK_CELLS 64

typedef struct rf_cells {
    uint64_t *occupied;
    uint64_t *seen; /* clear for unseen cells, and for those of a brick that are past the grid */
    float *values;  /* 64 for each brick; NULL if the grid has only bits */
    unsigned long long *invalid_count;
    uint32_t resolution[3], bricks[3];
    uint32_t levels, level_bricks;
    float centre[3], half[3]; /* of level 0 */
} rf_cells;

typedef struct rf_cell {
    uint32_t level, at[3];
} rf_cell;

/* What a scan adds up. */
typedef struct rf_counts {
    uint64_t items, invalid;
} rf_counts;

RF_SHARED uint32_t rf_count_bits(uint64_t bits) {
#ifdef __CUDA_ARCH__
    return (uint32_t)__popcll(bits);
#else
    return (uint32_t)__builtin_popcountll(bits);
#endif
}

/* The density itself, or 0 for a NaN or infinite one, which is counted. */
RF_SHARED float rf_valid_density(const rf_cells *cells, float density) {
    if (fabsf(density) < INFINITY)
        return density;
#ifdef __CUDA_ARCH__
    atomicAdd(cells->invalid_count, 1ULL);
#else
    ++*cells->invalid_count;
#endif
    return 0;
}

RF_SHARED rf_box rf_level_box(const rf_cells *cells, uint32_t level) {
    rf_box box;
    for (int axis = 0; axis < 3; axis++) {
        const float half = cells->half[axis] * (float)(1U << level);
        box.min[axis] = cells->centre[axis] - half;
        box.max[axis] = cells->centre[axis] + half;
    }
    return box;
}

RF_SHARED uint32_t rf_brick_of(const rf_cells *cells, const rf_cell *cell) {
    const uint32_t x = cell->at[0] / RF_BRICK_SIDE, y = cell->at[1] / RF_BRICK_SIDE;
    return cell->level * cells->level_bricks + (x * cells->bricks[1] + y) * cells->bricks[2] +
           cell->at[2] / RF_BRICK_SIDE;
}

RF_SHARED uint32_t rf_bit_of(const rf_cell *cell) {
    return (cell->at[0] & 3) << 4 | (cell->at[1] & 3) << 2 | (cell->at[2] & 3);
}

/* 4 if the cell's brick is empty, 2 if its eighth of the brick is, and otherwise 1. */
RF_SHARED uint32_t rf_empty_block_side(uint64_t brick, const rf_cell *cell) {
    const uint32_t first_eighth = 0x330033, even_coordinates = 0x2a;
    if (brick == 0)
        return RF_BRICK_SIDE;
    return brick >> (rf_bit_of(cell) & even_coordinates) & first_eighth ? 1 : 2;
}

RF_SHARED rf_cell rf_cell_at(const rf_cells *cells, uint32_t brick, uint32_t bit) {
    const uint32_t within = brick % cells->level_bricks, column = within / cells->bricks[2];
    const rf_cell cell = {brick / cells->level_bricks,
                          {column / cells->bricks[1] * RF_BRICK_SIDE + (bit >> 4),
                           column % cells->bricks[1] * RF_BRICK_SIDE + (bit >> 2 & 3),
                           within % cells->bricks[2] * RF_BRICK_SIDE + (bit & 3)}};
    return cell;
}

RF_SHARED bool rf_cell_exists(const rf_cells *cells, const rf_cell *cell) {
    return cell->at[0] < cells->resolution[0] && cell->at[1] < cells->resolution[1] &&
           cell->at[2] < cells->resolution[2];
}

/* The world coordinate of a point `offset` cells past a cell's low face. */
RF_SHARED float rf_cell_coordinate(const rf_cells *cells, const rf_cell *cell, int axis,
                                   float offset) {
    const float fraction = ((float)cell->at[axis] + offset) / (float)cells->resolution[axis];
    return cells->centre[axis] +
           (2 * fraction - 1) * cells->half[axis] * (float)(1U << cell->level);
}

#endif
