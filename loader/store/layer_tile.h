/* Decodes the slabs of a store's maps, and names any damage. A coder needs RF_SLAB_CODER_PLANES. */
#ifndef RF_STORE_LAYER_TILE_H
#define RF_STORE_LAYER_TILE_H

#include "store/layers.h"

/* Decodes all of a slab, whose bytes are given, into `planes`. */
rf_status rf_map_decode_slab(rf_coder *coder, const rf_map *map, uint32_t number,
                             const uint8_t *bytes, uint8_t *planes);

/* The same from the file, through a buffer that is kept for the next call. */
rf_status rf_map_read_slab(rf_coder *coder, const rf_map *map, uint32_t number, rf_buffer *bytes,
                           uint8_t *planes);

/* Fills a slab's planes from an array of the whole map, for encoding. */
void rf_split_slab(const rf_map_shape *shape, uint32_t number, rf_layout layout,
                   const uint8_t *samples, uint8_t *planes);

/* Decodes a map into an array on the host; with NULL, only to verify it. */
rf_status rf_map_read(const rf_map *map, rf_layout layout, void *samples);

/* What the pixels of an image's tile need of a narrow map, if they are all in levels up to `level`.
 * `tile` counts within the image. */
rf_file_extent rf_map_tile_extent(const rf_map *map, uint32_t tile, uint32_t level);

/* Gives each pixel of a level of the tile, in the level's order, the samples under its centre. It
 * takes the bytes of that extent, and writes the planes `plane_pitch` bytes apart. */
rf_status rf_map_decode_level(rf_coder *coder, const rf_map *map, uint32_t tile, uint32_t level,
                              const uint8_t *bytes, uint8_t *planes, size_t plane_pitch);

/* Pixels of an image's tile, and where their samples go. Plane p of pixel i is written to
 * to[row * pixel_pitch + p * plane_pitch], where row is rows[i], or without that list i. */
typedef struct rf_gathering {
    const uint16_t *positions; /* as row * 256 + column */
    const uint16_t *rows;
    uint32_t count;
    uint8_t *to;
    size_t pixel_pitch, plane_pitch;
} rf_gathering;

/* The same for any pixels of the tile, from the extent of its finest level. */
rf_status rf_map_gather(rf_coder *coder, const rf_map *map, uint32_t tile, const uint8_t *bytes,
                        const rf_gathering *pixels);

#endif
