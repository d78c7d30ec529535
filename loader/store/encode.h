/* An image that has been compressed, and is yet to be appended to a store. */
#ifndef RF_STORE_ENCODE_H
#define RF_STORE_ENCODE_H

#include "codecs/coder.h"

struct rf_encoded_image {
    rf_disk_image record;
    char *name;
    rf_disk_tile *tiles; /* with offsets into `bytes` */
    rf_buffer bytes;
    rf_buffer picks; /* its coarse colours, for the spool */
    /* Its tables of layers, whose slabs follow the tiles in `bytes`. Map i is of layer i. */
    rf_buffer layers, maps, slabs;
    uint32_t nonfinite_pixels;
    char *warning;
    const char *why_not_kept;
};

/* Copies what the caller says of an image, and checks it. */
rf_status rf_read_description(rf_image *image, const rf_image *given);

/* Fails if only one of rf_pixels.depth and the image's depth_type is set. */
rf_status rf_check_depth(const rf_image *image, const rf_pixels *pixels);

/* The image's pixel_hash. */
uint64_t rf_hash_pixels(const rf_image *image, const rf_pixels *pixels);

/* Supplies an image's tiles, apart from their masks: from pixels, a JPEG file or an earlier
 * store. */
typedef struct rf_tile_supplier {
    rf_codec codec;
    uint64_t pixel_hash;
    /* Appends the rest of a tile to the image's bytes, and notes its ends in the tile's entry. */
    rf_status (*append)(void *context, rf_coder *coder, rf_encoded_image *encoded, uint32_t tile);
    void *context;
    /* Puts a tile into rf_coder_tile_planes. NULL if no pixel can be NaN or infinite. */
    rf_status (*load)(void *context, rf_coder *coder, const rf_disk_image *record, uint32_t tile);
} rf_tile_supplier;

/* `mask` is as in rf_pixels. Sets `encoded` only if it succeeds. */
rf_status rf_encode_tiles(const rf_image *image, const uint8_t *mask,
                          const rf_tile_supplier *supplier, rf_encoded_image **encoded);

/* Splits a tile of `pixels` into the given planes, with rows as long as the tile is wide. */
void rf_split_tile(const rf_disk_image *image, uint32_t tile, const rf_pixels *pixels,
                   uint8_t *const planes[RF_PLANES]);

/* As rf_writer_reuse, from a buffer of rf_reusable. */
rf_status rf_encode_by_reuse(const rf_buffer *reusables, const rf_image *image, const uint8_t *mask,
                             rf_encoded_image **encoded);

#endif
