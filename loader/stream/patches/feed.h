/* Turns a visit into the records of its patches. kind.h describes the functions. */
#ifndef RF_STREAM_PATCHES_FEED_H
#define RF_STREAM_PATCHES_FEED_H

#include "stream/patches/fits.h"
#include "stream/rays/feed.h"

typedef struct rf_patch_scratch {
    rf_fit_table table;
    uint16_t listed[RF_TILE_PIXELS];
    uint16_t corners[RF_TILE_PIXELS / 4]; /* a job stages at most a tile's worth of pixels */
} rf_patch_scratch;

uint32_t rf_patches_list_sources(const rf_selection *selection, const rf_visit *visit,
                                 rf_source sources[RF_VISIT_SOURCES]);
size_t rf_patches_first_staged_byte(const rf_feed *feed, const rf_visit *visit,
                                    const rf_source *sources);
rf_status rf_patches_decode(const rf_feed *feed, const rf_decoding *work);

#endif
