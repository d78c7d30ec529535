/* Images that earlier writers have compressed already, found by their source tags. */
#ifndef RF_STORE_DONORS_H
#define RF_STORE_DONORS_H

#include "base/buffer.h"
#include "store/format.h"

typedef struct rf_donor {
    const rf_disk_image *image;
    const rf_disk_tile *tiles;
    int fd;
} rf_donor;

/* Adds the tagged ones of `count` images in the file `fd` to a buffer of rf_donor. The tables must
 * outlive it. */
rf_status rf_donors_add(rf_buffer *donors, int fd, const rf_disk_image *images, size_t count,
                        const rf_disk_tile *tiles);

/* Those with the tag lie side by side; returns how many there are. */
size_t rf_donors_find(const rf_buffer *donors, uint64_t source_tag, const rf_donor **first);

/* Appends the levels of a donor's tile to `out`, and notes their ends in `entry`. The file may have
 * been damaged, or be written over at this moment; then the result is RF_ERROR_DAMAGED. */
rf_status rf_donor_copy_levels(const rf_donor *donor, uint32_t tile, rf_disk_tile *entry,
                               rf_buffer *out);

#endif
