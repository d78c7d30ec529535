#include "store/reuse.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/file.h"
#include "codecs/codec.h"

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
    const rf_tile_codec *codec = rf_codec_of(earlier->image);
    const rf_disk_tile *old = &earlier->tiles[tile];
    const rf_tile_shape shape = rf_tile_shape_of(earlier->image, tile);
    const uint32_t bytes = old->level_end[RF_LEVELS - 1] - old->mask_bytes;
    if (!codec->has_possible_ends(old, &shape) || bytes > rf_tile_bound(earlier->image->planes))
        return RF_ERROR_DAMAGED;
    RF_TRY(rf_buffer_reserve(out, bytes));
    if (rf_file_read(earlier->fd, "", out->data + out->length, bytes,
                     old->offset + old->mask_bytes) != RF_OK)
        return RF_ERROR_DAMAGED;

    for (uint32_t level = 0; level < RF_LEVELS; level++)
        entry->level_end[level] = entry->mask_bytes + old->level_end[level] - old->mask_bytes;
    const rf_coded_tile copy = {
        .image = earlier->image, .entry = entry, .index = tile, .bytes = out->data + entry->offset};
    if (!codec->is_whole(&copy))
        return RF_ERROR_DAMAGED;
    out->length += bytes;
    return RF_OK;
}
