/* Work for the kernel that decodes the device parts of tiles. The tasks travel as its arguments, so
 * they take no device memory. */
#ifndef RF_KERNELS_TILE_TASK_H
#define RF_KERNELS_TILE_TASK_H

#include "format/lattice.h"
#include "kernels/record.h"

/* Few enough to fit into the 4 KiB that a kernel's arguments may take. */
#define RF_MOST_TILE_TASKS 60

/* A task names the rows that it needs in stripes of this many, with a bit for each. */
#define RF_STRIPE_ROWS (RF_TILE_SIDE / 32)
#define RF_ALL_STRIPES UINT32_MAX

typedef enum rf_tile_output {
    RF_FILL_SLOT,        /* the colour planes of a slot */
    RF_FILL_USABLE_SLOT, /* those, and a mask in which every pixel is usable */
    RF_COLOR_RECORDS, /* the colours of those records, written by the host, that are in the tile */
    RF_WRITE_RECORDS  /* whole records, for a pick of a level that has only colour and no mask */
} rf_tile_output;

typedef struct rf_tile_task {
    const uint8_t *part; /* on the device, at a multiple of RF_PART_ALIGNMENT */
    uint8_t *to;         /* the slot, or the first record */
    uint32_t part_bytes;
    uint32_t stripes;
    uint16_t width, height;
    uint8_t output; /* an rf_tile_output */
    bool grey;

    /* For records. The pick is the level's pixels numbered (first + i * step) % pixels. */
    uint64_t address;
    uint32_t count;
    uint16_t first, step;
    rf_pixel_grid grids[2];
} rf_tile_task;

/* On the device a part is aligned and padded to this, since kernels read it in whole words. */
#define RF_PART_ALIGNMENT 16

typedef struct rf_tile_tasks {
    uint32_t count;
    uint32_t mask_offset;    /* within a slot */
    rf_record_layout layout; /* of records */
    rf_tile_task tasks[RF_MOST_TILE_TASKS];
} rf_tile_tasks;

static_assert(sizeof(rf_tile_tasks) <= 4096, "older GPUs and drivers take no larger arguments");

/* The stripes that hold `count` rows, which is at least one, from row `first` on. */
RF_SHARED uint32_t rf_stripes_of(uint32_t first, uint32_t count) {
    return (UINT32_MAX << first / RF_STRIPE_ROWS) &
           (UINT32_MAX >> (31 - (first + count - 1) / RF_STRIPE_ROWS));
}

#endif
