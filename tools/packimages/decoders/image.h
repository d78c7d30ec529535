/* Reads an image file to its own sample values. The content decides the decoder. */
#ifndef PACKIMAGES_IMAGE_H
#define PACKIMAGES_IMAGE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct image_header {
    uint32_t width, height;
    uint32_t channels, bits; /* as in rf_image, or 32 bits for floats */
    uint32_t orientation;    /* EXIF's, from 2 to 8, if a viewer would turn or mirror it; else 0 */
    bool lossy;
    uint64_t decoder_bytes; /* the most that decoding takes beside the pixels, but for a few rows */

    /* For a JPEG file, and otherwise 0. */
    uint64_t jpeg_layout; /* the same in files of the same colour space and chroma subsampling */
    uint64_t coefficient_bytes;
} image_header;

typedef enum image_extent { IMAGE_HEADER_ONLY, IMAGE_WITH_PIXELS } image_extent;

typedef struct image_file {
    image_header header;
    void *pixels;      /* as rf_pixels.color; the caller frees them */
    char message[400]; /* after a failure its cause and remedy; otherwise a warning, or "" */
} image_file;

/* Any thread may call it. If memory or open files run out, it ends the program. */
bool image_read(const char *path, image_extent extent, image_file *image);

uint64_t image_bytes(const image_header *header);

#endif
