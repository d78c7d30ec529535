/* Reads a JPEG file with libjpeg, whose default settings give Pillow's and OpenCV's pixels. One
 * pass over the file gives both those pixels and its blocks. Nothing else in the library needs
 * libjpeg. */
#ifndef RF_CODECS_JPEG_FILE_H
#define RF_CODECS_JPEG_FILE_H

#include "codecs/jpeg/blocks.h"
#include "rayfeed.h"

#define RF_JPEG_WARNING_BYTES 160

typedef struct rf_jpeg_file {
    uint8_t *color;        /* as in rf_pixels */
    rf_jpeg_blocks blocks; /* unless why_not_kept is set */
    const char *why_not_kept;
    char warning[RF_JPEG_WARNING_BYTES]; /* or empty */
    struct rf_jpeg_source *source;
} rf_jpeg_file;

/* Fails unless the file has the size and the channels of `image`, where `alpha` counts as one if it
 * is not NULL. Fills in channels and bits that are 0. Needs rf_jpeg_file_free even if it fails. */
rf_status rf_jpeg_file_read(rf_jpeg_file *file, rf_image *image, const void *bytes, size_t length,
                            const uint8_t *alpha);
void rf_jpeg_file_free(rf_jpeg_file *file);

#endif
