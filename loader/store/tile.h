/* Encodes and decodes the levels and the mask of one tile. */
#ifndef RF_STORE_TILE_H
#define RF_STORE_TILE_H

#include "format/chunk.h"
#include "store/store.h"

/* A bit for each position in the tile, for each coverage. */
typedef struct rf_tile_mask {
    uint8_t bits[RF_COVERAGES][RF_BITMAP_BYTES];
} rf_tile_mask;

RF_SHARED uint32_t rf_mask_bit(const rf_tile_mask *mask, rf_coverage coverage, uint32_t position) {
    return mask->bits[coverage][position / 8] >> position % 8 & 1;
}

/* The seeds of a tile's checksums. They hold nothing of its place in a store, so it can be copied.
 */
RF_SHARED uint64_t rf_level_seed(const rf_disk_image *image, uint32_t tile, uint32_t level) {
    return image->pixel_hash + (uint64_t)tile * RF_LEVELS + level;
}

RF_SHARED uint64_t rf_mask_seed(const rf_disk_image *image, uint32_t tile) {
    return image->mask_hash + tile;
}

/* One level of one tile, in the order of lattice.h. It points into a coder. */
typedef struct rf_level_pixels {
    uint32_t pixels;
    uint8_t *planes[RF_PLANES]; /* NULL for those that the image lacks */
    const uint16_t *positions;
    /* If any pixel is left out, one of these says which: a page has for each pixel a bit for each
     * coverage, and a tile has its mask. */
    const uint8_t *covered;
    const rf_tile_mask *mask;
} rf_level_pixels;

/* Working memory for one thread. */
typedef struct rf_coder {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    uint8_t *residuals; /* room for a tile, and one plane more */
    uint8_t *lattices[2];
    rf_tile_mask mask;
    uint16_t positions[RF_TILE_PIXELS];
} rf_coder;

/* For images that have no planes outside `planes`. */
rf_status rf_coder_create(uint32_t planes, rf_coder **coder);
void rf_coder_free(rf_coder *coder);

/* About what a coder takes while it only decodes. */
size_t rf_coder_bytes(uint32_t planes);

/* The most that a tile with these planes may take on disk. */
size_t rf_tile_bound(uint32_t planes);

/* The planes of a whole tile, row by row: what encoding takes and decoding gives. */
void rf_coder_tile_planes(const rf_coder *coder, uint32_t planes, uint8_t *pointers[RF_PLANES]);

/* Appends the levels of the coder's tile to `out`, after its mask, and notes their ends in `entry`.
 * `tile` counts within the image. */
rf_status rf_tile_encode_levels(rf_coder *coder, const rf_disk_image *image, uint32_t tile,
                                rf_disk_tile *entry, rf_buffer *out);

/* Decoding takes the tile's bytes from its offset to the end of the last level wanted.
 * Each leaves the tile's mask in the coder, if it has one. */
rf_status rf_tile_decode_mask(rf_coder *coder, const rf_store *store, uint32_t tile,
                              const uint8_t *bytes);
rf_status rf_tile_decode_level(rf_coder *coder, const rf_store *store, uint32_t tile,
                               const uint8_t *bytes, uint32_t level, rf_level_pixels *decoded);

/* The planes go to `whole`, RF_TILE_PIXELS apart, or if that is NULL to rf_coder_tile_planes. */
rf_status rf_tile_decode_whole(rf_coder *coder, const rf_store *store, uint32_t tile,
                               const uint8_t *bytes, uint8_t *whole);

#endif
