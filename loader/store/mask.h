/* Which pixels of an image a stream leaves out, tile by tile, as the writer works it out. */
#ifndef RF_STORE_MASK_H
#define RF_STORE_MASK_H

#include "store/tile.h"

typedef struct rf_image_mask {
    rf_tile_mask **tiles; /* NULL for a tile that leaves nothing out */
    uint32_t tile_count;
} rf_image_mask;

/* Leaves out the pixels that have no ray, or 0 in `keep`. Those with 0 in `finite` count as
 * having no ray. Either array may be NULL. Sets the record's mask_hash. Needs rf_image_mask_free
 * even if it fails. */
rf_status rf_image_mask_build(rf_image_mask *mask, rf_disk_image *record, const uint8_t *keep,
                              const uint8_t *finite);
void rf_image_mask_free(rf_image_mask *mask);

/* Starts a tile at the end of `out`: appends its mask, and fills in its entry but for the levels.
 */
rf_status rf_image_mask_write(const rf_image_mask *mask, ZSTD_CCtx *zstd,
                              const rf_disk_image *record, uint32_t tile, rf_disk_tile *entry,
                              rf_buffer *out);

#endif
