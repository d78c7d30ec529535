#ifndef PACKIMAGES_SUMMARY_H
#define PACKIMAGES_SUMMARY_H

#include "dataset.h"

/* Of the good frames. Sizes in pixels are as stored. */
typedef struct totals {
    uint64_t images, jpeg_images, pixels, source_bytes;
    uint64_t in_split[RF_SPLIT_ALL];
    uint32_t longest_side_px;
} totals;

totals add_up(const dataset *set);

/* The lines under a heading, which tell what a store of `store_bytes` holds. */
void print_summary(dataset *set, const totals *sum, uint64_t store_bytes);

#endif
