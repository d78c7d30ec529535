/* Decodes the tiles of a store's decodable images, whatever their codec, and names any damage. */
#ifndef RF_STORE_TILE_H
#define RF_STORE_TILE_H

#include "codecs/codec.h"
#include "store/store.h"

/* One level of one tile, in the order of lattice.h. It points into a coder. */
typedef struct rf_level_pixels {
    uint32_t pixels;
    uint8_t *planes[RF_PLANES]; /* NULL for those that the image lacks, or that are left out */
    const uint16_t *positions;
    /* If any pixel is left out, one of these says which. From a page it is `covered`, with a byte
     * for each pixel and in that a bit for each rf_coverage. From a tile it is `mask`. */
    const uint8_t *covered;
    const rf_tile_mask *mask;
} rf_level_pixels;

rf_tile_parts rf_tile_parts_of(const rf_store *store, uint32_t tile, uint32_t level);

/* A tile's bytes from its offset on, as far as rf_tile_parts_of says for the level that is wanted.
 */
typedef struct rf_tile_bytes {
    uint32_t tile;
    const uint8_t *bytes;
    bool host_part_only; /* as in rf_coded_tile */
} rf_tile_bytes;

/* Each leaves the tile's mask in the coder, if it has one. */
rf_status rf_tile_decode_mask(rf_coder *coder, const rf_store *store, rf_tile_bytes tile);
rf_status rf_tile_decode_level(rf_coder *coder, const rf_store *store, rf_tile_bytes tile,
                               uint32_t level, rf_level_pixels *decoded);

/* The planes go to `whole`, RF_TILE_PIXELS apart, or if that is NULL to rf_coder_tile_planes. */
rf_status rf_tile_decode_whole(rf_coder *coder, const rf_store *store, rf_tile_bytes tile,
                               uint8_t *whole);

/* Checks a tile's device part, which starts at `part`, before it is uploaded. */
rf_status rf_tile_check_device_part(const rf_store *store, uint32_t tile, const uint8_t *part);

#endif
