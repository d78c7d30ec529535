/* Pictures in memory, written as PNG files. */
#ifndef RAYFEED_CLI_PICTURE_H
#define RAYFEED_CLI_PICTURE_H

#include "files.h"

#include <stdint.h>

typedef struct cli_picture {
    uint32_t width, height;
    uint32_t channels;   /* 1 grey, 2 grey and alpha, 3 RGB, 4 RGBA */
    uint32_t bits;       /* 8 or 16 */
    const void *samples; /* [height][width][channels] of uint8_t or uint16_t; alpha is straight */
} cli_picture;

/* Writes to an open file. `path` names it in the message, which is printed after a failure. */
int cli_encode_png(FILE *file, const char *path, const cli_picture *picture);

/* As cli_write_file. */
int cli_write_png(const char *path, const cli_picture *picture, cli_if_exists if_exists);

#endif
