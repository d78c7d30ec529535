/* An occupancy grid's handle. */
#ifndef RF_GRID_GRID_H
#define RF_GRID_GRID_H

#include "devices/device.h"

struct rf_grid {
    rf_target target;
    rf_grid_options options; /* with the defaults filled in */
    uint8_t *memory;         /* one allocation, which starts with what a saved grid holds */
    rf_cells cells;
    rf_tally *tallies, *host_tallies;

    bool updating; /* between begin and end, when the fields below hold */
    rf_grid_update_options update;
    rf_proposal proposal;
    uint64_t point_count;
};

uint64_t rf_grid_brick_count(const rf_grid *grid);

/* The bytes at the start of the grid's memory that are its state. */
uint64_t rf_grid_state_bytes(const rf_grid *grid);

typedef struct rf_grid_totals {
    uint64_t seen, occupied[RF_MAX_GRID_LEVELS];
    double mean_value;
} rf_grid_totals;

/* Blocks. */
rf_status rf_grid_add_up(rf_grid *grid, void *queue, rf_grid_totals *totals);

#endif
