/* Turns a visit into the records of its patches. */
#ifndef RF_STREAM_PATCHES_FEED_H
#define RF_STREAM_PATCHES_FEED_H

#include "stream/rays/feed.h"

rf_status rf_emit_patches(const rf_feed *feed, rf_scratch *scratch, const rf_visit *visit,
                          const uint8_t *const *bytes, void *items);

#endif
