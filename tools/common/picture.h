/* Pictures in memory, written as PNG files. */
#ifndef RAYFEED_CLI_PICTURE_H
#define RAYFEED_CLI_PICTURE_H

#include <stddef.h>
#include <stdint.h>

typedef struct cli_picture {
    uint32_t width, height;
    uint32_t channels;   /* 1 grey, 2 grey and alpha, 3 RGB, 4 RGBA */
    uint32_t bits;       /* 8 or 16 */
    const void *samples; /* [height][width][channels] of uint8_t or uint16_t; alpha is straight */
} cli_picture;

typedef enum cli_if_exists { CLI_REFUSE_EXISTING, CLI_REPLACE_EXISTING } cli_if_exists;

/* Creates the folders that it needs. After a failure, which it prints, no half-written file is
 * left. Any thread may call it. */
int cli_write_png(const char *path, const cli_picture *picture, cli_if_exists if_exists);

#endif
