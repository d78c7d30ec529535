/* Pages are written last, and need the coarse levels of every tile. For a JPEG tile that would mean
 * decoding it all again, so its coarse colours are saved in the spool, an unlinked temporary file
 * beside the store. It takes 3 KiB for a whole RGB tile. */
#ifndef RF_STORE_SPOOL_H
#define RF_STORE_SPOOL_H

#include "base/buffer.h"
#include "store/tile.h"

/* All zeros is an empty one. */
typedef struct rf_spool {
    char *path; /* for messages; NULL until the file is needed */
    int fd;
    uint64_t length;
    rf_buffer image_starts; /* a uint64_t for each image */
} rf_spool;

bool rf_is_spooled(const rf_disk_image *image);

/* A whole tile's colours, with `step` bytes from pixel to pixel and `pitch` from row to row. */
typedef struct rf_tile_colors {
    const uint8_t *planes[3]; /* green or grey, red and blue */
    size_t step, pitch;
} rf_tile_colors;

/* Appends what the spool holds of a tile to `out`. `tile` counts within the image. */
rf_status rf_spool_pick(rf_coder *coder, const rf_disk_image *image, uint32_t tile,
                        const rf_tile_colors *colors, rf_buffer *out);

/* Writes what rf_spool_pick gave for the next image, which may be nothing. rf_spool_keep then
 * commits it. */
rf_status rf_spool_write(rf_spool *spool, const char *partial_path, const rf_buffer *picks);
void rf_spool_keep(rf_spool *spool, const rf_buffer *picks);

/* Tells the system that the tile will be read soon. */
void rf_spool_prefetch(const rf_spool *spool, const rf_store *store, uint32_t tile);

#define RF_SPOOL_TILE_BYTES (3 * 32 * 32 + RF_CHECKSUM_BYTES)

/* Reads a tile into `memory`, and points the colour planes of `planes` at one of its levels. */
rf_status rf_spool_read(const rf_spool *spool, const rf_store *store, uint32_t tile, uint32_t level,
                        uint8_t memory[RF_SPOOL_TILE_BYTES], uint8_t *planes[RF_PLANES]);

void rf_spool_close(rf_spool *spool);

#endif
