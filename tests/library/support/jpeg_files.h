/* Makes JPEG files with libjpeg, and gives libjpeg's own pixels for them. */
#ifndef TESTS_JPEG_FILES_H
#define TESTS_JPEG_FILES_H

#include "harness.h"

/* The store keeps the blocks of the first three, and of grey files whatever this says. */
typedef enum {
    JPEG_NONE,
    JPEG_444,
    JPEG_422,
    JPEG_420,
    JPEG_440,
    JPEG_411,
    JPEG_RGB,
    JPEG_CMYK
} jpeg_kind;

typedef struct {
    jpeg_kind kind;
    int quality; /* 0 is 90 */
    bool progressive, arithmetic;
    bool unfinished;           /* progressive, without the scans that give the last bits */
    uint32_t restart_interval; /* in MCUs */
} jpeg_spec;

/* `pixels` has 1 or 3 channels, or 4 for JPEG_CMYK. Free the file's bytes. */
file_contents compress_jpeg(jpeg_spec spec, const uint8_t *pixels, uint32_t width, uint32_t height,
                            uint32_t channels);

/* May change a block's 64 coefficients, which go row by row. */
typedef void block_editor(void *context, int16_t *block, const uint16_t *quantisers);
file_contents edit_jpeg_blocks(file_contents jpeg, block_editor *edit, void *context);

/* Grey, RGB or CMYK, as the file has it. Free the result. */
uint8_t *decompress_jpeg(file_contents jpeg);

#endif
