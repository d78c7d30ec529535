/* A whole tile, decoded into the slot that kernels/mosaic.h reads. */
#ifndef RF_VIEWS_SLOT_H
#define RF_VIEWS_SLOT_H

#include "kernels/mosaic.h"
#include "kernels/tile_task.h"
#include "store/tile.h"

/* What a slot takes for images that have no planes outside `planes`. */
uint32_t rf_slot_bytes(uint32_t planes, bool with_mask);

/* Of one image, in slots that are sized for `slot_planes`. */
rf_slot_layout rf_slot_layout_of(const rf_disk_image *image, uint32_t slot_planes, bool with_mask);

/* Where the bytes of a slot that the host writes begin: at 0 unless a kernel decodes the tile's
 * device part, and at the slot's end if the tile has nothing else. */
uint32_t rf_slot_host_begin(const rf_store *store, uint32_t tile, bool host_part_only,
                            const rf_slot_layout *layout);

/* Writes those bytes to `to`. */
rf_status rf_slot_fill(rf_coder *coder, const rf_store *store, rf_tile_bytes tile,
                       const rf_slot_layout *layout, rf_coverage coverage, uint8_t *to);

/* Adds the task that writes the rest of the slot, from the tile's device part. */
void rf_slot_add_task(rf_tile_tasks *tasks, const rf_store *store, uint32_t tile,
                      const uint8_t *part, const rf_slot_layout *layout, uint8_t *slot);

/* The store's number for tile `index` of a rectangle of an image's tiles. */
uint32_t rf_tile_in_rect(const rf_disk_image *image, const rf_rect *tiles, uint32_t index);

#endif
