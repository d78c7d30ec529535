/* An input of the tile target is this header, and then a tile's JPEG part. */
#ifndef TESTS_FUZZ_TILE_H
#define TESTS_FUZZ_TILE_H

#include <stdint.h>

typedef struct {
    uint8_t last_column, last_row;
    uint16_t grey;       /* in its lowest bit */
    uint32_t stripes;    /* those to decode a second time */
    uint32_t sample_sum; /* of the true pixels, which shows that a seed is really decoded */
} tile_header;

#endif
