/* Writes decoded pixels as the records of kernels/record.h. */
#ifndef RF_STREAM_RAYS_RECORDS_H
#define RF_STREAM_RAYS_RECORDS_H

#include "kernels/record.h"
#include "store/tile.h"
#include "stream/selection.h"

/* The smallest records that hold any pixel of the selection. */
rf_record_layout rf_record_layout_for(const rf_selection *selection);

/* The pixels to write: those listed, or with no list a run from `first`. */
typedef struct rf_pixel_list {
    const uint16_t *listed;
    uint32_t first, count;
} rf_pixel_list;

/* What the records of a chosen tile have in common. */
uint64_t rf_address_of(const rf_record_layout *layout, const rf_selection *selection,
                       uint32_t tile);

/* Colour that is left to a kernel is written as zero. */
void rf_write_records(const rf_record_layout *layout, const rf_level_pixels *decoded,
                      uint64_t address, rf_pixel_list pixels, uint32_t *records);

#endif
