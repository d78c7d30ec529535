/* A view as the JPEG file that a camera would have saved. */
#ifndef RAYFEED_SURVEY_JPEG_FILE_H
#define RAYFEED_SURVEY_JPEG_FILE_H

#include <stddef.h>
#include <stdint.h>

#define JPEG_FILE_MAX_SIDE 65500

typedef struct jpeg_file {
    uint8_t *data; /* to be freed */
    size_t bytes;
} jpeg_file;

/* Baseline, 4:2:0, with the standard tables at libjpeg's `quality` from 1 to 100. If memory runs
 * out, it ends the program. */
jpeg_file jpeg_file_from_rgb(const uint8_t *rgb, uint32_t width, uint32_t height, uint32_t quality);

#endif
