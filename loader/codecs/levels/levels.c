#include "codecs/levels/levels.h"

#include <string.h>

#include "base/error.h"
#include "codecs/levels/predict.h"
#include "codecs/levels/triples.h"
#include "format/planes.h"

static_assert(RF_LEVELS % 2 == 0, "the finest lattice must end up in rf_coder_tile_planes");

/* Where a level's planes lie: its own pixels, and the lattices without and with them. */
typedef struct level_planes {
    rf_level_shape shape;
    int first; /* the plane that the others follow */
    uint8_t *added[RF_PLANES], *known[RF_PLANES], *lattice[RF_PLANES];
} level_planes;

static void lay_out_level(const rf_coder *coder, uint32_t planes, const rf_tile_shape *tile,
                          uint32_t level, level_planes *at) {
    at->shape = rf_level_shape_of(tile, level);
    at->first = __builtin_ctz(planes);
    const size_t earlier = (size_t)at->shape.x.known * at->shape.y.known * rf_plane_count(planes);
    rf_planes_lay_out(planes, coder->residuals + earlier, at->shape.pixels, at->added);
    rf_planes_lay_out(planes, coder->lattices[~level & 1], RF_TILE_PIXELS, at->known);
    rf_planes_lay_out(planes, coder->lattices[level & 1], RF_TILE_PIXELS, at->lattice);
}

/* The level's lattice serves as scratch memory here and in read_level. The encoder has already
 * split it, and the decoder has yet to fill it. */
static rf_status write_level(rf_coder *coder, const level_planes *at, uint64_t seed,
                             rf_buffer *out) {
    const size_t pixels = at->shape.pixels;
    size_t parts[RF_PLANES], saved = 0;
    for (int plane = 0; plane < RF_PLANES; plane++)
        parts[plane] = at->added[plane] ? pixels : 0;
    if (at->added[RF_PLANE_RED]) {
        rf_triples_pack(at->added[at->first], pixels, at->lattice[at->first], parts);
        saved = 3 * pixels - parts[0] - parts[1] - parts[2];
    }
    return rf_chunk_write(coder->compressor, at->added[at->first] + saved, parts, RF_PLANES, seed,
                          out);
}

static bool read_level(rf_coder *coder, const level_planes *at, uint32_t planes,
                       const uint8_t *chunk, size_t bytes, uint64_t seed) {
    const size_t pixels = at->shape.pixels, unpacked = pixels * rf_plane_count(planes);
    const uint64_t raw_bytes = rf_chunk_raw_bytes(chunk, bytes), saved = unpacked - raw_bytes;
    if (saved == 0)
        return rf_chunk_read(coder->decompressor, chunk, bytes, seed, at->added[at->first],
                             raw_bytes);

    uint8_t *packed = at->lattice[at->first];
    if (raw_bytes > unpacked || !at->added[RF_PLANE_RED] || saved > 2 * pixels ||
        !rf_chunk_read(coder->decompressor, chunk, bytes, seed, packed, raw_bytes))
        return false;
    memcpy(at->added[at->first] + 3 * pixels, packed + 3 * pixels - saved, unpacked - 3 * pixels);
    return rf_triples_unpack(packed, 3 * pixels - saved, at->added[at->first], pixels);
}

rf_status rf_levels_encode(rf_coder *coder, const rf_disk_image *image, uint32_t tile,
                           rf_disk_tile *entry, rf_buffer *out) {
    const rf_tile_shape shape = rf_tile_shape_of(image, tile);
    level_planes levels[RF_LEVELS];
    for (uint32_t level = 0; level < RF_LEVELS; level++)
        lay_out_level(coder, image->planes, &shape, level, &levels[level]);

    rf_subtract_green(levels[RF_LEVELS - 1].lattice, (size_t)shape.width * shape.height);
    for (uint32_t level = RF_LEVELS; level-- > 0;) {
        const level_planes *at = &levels[level];
        for (int plane = 0; plane < RF_PLANES; plane++) {
            if (!at->added[plane])
                continue;
            rf_lattice_split(&at->shape, at->lattice[plane], at->known[plane], at->added[plane]);
            rf_subtract_prediction(&at->shape, at->known[plane], at->added[plane]);
        }
    }
    for (uint32_t level = 0; level < RF_LEVELS; level++) {
        if (levels[level].shape.pixels)
            RF_TRY(write_level(coder, &levels[level], rf_level_seed(image, tile, level), out));
        entry->level_end[level] = (uint32_t)(out->length - entry->offset);
    }
    return RF_OK;
}

