/* Pages: a second copy of the coarse levels, which gathers one level of many tiles into one read.
 *
 * A page holds, for each plane in turn and last for the coverage bits, the level's pixels of each
 * of its tiles that has that plane. */
#ifndef RF_STORE_PAGE_H
#define RF_STORE_PAGE_H

#include "store/spool.h"

#define RF_PAGE_PARTS (RF_PLANES + 1)

/* The most that a page of images with these planes may take on disk. */
size_t rf_page_bound(uint32_t planes);

/* Appends a page to `out`, given its level and tiles, which it reads from the store's file and the
 * spool. Fills in the page's hash, its length, and its offset within `out`. */
rf_status rf_page_encode(rf_coder *coder, const rf_store *store, const rf_spool *spool,
                         rf_disk_page *page, rf_buffer *out);

/* A position in a decoded page. It points into a coder. */
typedef struct rf_page_reader {
    rf_coder *coder;
    const rf_store *store;
    uint32_t level;
    uint8_t *parts[RF_PAGE_PARTS];
} rf_page_reader;

rf_status rf_page_decode(rf_coder *coder, const rf_store *store, const rf_disk_page *page,
                         const uint8_t *bytes, rf_page_reader *reader);

/* Steps over `tile`, which must be the page's next, and gives its pixels unless `decoded` is NULL.
 */
void rf_page_next(rf_page_reader *reader, uint32_t tile, rf_level_pixels *decoded);

#endif
