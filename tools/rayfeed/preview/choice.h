/* Which views stand for a capture that has too many to show. */
#ifndef RAYFEED_PREVIEW_CHOICE_H
#define RAYFEED_PREVIEW_CHOICE_H

#include <rayfeed.h>

void count_splits(const rf_store *store, uint32_t counts[RF_SPLIT_ALL]);

/* Writes up to `most` indices in rising order, and returns how many. They are spread evenly within
 * each split, and every split has one if `most` allows. */
uint32_t choose_views(const rf_store *store, uint32_t most, uint32_t *indices);

#endif
