/* The codec for any pixels: interlaced levels, each predicted from the one before. */
#ifndef RF_CODECS_LEVELS_LEVELS_H
#define RF_CODECS_LEVELS_LEVELS_H

#include "codecs/codec.h"

extern const rf_tile_codec rf_levels_codec;

/* Appends the levels of the coder's tile to `out`, after its mask, and notes their ends in `entry`.
 * `tile` counts within the image. */
rf_status rf_levels_encode(rf_coder *coder, const rf_disk_image *image, uint32_t tile,
                           rf_disk_tile *entry, rf_buffer *out);

#endif
