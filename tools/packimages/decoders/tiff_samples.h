/* From the samples of a TIFF's strips or tiles to an image's pixels. */
#ifndef PACKIMAGES_TIFF_SAMPLES_H
#define PACKIMAGES_TIFF_SAMPLES_H

#include "decoder.h"

typedef struct tiff_layout {
    uint16_t photometric, sample_format, bits;
    uint16_t samples; /* of a pixel */
    uint16_t colors;  /* how many of them come before any alpha */
    bool planar;      /* each sample has chunks of its own */
    bool has_alpha, premultiplied;
    uint8_t palette[256][3];
} tiff_layout;

/* One row of a strip or tile, decompressed. */
typedef struct tiff_row {
    const uint8_t *bytes;
    size_t first_pixel, pixel_count; /* in the image */
    uint16_t plane;
} tiff_row;

void tiff_store_row(const tiff_layout *layout, tiff_row row, const image_file *image);

/* Makes premultiplied colour straight, once all rows are stored. */
void tiff_divide_by_alpha(const image_file *image);

#endif
