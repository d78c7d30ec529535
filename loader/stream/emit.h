/* Turns the bytes of a visit into its records. */
#ifndef RF_STREAM_EMIT_H
#define RF_STREAM_EMIT_H

#include "kernels/record.h"
#include "store/tile.h"
#include "stream/order.h"

/* The smallest records that hold any pixel of the selection. */
rf_record_layout rf_record_layout_for(const rf_selection *selection);

/* Working memory for one thread. */
typedef struct rf_emitter {
    const rf_order *order;
    rf_record_layout layout;
    rf_coder *coder;
    uint16_t usable[RF_TILE_PIXELS];
    uint16_t picked[RF_TILE_PIXELS];
} rf_emitter;

/* `bytes` is the unit's extent. Writes visit->count records. */
rf_status rf_emit_visit(rf_emitter *emitter, const rf_visit *visit, const uint8_t *bytes,
                        uint32_t *records);

#endif
