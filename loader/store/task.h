/* Hands the device part of a store's tile to the decoding kernel. */
#ifndef RF_STORE_TASK_H
#define RF_STORE_TASK_H

#include "kernels/tile_task.h"
#include "store/tile.h"

/* Appends a task for all rows of the tile, whose device part lies at `part` on the device. Its
 * output is left to set. */
RF_SHARED rf_tile_task *rf_tile_add_task(rf_tile_tasks *tasks, const rf_store *store, uint32_t tile,
                                         const uint8_t *part) {
    const rf_tile_shape shape = rf_store_tile_shape(store, tile);
    rf_tile_task *task = &tasks->tasks[tasks->count++];
    *task = (rf_tile_task){.part = part,
                           .part_bytes = rf_tile_parts_of(store, tile, RF_LEVELS - 1).device_bytes,
                           .stripes = RF_ALL_STRIPES,
                           .width = (uint16_t)shape.width,
                           .height = (uint16_t)shape.height,
                           .grey = !(rf_tile_image(store, tile)->planes >> RF_PLANE_RED & 1)};
    return task;
}

/* What a device part takes on the device. */
RF_SHARED uint32_t rf_padded_part_bytes(rf_tile_parts parts) {
    return (uint32_t)rf_round_up(parts.device_bytes, RF_PART_ALIGNMENT);
}

#endif
