/* The levels codec for a slab of a layer: any number of planes, none of which is a colour. */
#ifndef RF_CODECS_LEVELS_SLAB_H
#define RF_CODECS_LEVELS_SLAB_H

#include "codecs/coder.h"
#include "format/map.h"

/* What rf_coder_create takes, for a coder of slabs. */
#define RF_SLAB_CODER_PLANES ((1U << RF_SLAB_BYTES / RF_TILE_PIXELS) - 1)

/* Decoded, its planes lie `width * height` bytes apart. */
typedef struct rf_slab {
    rf_tile_shape shape;
    uint32_t plane_count;
    uint64_t seed; /* of level 0 */
} rf_slab;

/* `number` counts within the map. */
rf_slab rf_slab_of(const rf_disk_image *image, const rf_disk_map *map, const rf_map_shape *shape,
                   uint32_t number);

/* Where encoding takes the planes from, and where decoding may put them. */
uint8_t *rf_slab_planes(const rf_coder *coder, uint32_t level);

/* Appends the planes at the finest level's rf_slab_planes to `out`, and fills in the entry. */
rf_status rf_slab_encode(rf_coder *coder, const rf_slab *slab, rf_disk_slab *entry, rf_buffer *out);

/* The most that a slab may take on disk. */
size_t rf_slab_bound(void);

/* Checks the entry's level_end. If it passes, no decoding reads past the slab. */
bool rf_slab_has_possible_ends(const rf_slab *slab, const rf_disk_slab *entry);

/* Checks every checksum without decoding. */
bool rf_slab_is_whole(const rf_slab *slab, const rf_disk_slab *entry, const uint8_t *bytes);

/* Decodes the pixels of one level, in its order, and leaves their planes end to end in the coder's
 * `residuals`. `bytes` need not reach past that level. Returns false for damage. */
bool rf_slab_decode_level(rf_coder *coder, const rf_slab *slab, const rf_disk_slab *entry,
                          const uint8_t *bytes, uint32_t level);

/* Decodes all of the slab, and writes each plane row by row. Returns false for damage. */
bool rf_slab_decode(rf_coder *coder, const rf_slab *slab, const rf_disk_slab *entry,
                    const uint8_t *bytes, uint8_t *planes);

#endif
