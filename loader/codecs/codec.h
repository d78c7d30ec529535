/* The interface of a tile codec, as a table of functions. docs/format.md describes their bytes.
 *
 * After its mask, a tile has a part that only the host decodes and then, if its codec has a device
 * stage, a part that kernels can decode. The host can always decode both. */
#ifndef RF_CODECS_CODEC_H
#define RF_CODECS_CODEC_H

#include "codecs/coder.h"

/* How much of a tile a level needs. The host's part starts at the tile's offset, with the mask, and
 * the device's part follows it. */
typedef struct rf_tile_parts {
    uint32_t host_bytes, device_bytes;
} rf_tile_parts;

/* A tile's bytes, with what the index says of them. */
typedef struct rf_coded_tile {
    const rf_disk_image *image;
    const rf_disk_tile *entry;
    uint32_t index; /* within the image */
    const uint8_t *bytes;
    /* `bytes` end with the host's part, and decoding leaves out the device stage's planes. */
    bool host_part_only;
} rf_coded_tile;

typedef struct rf_device_stage {
    /* The planes that kernels decode, where an image has them. They come first in a slot. */
    uint32_t planes;
    /* Checks the device's part, which starts at `part`, before it is uploaded. */
    bool (*accepts)(const rf_coded_tile *tile, const uint8_t *part);
} rf_device_stage;

/* The functions return false for damage. They leave the mask to their caller. */
typedef struct rf_tile_codec {
    bool (*takes_planes)(uint32_t planes);

    /* Checks an entry's level_end. If it passes, no decoding reads past the tile. */
    bool (*has_possible_ends)(const rf_disk_tile *entry, const rf_tile_shape *shape);

    /* Checks every checksum without decoding. */
    bool (*is_whole)(const rf_coded_tile *tile);

    rf_tile_parts (*parts)(const rf_disk_tile *entry, uint32_t level);

    /* Points `planes` into the coder, at the level's pixels in the order of lattice.h, and at NULL
     * for the planes that it did not decode. */
    bool (*decode_level)(rf_coder *coder, const rf_coded_tile *tile, uint32_t level,
                         uint8_t *planes[RF_PLANES]);

    /* The image's planes lie RF_TILE_PIXELS apart in `whole` or, if that is NULL, in
     * rf_coder_tile_planes. One that is left out keeps its place. */
    bool (*decode_whole)(rf_coder *coder, const rf_coded_tile *tile, uint8_t *whole);

    /* In pages, a pixel is predicted from the one above it, and not from the previous one. */
    bool pages_predict_down;

    const rf_device_stage *device; /* NULL if the host decodes everything */
} rf_tile_codec;

/* The codec with the image's number, or NULL if this release has none. */
const rf_tile_codec *rf_codec_of(const rf_disk_image *image);

bool rf_image_is_decodable(const rf_disk_image *image);

#endif
