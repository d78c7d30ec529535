/* A saved grid is its shape, its state as it lies in memory, and a checksum of both. */
#ifndef RF_GRID_SAVED_H
#define RF_GRID_SAVED_H

#include "rayfeed.h"

typedef struct rf_saved_shape {
    char magic[4];
    uint32_t version;
    rf_box box;
    uint32_t resolution[3], levels, bits_only, reserved;
} rf_saved_shape;

static inline uint64_t rf_saved_grid_bytes(uint64_t state_bytes) {
    return sizeof(rf_saved_shape) + state_bytes + sizeof(uint64_t);
}

#endif
