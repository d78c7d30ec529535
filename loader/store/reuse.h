/* Images that earlier writers have compressed already, found by their source tags. */
#ifndef RF_STORE_REUSE_H
#define RF_STORE_REUSE_H

#include "base/buffer.h"
#include "format/format.h"

typedef struct rf_reusable {
    const rf_disk_image *image;
    const rf_disk_tile *tiles;
    int fd;
} rf_reusable;

/* Adds the tagged ones of `count` images in the file `fd` to a buffer of rf_reusable. The tables
 * must outlive it. */
rf_status rf_reusables_add(rf_buffer *reusables, int fd, const rf_disk_image *images, size_t count,
                           const rf_disk_tile *tiles);

/* Those with the tag lie side by side; returns how many there are. */
size_t rf_reusables_find(const rf_buffer *reusables, uint64_t source_tag,
                         const rf_reusable **first);

/* Appends the levels of a reusable tile to `out`, and notes their ends in `entry`. The file may
 * have been damaged, or be written over at this moment; then the result is RF_ERROR_DAMAGED. */
rf_status rf_reusable_copy_tile(const rf_reusable *earlier, uint32_t tile, rf_disk_tile *entry,
                                rf_buffer *out);

#endif
