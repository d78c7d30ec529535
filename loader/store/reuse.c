#include "store/reuse.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/file.h"
#include "store/tile.h"

static int by_tag(const void *a, const void *b) {
    const uint64_t first = ((const rf_reusable *)a)->image->source_tag;
    const uint64_t second = ((const rf_reusable *)b)->image->source_tag;
    return (first > second) - (first < second);
}

rf_status rf_reusables_add(rf_buffer *reusables, int fd, const rf_disk_image *images, size_t count,
                           const rf_disk_tile *tiles) {
    for (size_t i = 0; i < count; i++) {
        const rf_reusable earlier = {&images[i], &tiles[images[i].first_tile], fd};
        if (images[i].source_tag)
            RF_TRY(rf_buffer_append(reusables, &earlier, sizeof earlier));
    }
    if (reusables->length)
        qsort(reusables->data, reusables->length / sizeof(rf_reusable), sizeof(rf_reusable),
              by_tag);
    return RF_OK;
}

static size_t count_up_to(const rf_buffer *reusables, uint64_t source_tag) {
    const rf_reusable *all = (const rf_reusable *)reusables->data;
    size_t low = 0, high = reusables->length / sizeof *all;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (all[middle].image->source_tag <= source_tag)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t rf_reusables_find(const rf_buffer *reusables, uint64_t source_tag,
                         const rf_reusable **first) {
    if (source_tag == 0 || reusables->length == 0)
        return 0;
    const size_t before = count_up_to(reusables, source_tag - 1);
    *first = (const rf_reusable *)reusables->data + before;
    return count_up_to(reusables, source_tag) - before;
}

rf_status rf_reusable_copy_tile(const rf_reusable *earlier, uint32_t tile, rf_disk_tile *entry,
                                rf_buffer *out) {
    const rf_disk_tile *old = &earlier->tiles[tile];
    const uint32_t bytes = old->level_end[RF_LEVELS - 1] - old->mask_bytes;
    if (bytes > rf_tile_bound(earlier->image->planes))
        return RF_ERROR_DAMAGED;
    RF_TRY(rf_buffer_reserve(out, bytes));
    uint8_t *levels = out->data + out->length;
    if (rf_file_read(earlier->fd, "", levels, bytes, old->offset + old->mask_bytes) != RF_OK)
        return RF_ERROR_DAMAGED;

    const rf_tile_shape shape = rf_tile_shape_of(earlier->image, tile);
    for (uint32_t level = 0, start = 0; level < RF_LEVELS; level++) {
        const uint32_t end = old->level_end[level] - old->mask_bytes;
        if (end < start || end > bytes ||
            (rf_pixels_in_level(&shape, level) &&
             !rf_chunk_is_whole(levels + start, end - start,
                                rf_level_seed(earlier->image, tile, level))))
            return RF_ERROR_DAMAGED;
        entry->level_end[level] = entry->mask_bytes + end;
        start = end;
    }
    out->length += bytes;
    return RF_OK;
}
