/* Codes an image's blocks again, as the JPEG parts of its tiles. */
#ifndef RF_CODECS_JPEG_ENCODER_H
#define RF_CODECS_JPEG_ENCODER_H

#include "base/buffer.h"
#include "codecs/jpeg/blocks.h"
#include "format/lattice.h"

typedef struct rf_jpeg_encoder rf_jpeg_encoder;

/* `image` must outlive the encoder. */
rf_status rf_jpeg_encoder_create(const rf_jpeg_blocks *image, rf_jpeg_encoder **encoder);
void rf_jpeg_encoder_free(rf_jpeg_encoder *encoder);

/* Appends a tile's JPEG part to `out`, with a checksum that has the given seed. If a block is not
 * in range, it returns RF_ERROR_UNSUPPORTED and sets no message. */
rf_status rf_jpeg_encode_part(rf_jpeg_encoder *encoder, const rf_tile_shape *tile, uint64_t seed,
                              rf_buffer *out);

#endif
