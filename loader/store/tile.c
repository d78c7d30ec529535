#include "store/tile.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "codecs/levels/predict.h"
#include "codecs/levels/triples.h"
#include "format/planes.h"

#define ZSTD_DECOMPRESSOR_BYTES ((size_t)160 << 10)

/* Lattices alternate between two buffers, and the finest lies in this one. */
#define WHOLE_TILE ((RF_LEVELS - 1) & 1)

static size_t scratch_bytes(uint32_t planes) {
    return (3 * (size_t)rf_plane_count(planes) + 1) * RF_TILE_PIXELS;
}

size_t rf_coder_bytes(uint32_t planes) {
    return sizeof(rf_coder) + scratch_bytes(planes) + ZSTD_DECOMPRESSOR_BYTES;
}

size_t rf_tile_bound(uint32_t planes) {
    return rf_chunk_bound((size_t)rf_plane_count(planes) * RF_TILE_PIXELS) +
           RF_LEVELS * rf_chunk_bound(0) + rf_chunk_bound(sizeof(rf_tile_mask));
}

rf_status rf_coder_create(uint32_t planes, rf_coder **coder) {
    rf_coder *made = malloc(sizeof *made + scratch_bytes(planes));
    *coder = NULL;
    if (!made)
        return RF_OUT_OF_MEMORY("the codec");
    const size_t tile_bytes = (size_t)rf_plane_count(planes) * RF_TILE_PIXELS;
    made->lattices[0] = (uint8_t *)(made + 1);
    made->lattices[1] = made->lattices[0] + tile_bytes;
    made->residuals = made->lattices[1] + tile_bytes;
    made->compressor = ZSTD_createCCtx();
    made->decompressor = ZSTD_createDCtx();
    if (!made->compressor || !made->decompressor) {
        rf_coder_free(made);
        return RF_OUT_OF_MEMORY("the codec");
    }
    *coder = made;
    return RF_OK;
}

void rf_coder_free(rf_coder *coder) {
    if (!coder)
        return;
    ZSTD_freeCCtx(coder->compressor);
    ZSTD_freeDCtx(coder->decompressor);
    free(coder);
}

void rf_coder_tile_planes(const rf_coder *coder, uint32_t planes, uint8_t *pointers[RF_PLANES]) {
    rf_planes_lay_out(planes, coder->lattices[WHOLE_TILE], RF_TILE_PIXELS, pointers);
}

/* Where a level's planes lie: its own pixels, and the lattices without and with them. */
typedef struct level_planes {
    rf_level_shape shape;
    uint8_t *added[RF_PLANES], *known[RF_PLANES], *lattice[RF_PLANES];
} level_planes;

static void lay_out_level(const rf_coder *coder, uint32_t planes, const rf_tile_shape *tile,
                          uint32_t level, level_planes *at) {
    at->shape = rf_level_shape_of(tile, level);
    const size_t earlier = (size_t)at->shape.x.known * at->shape.y.known * rf_plane_count(planes);
    rf_planes_lay_out(planes, coder->residuals + earlier, at->shape.pixels, at->added);
    rf_planes_lay_out(planes, coder->lattices[~level & 1], RF_TILE_PIXELS, at->known);
    rf_planes_lay_out(planes, coder->lattices[level & 1], RF_TILE_PIXELS, at->lattice);
}

/* The level's own lattice serves as scratch: it is spent, or not yet merged. */
static rf_status write_level(rf_coder *coder, const level_planes *at, uint64_t seed,
                             rf_buffer *out) {
    const size_t pixels = at->shape.pixels;
    size_t parts[RF_PLANES], saved = 0;
    for (int plane = 0; plane < RF_PLANES; plane++)
        parts[plane] = at->added[plane] ? pixels : 0;
    if (at->added[RF_PLANE_RED]) {
        rf_triples_pack(at->added[0], pixels, at->lattice[0], parts);
        saved = 3 * pixels - parts[0] - parts[1] - parts[2];
    }
    return rf_chunk_write(coder->compressor, at->added[0] + saved, parts, RF_PLANES, seed, out);
}

static bool read_level(rf_coder *coder, const level_planes *at, uint32_t planes,
                       const uint8_t *chunk, size_t bytes, uint64_t seed) {
    const size_t pixels = at->shape.pixels, unpacked = pixels * rf_plane_count(planes);
    const uint64_t raw_bytes = rf_chunk_raw_bytes(chunk, bytes), saved = unpacked - raw_bytes;
    if (saved == 0)
        return rf_chunk_read(coder->decompressor, chunk, bytes, seed, at->added[0], raw_bytes);

    uint8_t *packed = at->lattice[0];
    if (raw_bytes > unpacked || !at->added[RF_PLANE_RED] || saved > 2 * pixels ||
        !rf_chunk_read(coder->decompressor, chunk, bytes, seed, packed, raw_bytes))
        return false;
    memcpy(at->added[0] + 3 * pixels, packed + 3 * pixels - saved, unpacked - 3 * pixels);
    return rf_triples_unpack(packed, 3 * pixels - saved, at->added[0], pixels);
}

