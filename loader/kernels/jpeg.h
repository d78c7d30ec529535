/* The pixels of a tile's JPEG part, for both back ends. After rf_jpeg_begin_tile, each
 * rf_jpeg_decode_band makes a band's pixels available, one at a time or as planes. */
#ifndef RF_KERNELS_JPEG_H
#define RF_KERNELS_JPEG_H

#include <stddef.h>

#include "kernels/jpeg_decoder.h"

#define RF_JPEG_PLANE_BYTES ((size_t)1 << 16)

/* So many lanes write one row of pixels. */
#define RF_JPEG_ROW_LANES 32U

/* The two rows of a halved chroma component that a row of pixels lies between. */
typedef struct rf_jpeg_chroma_rows {
    const uint8_t *nearer, *farther;
} rf_jpeg_chroma_rows;

RF_TEAM rf_jpeg_chroma_rows rf_jpeg_chroma_rows_at(const rf_jpeg_decoder *decoder,
                                                   uint32_t component, uint32_t y) {
    const rf_jpeg_layout *layout = &decoder->header.layout;
    const uint32_t nearer = y >> layout->halved_y, reach = layout->halved_y & layout->smooth;
    const rf_jpeg_chroma_rows rows = {
        RF_JPEG_HALVED_ROW(decoder, component, nearer),
        RF_JPEG_HALVED_ROW(decoder, component, y % 2 ? nearer + reach : nearer - reach)};
    return rows;
}

RF_TEAM rf_jpeg_short rf_jpeg_chroma_column(rf_jpeg_chroma_rows rows, ptrdiff_t x) {
    return rf_jpeg_blend_rows(rows.nearer[x], rows.farther[x]);
}

RF_TEAM rf_jpeg_short rf_jpeg_chroma(const rf_jpeg_decoder *decoder, uint32_t component, uint32_t x,
                                     uint32_t y) {
    const rf_jpeg_layout *layout = &decoder->header.layout;
    if (!layout->halved_x)
        return decoder->samples[component][y % RF_JPEG_BAND_ROWS][x];
    const rf_jpeg_chroma_rows rows = rf_jpeg_chroma_rows_at(decoder, component, y);
    const int32_t nearer = (int32_t)(x / 2), reach = (int32_t)layout->smooth;
    return rf_jpeg_blend_columns(
        rf_jpeg_chroma_column(rows, nearer),
        rf_jpeg_chroma_column(rows, x % 2 ? nearer + reach : nearer - reach),
        rf_jpeg_rounding(layout->halved_y, x));
}

RF_TEAM rf_jpeg_rgb rf_jpeg_rgb_at(const rf_jpeg_decoder *decoder, uint32_t x, uint32_t y) {
    return rf_jpeg_rgb_of(decoder->samples[0][y % RF_JPEG_BAND_ROWS][x],
                          rf_jpeg_chroma(decoder, 1, x, y), rf_jpeg_chroma(decoder, 2, x, y));
}

/* A pixel of the decoded band, by its place in the tile, as red | green << 8 | blue << 16. */
RF_TEAM uint32_t rf_jpeg_pixel(const rf_jpeg_decoder *decoder, uint32_t x, uint32_t y) {
    if (decoder->header.layout.components == 1)
        return decoder->samples[0][y % RF_JPEG_BAND_ROWS][x] * 0x010101U;
    const rf_jpeg_rgb rgb = rf_jpeg_rgb_at(decoder, x, y);
    return rgb.red | (uint32_t)rgb.green << 8 | (uint32_t)rgb.blue << 16;
}

RF_TEAM void rf_jpeg_put_rgb(uint8_t *green, rf_jpeg_rgb rgb) {
    green[0] = rgb.green;
    green[RF_JPEG_PLANE_BYTES] = rgb.red;
    green[2 * RF_JPEG_PLANE_BYTES] = rgb.blue;
}

/* Each of these writes the first `count` pixels of a row. */

RF_TEAM void rf_jpeg_write_grey(const rf_jpeg_decoder *decoder, uint32_t y, uint32_t count,
                                uint8_t *__restrict__ out) {
    RF_TEAM_FOR_COLUMN(x, count, RF_JPEG_ROW_LANES) {
        out[x] = decoder->samples[0][y % RF_JPEG_BAND_ROWS][x];
    }
}

