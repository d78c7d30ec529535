#include "codecs/levels/slab.h"

#include "base/error.h"
#include "codecs/levels/predict.h"

rf_slab rf_slab_of(const rf_disk_image *image, const rf_disk_map *map, const rf_map_shape *shape,
                   uint32_t number) {
    const rf_slab_shape its = rf_slab_shape_of(shape, number);
    rf_slab slab = {rf_tile_shape_of(image, 0), its.plane_count,
                    map->hash + (uint64_t)number * RF_LEVELS};
    slab.shape.width = its.rect.width;
    slab.shape.height = its.rect.height;
    return slab;
}

uint8_t *rf_slab_planes(const rf_coder *coder, uint32_t level) {
    return coder->lattices[level & 1];
}

static size_t plane_bytes(const rf_slab *slab) {
    return (size_t)slab->shape.width * slab->shape.height;
}

/* Each level's residuals follow those of the levels before it. */
static uint8_t *residuals_of(const rf_coder *coder, const rf_slab *slab,
                             const rf_level_shape *level) {
    return coder->residuals + (size_t)level->x.known * level->y.known * slab->plane_count;
}

rf_status rf_slab_encode(rf_coder *coder, const rf_slab *slab, rf_disk_slab *entry,
                         rf_buffer *out) {
    for (uint32_t level = RF_LEVELS; level-- > 0;) {
        const rf_level_shape shape = rf_level_shape_of(&slab->shape, level);
        for (size_t plane = 0; plane < slab->plane_count; plane++) {
            uint8_t *known = rf_slab_planes(coder, level + 1) + plane * plane_bytes(slab);
            uint8_t *added = residuals_of(coder, slab, &shape) + plane * shape.pixels;
            rf_lattice_split(&shape, rf_slab_planes(coder, level) + plane * plane_bytes(slab),
                             known, added);
            rf_subtract_prediction(&shape, known, added);
        }
    }
    entry->offset = out->length;
    for (uint32_t level = 0; level < RF_LEVELS; level++) {
        const rf_level_shape shape = rf_level_shape_of(&slab->shape, level);
        size_t parts[RF_MOST_SLAB_PLANES];
        for (size_t plane = 0; plane < slab->plane_count; plane++)
            parts[plane] = shape.pixels;
        if (shape.pixels)
            RF_TRY(rf_chunk_write(coder->compressor, residuals_of(coder, slab, &shape), parts,
                                  slab->plane_count, slab->seed + level, out));
        entry->level_end[level] = (uint32_t)(out->length - entry->offset);
    }
    return RF_OK;
}

size_t rf_slab_bound(void) {
    return rf_chunk_bound((size_t)RF_SLAB_BYTES) + RF_LEVELS * rf_chunk_bound(0);
}

bool rf_slab_has_possible_ends(const rf_slab *slab, const rf_disk_slab *entry) {
    for (uint32_t level = 0, start = 0; level < RF_LEVELS; start = entry->level_end[level++]) {
        const size_t raw_bytes =
            (size_t)rf_pixels_in_level(&slab->shape, level) * slab->plane_count;
        if (entry->level_end[level] < start ||
            entry->level_end[level] - start > (raw_bytes ? rf_chunk_bound(raw_bytes) : 0))
            return false;
    }
    return true;
}

bool rf_slab_is_whole(const rf_slab *slab, const rf_disk_slab *entry, const uint8_t *bytes) {
    for (uint32_t level = 0, start = 0; level < RF_LEVELS; start = entry->level_end[level++])
        if (rf_pixels_in_level(&slab->shape, level) &&
            !rf_chunk_is_whole(bytes + start, entry->level_end[level] - start, slab->seed + level))
            return false;
    return true;
}

/* Decodes a level's own pixels, given the lattices of the level before. */
static bool read_level(rf_coder *coder, const rf_slab *slab, const rf_disk_slab *entry,
                       const uint8_t *bytes, uint32_t level) {
    const rf_level_shape shape = rf_level_shape_of(&slab->shape, level);
    const uint32_t start = level ? entry->level_end[level - 1] : 0;
    if (shape.pixels && !rf_chunk_read(coder->decompressor, bytes + start,
                                       entry->level_end[level] - start, slab->seed + level,
                                       coder->residuals, (size_t)shape.pixels * slab->plane_count))
        return false;
    for (size_t plane = 0; plane < slab->plane_count; plane++)
        rf_add_prediction(&shape, rf_slab_planes(coder, level + 1) + plane * plane_bytes(slab),
                          coder->residuals + plane * shape.pixels);
    return true;
}

static void merge_level(const rf_coder *coder, const rf_slab *slab, uint32_t level,
                        uint8_t *lattices) {
    const rf_level_shape shape = rf_level_shape_of(&slab->shape, level);
    for (size_t plane = 0; plane < slab->plane_count; plane++)
        rf_lattice_merge(&shape, rf_slab_planes(coder, level + 1) + plane * plane_bytes(slab),
                         coder->residuals + plane * shape.pixels,
                         lattices + plane * plane_bytes(slab));
}

bool rf_slab_decode_level(rf_coder *coder, const rf_slab *slab, const rf_disk_slab *entry,
                          const uint8_t *bytes, uint32_t level) {
    for (uint32_t coarser = 0; coarser < level; coarser++) {
        if (!read_level(coder, slab, entry, bytes, coarser))
            return false;
        merge_level(coder, slab, coarser, rf_slab_planes(coder, coarser));
    }
    return read_level(coder, slab, entry, bytes, level);
}

bool rf_slab_decode(rf_coder *coder, const rf_slab *slab, const rf_disk_slab *entry,
                    const uint8_t *bytes, uint8_t *planes) {
    if (!rf_slab_decode_level(coder, slab, entry, bytes, RF_LEVELS - 1))
        return false;
    merge_level(coder, slab, RF_LEVELS - 1, planes);
    return true;
}
