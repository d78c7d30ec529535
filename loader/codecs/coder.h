/* What all codecs share: a thread's memory, a tile's mask, and the seeds of its checksums. */
#ifndef RF_CODECS_CODER_H
#define RF_CODECS_CODER_H

#include "format/chunk.h"
#include "format/lattice.h"

/* A bit for each position in the tile, for each coverage. */
typedef struct rf_tile_mask {
    uint8_t bits[RF_COVERAGES][RF_BITMAP_BYTES];
} rf_tile_mask;

RF_SHARED uint32_t rf_mask_bit(const rf_tile_mask *mask, rf_coverage coverage, uint32_t position) {
    return mask->bits[coverage][position / 8] >> position % 8 & 1;
}

/* The seeds of a tile's checksums. They do not depend on its offset, so a tile can be copied to
 * another store as it is. */
RF_SHARED uint64_t rf_level_seed(const rf_disk_image *image, uint32_t tile, uint32_t level) {
    return image->pixel_hash + (uint64_t)tile * RF_LEVELS + level;
}

RF_SHARED uint64_t rf_mask_seed(const rf_disk_image *image, uint32_t tile) {
    return image->mask_hash + tile;
}

/* Working memory for one thread. */
typedef struct rf_coder {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    uint8_t *residuals; /* room for a tile, and one plane more */
    /* Levels alternate between the two buffers. A whole tile ends up in the second. */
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

#endif