rf_status rf_tile_encode_levels(rf_coder *coder, const rf_disk_image *image, uint32_t tile,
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

static bool read_mask(rf_coder *coder, const rf_disk_image *image, uint32_t tile,
                      const rf_disk_tile *entry, const uint8_t *bytes) {
    return !entry->mask_bytes ||
           rf_chunk_read(coder->decompressor, bytes, entry->mask_bytes, rf_mask_seed(image, tile),
                         &coder->mask, sizeof coder->mask);
}

/* Decodes the mask and the levels up to `last`, which is left unmerged in `at`. */
static bool decode_prefix(rf_coder *coder, const rf_disk_image *image, uint32_t tile,
                          const rf_disk_tile *entry, const uint8_t *bytes, uint32_t last,
                          level_planes *at) {
    if (!read_mask(coder, image, tile, entry, bytes))
        return false;

    const rf_tile_shape shape = rf_tile_shape_of(image, tile);
    for (uint32_t level = 0, start = entry->mask_bytes;; start = entry->level_end[level++]) {
        lay_out_level(coder, image->planes, &shape, level, at);
        if (at->shape.pixels &&
            !read_level(coder, at, image->planes, bytes + start, entry->level_end[level] - start,
                        rf_level_seed(image, tile, level)))
            return false;
        for (int plane = 0; plane < RF_PLANES; plane++)
            if (at->added[plane])
                rf_add_prediction(&at->shape, at->known[plane], at->added[plane]);
        if (level == last)
            return true;
        merge_level(at);
    }
}

static rf_status damaged_tile(const rf_store *store, uint32_t tile) {
    const rf_tile_shape shape = rf_store_tile_shape(store, tile);
    return RF_DAMAGED(store, "the tile at (%u, %u) of image %u (%s) fails its checksum",
                      shape.column * RF_TILE_SIDE, shape.row * RF_TILE_SIDE,
                      store->tiles[tile].image, rf_image_name(store, rf_tile_image(store, tile)));
}

static rf_status decode_tile(rf_coder *coder, const rf_store *store, uint32_t tile,
                             const uint8_t *bytes, uint32_t last, level_planes *at) {
    const rf_disk_image *image = rf_tile_image(store, tile);
    if (decode_prefix(coder, image, tile - image->first_tile, &store->tiles[tile], bytes, last, at))
        return RF_OK;
    return damaged_tile(store, tile);
}

rf_status rf_tile_decode_mask(rf_coder *coder, const rf_store *store, uint32_t tile,
                              const uint8_t *bytes) {
    const rf_disk_image *image = rf_tile_image(store, tile);
    if (read_mask(coder, image, tile - image->first_tile, &store->tiles[tile], bytes))
        return RF_OK;
    return damaged_tile(store, tile);
}

rf_status rf_tile_decode_level(rf_coder *coder, const rf_store *store, uint32_t tile,
                               const uint8_t *bytes, uint32_t level, rf_level_pixels *decoded) {
    level_planes at;
    RF_TRY(decode_tile(coder, store, tile, bytes, level, &at));
    rf_add_green(at.added, at.shape.pixels);
    const rf_tile_shape shape = rf_store_tile_shape(store, tile);
    *decoded = (rf_level_pixels){.pixels = rf_level_positions(&shape, level, coder->positions),
                                 .positions = coder->positions};
    for (int plane = 0; plane < RF_PLANES; plane++)
        decoded->planes[plane] = at.added[plane];
    decoded->mask = store->tiles[tile].mask_bytes ? &coder->mask : NULL;
    return RF_OK;
}

rf_status rf_tile_decode_whole(rf_coder *coder, const rf_store *store, uint32_t tile,
                               const uint8_t *bytes, uint8_t *whole) {
    level_planes at;
    RF_TRY(decode_tile(coder, store, tile, bytes, RF_LEVELS - 1, &at));
    if (whole)
        rf_planes_lay_out(rf_tile_image(store, tile)->planes, whole, RF_TILE_PIXELS, at.lattice);
    merge_level(&at);
    rf_add_green(at.lattice, (size_t)at.shape.x.count * at.shape.y.count);
    return RF_OK;
}
