/* To read another file type, write its image_decoder and give it a row in image.c. */
#ifndef PACKIMAGES_DECODER_H
#define PACKIMAGES_DECODER_H

#include "cli.h"
#include "image.h"

/* Fills in the header, calls image_prepare, and decodes if pixels are wanted. */
typedef bool image_decoder(FILE *file, image_extent extent, image_file *image);

image_decoder decode_colmap_map;
image_decoder decode_exr;
image_decoder decode_jpeg;
image_decoder decode_npy;
image_decoder decode_pfm;
image_decoder decode_png;
image_decoder decode_tiff;
image_decoder decode_torch;
image_decoder decode_webp;

/* Such a file starts with its size, and has no signature. */
bool starts_like_colmap_map(const char *text);

/* These read the file, since mapping it would turn a read error, or a file that is
 * truncated meanwhile, into SIGBUS. On failure both set the message. */
bool image_measure_file(FILE *file, uint64_t *file_bytes, image_file *image);
bool image_read_bytes(FILE *file, uint64_t offset, size_t count, void *bytes, image_file *image);

/* Measures the file, and reads its first `most` bytes or as many as it has. */
bool image_read_start(FILE *file, size_t most, void *bytes, uint64_t *file_bytes,
                      image_file *image);

#define REFUSAL_OF_RAW                                                                             \
    "camera raw files are not supported; develop it to 16-bit TIFF or PNG, as with "               \
    "darktable-cli, and calibrate on the result"

/* Holds the header to the store's limits, and allocates the pixels if they are wanted. */
bool image_prepare(image_file *image, image_extent extent);

/* `value` must fit the header's kind and bits. */
void image_set_sample(const image_file *image, size_t index, double value);

/* Both give an image_header's orientation: from the tag's value, and from a whole EXIF block. */
uint32_t known_orientation(size_t tag_value);
uint32_t exif_orientation(const uint8_t *tiff, size_t size);

/* Both return false: one sets the message, and the other errno. */
CLI_PRINTF(2) bool image_fail(image_file *image, const char *format, ...);
bool image_fail_for_memory(void);

#endif