RF_TEAM void rf_jpeg_write_full(const rf_jpeg_decoder *decoder, uint32_t y, uint32_t count,
                                uint8_t *__restrict__ out) {
    const uint32_t row = y % RF_JPEG_BAND_ROWS;
    RF_TEAM_FOR_COLUMN(x, count, RF_JPEG_ROW_LANES) {
        rf_jpeg_put_rgb(out + x,
                        rf_jpeg_rgb_of(decoder->samples[0][row][x], decoder->samples[1][row][x],
                                       decoder->samples[2][row][x]));
    }
}

typedef struct rf_jpeg_pair {
    rf_jpeg_short left, right;
} rf_jpeg_pair;

RF_TEAM rf_jpeg_pair rf_jpeg_upsample(rf_jpeg_chroma_rows rows, ptrdiff_t x, uint32_t halved_y) {
    const rf_jpeg_short nearer = rf_jpeg_chroma_column(rows, x);
    const rf_jpeg_pair pair = {rf_jpeg_blend_columns(nearer, rf_jpeg_chroma_column(rows, x - 1),
                                                     rf_jpeg_rounding(halved_y, 0)),
                               rf_jpeg_blend_columns(nearer, rf_jpeg_chroma_column(rows, x + 1),
                                                     rf_jpeg_rounding(halved_y, 1))};
    return pair;
}

/* `count` is even. */
RF_TEAM void rf_jpeg_write_smooth(const rf_jpeg_decoder *decoder, uint32_t y, uint32_t count,
                                  uint8_t *__restrict__ out) {
    const uint8_t *luma = decoder->samples[0][y % RF_JPEG_BAND_ROWS];
    const rf_jpeg_chroma_rows blue_rows = rf_jpeg_chroma_rows_at(decoder, 1, y);
    const rf_jpeg_chroma_rows red_rows = rf_jpeg_chroma_rows_at(decoder, 2, y);
    const uint32_t halved_y = decoder->header.layout.halved_y;
    RF_TEAM_FOR_COLUMN(i, count / 2, RF_JPEG_ROW_LANES) {
        const size_t x = 2 * (size_t)i;
        const rf_jpeg_pair blue = rf_jpeg_upsample(blue_rows, i, halved_y);
        const rf_jpeg_pair red = rf_jpeg_upsample(red_rows, i, halved_y);
        const rf_jpeg_rgb left = rf_jpeg_rgb_of(luma[x], blue.left, red.left);
        const rf_jpeg_rgb right = rf_jpeg_rgb_of(luma[x + 1], blue.right, red.right);
        rf_jpeg_put_rgb(out + x, left);
        rf_jpeg_put_rgb(out + x + 1, right);
    }
}

/* Writes the decoded band into the tile's planes: green or grey, then red and blue. They lie
 * RF_JPEG_PLANE_BYTES apart, and their rows are as long as the tile is wide. */
RF_TEAM void rf_jpeg_write_band(const rf_jpeg_decoder *decoder, const rf_jpeg_tile *tile,
                                uint32_t band, uint8_t *planes) {
    rf_team_assume_lanes(RF_JPEG_TEAM_LANES);
    const rf_jpeg_layout *layout = &decoder->header.layout;
    const uint32_t width = tile->width, top = band * RF_JPEG_BAND_ROWS;
    const uint32_t bottom = RF_MIN(top + RF_JPEG_BAND_ROWS, tile->height);
    const bool grey = layout->components == 1, full = !layout->halved_x;
    const uint32_t paired = layout->smooth ? width - width % 2 : 0;
    RF_TEAM_FOR_ROW(row, bottom - top, RF_JPEG_ROW_LANES) {
        const uint32_t y = top + row;
        uint8_t *out = planes + (size_t)y * width;
        if (grey) {
            rf_jpeg_write_grey(decoder, y, width, out);
        } else if (full) {
            rf_jpeg_write_full(decoder, y, width, out);
        } else {
            rf_jpeg_write_smooth(decoder, y, paired, out);
            RF_TEAM_FOR_COLUMN(i, width - paired, RF_JPEG_ROW_LANES) {
                rf_jpeg_put_rgb(out + paired + i, rf_jpeg_rgb_at(decoder, paired + i, y));
            }
        }
    }
}

#endif