static void merge_level(const level_planes *at) {
    for (int plane = 0; plane < RF_PLANES; plane++)
        if (at->added[plane])
            rf_lattice_merge(&at->shape, at->known[plane], at->added[plane], at->lattice[plane]);
}

/* Decodes the levels up to `last`, which is left unmerged in `at`. */
static bool decode_prefix(rf_coder *coder, const rf_coded_tile *tile, uint32_t last,
                          level_planes *at) {
    const rf_disk_image *image = tile->image;
    const rf_disk_tile *entry = tile->entry;
    const rf_tile_shape shape = rf_tile_shape_of(image, tile->index);
    for (uint32_t level = 0, start = entry->mask_bytes;; start = entry->level_end[level++]) {
        lay_out_level(coder, image->planes, &shape, level, at);
        if (at->shape.pixels &&
            !read_level(coder, at, image->planes, tile->bytes + start,
                        entry->level_end[level] - start, rf_level_seed(image, tile->index, level)))
            return false;
        for (int plane = 0; plane < RF_PLANES; plane++)
            if (at->added[plane])
                rf_add_prediction(&at->shape, at->known[plane], at->added[plane]);
        if (level == last)
            return true;
        merge_level(at);
    }
}

static bool decode_level(rf_coder *coder, const rf_coded_tile *tile, uint32_t level,
                         uint8_t *planes[RF_PLANES]) {
    level_planes at;
    if (!decode_prefix(coder, tile, level, &at))
        return false;
    rf_add_green(at.added, at.shape.pixels);
    memcpy(planes, at.added, sizeof at.added);
    return true;
}

static bool decode_whole(rf_coder *coder, const rf_coded_tile *tile, uint8_t *whole) {
    level_planes at;
    if (!decode_prefix(coder, tile, RF_LEVELS - 1, &at))
        return false;
    if (whole)
        rf_planes_lay_out(tile->image->planes, whole, RF_TILE_PIXELS, at.lattice);
    merge_level(&at);
    rf_add_green(at.lattice, (size_t)at.shape.x.count * at.shape.y.count);
    return true;
}

static bool takes_planes(uint32_t planes) {
    rf_sample_format format;
    return rf_sample_format_of(planes, &format);
}

static bool has_possible_ends(const rf_disk_tile *entry, const rf_tile_shape *shape) {
    for (uint32_t level = 0, start = entry->mask_bytes; level < RF_LEVELS;
         start = entry->level_end[level++]) {
        const uint32_t end = entry->level_end[level];
        if (end < start || (end != start && !rf_pixels_in_level(shape, level)))
            return false;
    }
    return true;
}

static bool is_whole(const rf_coded_tile *tile) {
    const rf_disk_tile *entry = tile->entry;
    const rf_tile_shape shape = rf_tile_shape_of(tile->image, tile->index);
    for (uint32_t level = 0, start = entry->mask_bytes; level < RF_LEVELS;
         start = entry->level_end[level++])
        if (rf_pixels_in_level(&shape, level) &&
            !rf_chunk_is_whole(tile->bytes + start, entry->level_end[level] - start,
                               rf_level_seed(tile->image, tile->index, level)))
            return false;
    return true;
}

static rf_tile_parts parts(const rf_disk_tile *entry, uint32_t level) {
    return (rf_tile_parts){.host_bytes = entry->level_end[level]};
}

const rf_tile_codec rf_levels_codec = {
    .takes_planes = takes_planes,
    .has_possible_ends = has_possible_ends,
    .is_whole = is_whole,
    .parts = parts,
    .decode_level = decode_level,
    .decode_whole = decode_whole,
};
