/* Turns a visit into the records of its patches. kind.h describes the functions. */
#ifndef RF_STREAM_PATCHES_FEED_H
#define RF_STREAM_PATCHES_FEED_H

#include "stream/patches/cells.h"
#include "stream/rays/feed.h"

typedef struct rf_patch_scratch {
    rf_cell_map cells;
    uint16_t corners[RF_MOST_CELLS];
} rf_patch_scratch;

uint32_t rf_patches_list_sources(const rf_selection *selection, const rf_visit *visit,
                                 rf_source sources[RF_VISIT_SOURCES]);
size_t rf_patches_first_staged_byte(const rf_feed *feed, const rf_visit *visit,
                                    const rf_source *sources);
rf_status rf_patches_decode(const rf_feed *feed, const rf_decoding *work);

#endif
