#include "store/donors.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/file.h"
#include "store/tile.h"

static int by_tag(const void *a, const void *b) {
    const uint64_t first = ((const rf_donor *)a)->image->source_tag;
    const uint64_t second = ((const rf_donor *)b)->image->source_tag;
    return (first > second) - (first < second);
}

rf_status rf_donors_add(rf_buffer *donors, int fd, const rf_disk_image *images, size_t count,
                        const rf_disk_tile *tiles) {
    for (size_t i = 0; i < count; i++) {
        const rf_donor donor = {&images[i], &tiles[images[i].first_tile], fd};
        if (images[i].source_tag)
            RF_TRY(rf_buffer_append(donors, &donor, sizeof donor));
    }
    if (donors->length)
        qsort(donors->data, donors->length / sizeof(rf_donor), sizeof(rf_donor), by_tag);
    return RF_OK;
}

static size_t count_up_to(const rf_buffer *donors, uint64_t source_tag) {
    const rf_donor *all = (const rf_donor *)donors->data;
    size_t low = 0, high = donors->length / sizeof *all;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (all[middle].image->source_tag <= source_tag)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t rf_donors_find(const rf_buffer *donors, uint64_t source_tag, const rf_donor **first) {
    if (source_tag == 0 || donors->length == 0)
        return 0;
    const size_t before = count_up_to(donors, source_tag - 1);
    *first = (const rf_donor *)donors->data + before;
    return count_up_to(donors, source_tag) - before;
}

rf_status rf_donor_copy_levels(const rf_donor *donor, uint32_t tile, rf_disk_tile *entry,
                               rf_buffer *out) {
    const rf_disk_tile *old = &donor->tiles[tile];
    const uint32_t bytes = old->level_end[RF_LEVELS - 1] - old->mask_bytes;
    if (bytes > rf_tile_bound(donor->image->planes))
        return RF_ERROR_DAMAGED;
    RF_TRY(rf_buffer_reserve(out, bytes));
    uint8_t *levels = out->data + out->length;
    if (rf_file_read(donor->fd, "", levels, bytes, old->offset + old->mask_bytes) != RF_OK)
        return RF_ERROR_DAMAGED;

    const rf_tile_shape shape = rf_tile_shape_of(donor->image, tile);
    for (uint32_t level = 0, start = 0; level < RF_LEVELS; level++) {
        const uint32_t end = old->level_end[level] - old->mask_bytes;
        if (end < start || end > bytes ||
            (rf_pixels_in_level(&shape, level) &&
             !rf_chunk_is_whole(levels + start, end - start,
                                rf_level_seed(donor->image, tile, level))))
            return RF_ERROR_DAMAGED;
        entry->level_end[level] = entry->mask_bytes + end;
        start = end;
    }
    out->length += bytes;
    return RF_OK;
}
