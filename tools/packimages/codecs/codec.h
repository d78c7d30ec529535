/* To add a codec, write its image_decoder and give it a row in image.c. */
#ifndef PACKIMAGES_CODEC_H
#define PACKIMAGES_CODEC_H

#include "image.h"

#include <cli.h>

/* Fills in the header, calls image_prepare, and decodes if pixels are wanted. */
typedef bool image_decoder(FILE *file, image_extent extent, image_file *image);

image_decoder decode_jpeg;
image_decoder decode_png;

/* Holds the header to the store's limits, and allocates the pixels if they are wanted. */
bool image_prepare(image_file *image, image_extent extent);

/* Both give an image_header's orientation: from the tag's value, and from a whole EXIF block. */
uint32_t known_orientation(size_t tag_value);
uint32_t exif_orientation(const uint8_t *tiff, size_t size);

/* Both set the message and return false. */
CLI_PRINTF(2) bool image_fail(image_file *image, const char *format, ...);
bool image_fail_for_memory(image_file *image);

#endif
