/* The codec that keeps a JPEG file's blocks. After its mask, a tile has any alpha and depth in the
 * levels codec, and then the JPEG part, which kernels can decode. */
#ifndef RF_CODECS_JPEG_JPEG_H
#define RF_CODECS_JPEG_JPEG_H

#include "codecs/codec.h"

/* Those that the JPEG part holds, where the image has them. */
#define RF_JPEG_PLANES (1U << RF_PLANE_GREEN | 1U << RF_PLANE_RED | 1U << RF_PLANE_BLUE)

extern const rf_tile_codec rf_jpeg_codec;

/* The image as the levels codec sees it, without the JPEG part's planes. */
rf_disk_image rf_jpeg_other_planes(const rf_disk_image *image);

/* No level's chunk has this seed. `tile` counts within the image. */
RF_SHARED uint64_t rf_jpeg_seed(const rf_disk_image *image, uint32_t tile) {
    return image->pixel_hash - 1 - tile;
}

#endif
