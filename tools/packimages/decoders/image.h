/* Reads an image file to its own sample values. The content decides the decoder. */
#ifndef PACKIMAGES_IMAGE_H
#define PACKIMAGES_IMAGE_H

#include <stdbool.h>
#include <stdint.h>

/* What a file is read as, which decides the channels that are taken and what their numbers mean. */
typedef enum image_role {
    IMAGE_PICTURE, /* grey or RGB, with any alpha; a palette gives its colours */
    IMAGE_DEPTH,   /* the same, but of an EXR only the depth channel */
    /* Every channel, with the numbers as they are saved; a palette gives its indices. An array of
     * three axes, or a TIFF of several pages, is taken as rows, columns and channels. */
    IMAGE_LAYER
} image_role;

typedef enum sample_kind {
    SAMPLES_UNSIGNED,     /* of 8 or 16 bits */
    SAMPLES_FLOAT,        /* of 16 or 32 bits */
    SAMPLES_DOUBLE,       /* rounded to floats of 32 bits */
    SAMPLES_WIDE_INTEGER, /* signed, or of more than 16 bits; held as floats of 32 bits */
} sample_kind;

typedef struct image_header {
    uint32_t width, height;
    uint32_t channels, bits; /* as in rf_image, but a layer may have any number of channels */
    sample_kind kind;
    uint32_t orientation; /* EXIF's, from 2 to 8, if a viewer would turn or mirror it; else 0 */
    bool lossy;
    bool premultiplied;         /* its colours come multiplied by its alpha */
    bool channels_may_be_first; /* the file has three axes, and does not say which is which */
    uint64_t decoder_bytes; /* the most that decoding takes beside the pixels, but for a few rows */

    /* For a JPEG file, and otherwise 0. */
    uint64_t jpeg_layout; /* the same in files of the same colour space and chroma subsampling */
    uint64_t coefficient_bytes;
} image_header;

typedef enum image_extent { IMAGE_HEADER_ONLY, IMAGE_WITH_PIXELS } image_extent;

typedef struct image_file {
    image_role role;
    image_header header;
    void *pixels;      /* as rf_pixels.color; the caller frees them */
    char message[400]; /* after a failure its cause and remedy; otherwise a warning, or "" */
} image_file;

/* Any thread may call these. If memory or open files run out, they end the program. */
bool image_read_as(image_role role, const char *path, image_extent extent, image_file *image);

static inline bool image_read(const char *path, image_extent extent, image_file *image) {
    return image_read_as(IMAGE_PICTURE, path, extent, image);
}

uint64_t image_bytes(const image_header *header);

#endif
