/* The shape of a tile's JPEG part, on which the encoder and the decoder agree. docs/format.md says
 * what its bits mean. */
#ifndef RF_KERNELS_JPEG_LAYOUT_H
#define RF_KERNELS_JPEG_LAYOUT_H

#include <string.h>

#include "base/portable.h"

#define RF_JPEG_BLOCK_SIDE 8U
#define RF_JPEG_BLOCK_SIZE 64U
#define RF_JPEG_COMPONENTS 3U /* luma, blue chroma and red chroma */

typedef enum rf_jpeg_sampling {
    RF_JPEG_GREY,
    RF_JPEG_444,
    RF_JPEG_422,
    RF_JPEG_420
} rf_jpeg_sampling;

/* The bits of the header's fields, and of those that describe a Huffman table. */
enum {
    RF_JPEG_SAMPLING_BITS = 2,
    RF_JPEG_WIDTH_BITS = 4, /* for a field that gives the width of other fields */
    RF_JPEG_DC_BITS = 16,
    RF_JPEG_POSITION_BITS = 6,  /* for a zigzag position, or a count of zeros */
    RF_JPEG_ROWS_BITS = 4,      /* for a table's number of rows */
    RF_JPEG_FIRST_ROW_BITS = 7, /* for the number of columns in its first row */
    RF_JPEG_ROW_BITS = 4,       /* and in each later one */
    RF_JPEG_CODE_LENGTH_BITS = 3,
    RF_JPEG_MAX_CODE_BITS = 7
};

/* A strip is a string of bits that one lane decodes: a few blocks of a row, a piece of the rim, or
 * a Huffman table. Each component's strips are a group, and these two groups follow them. */
enum { RF_JPEG_RIM_GROUP = RF_JPEG_COMPONENTS, RF_JPEG_TABLE_GROUP, RF_JPEG_GROUPS };

#define RF_JPEG_STRIP_BLOCKS 4U
#define RF_JPEG_STRIP_SAMPLES 64U
#define RF_JPEG_LENGTH_UNIT_BITS 2U /* padding to this costs less than exact lengths would */

/* The rim is the chroma samples just outside the tile, which smooth upsampling reaches. */
#define RF_JPEG_MAX_RIM_SAMPLES (2 * (2 * 128 + 2 * 130))

/* Luma has one set of these tables and chroma another. The rim's table comes last. */
enum {
    RF_JPEG_COUNT_TABLE,
    RF_JPEG_FIRST_DC_TABLE,
    RF_JPEG_DC_TABLE,
    RF_JPEG_AC_TABLES,
    RF_JPEG_SET_TABLES = RF_JPEG_AC_TABLES + 8,
    RF_JPEG_RIM_TABLE = 2 * RF_JPEG_SET_TABLES,
    RF_JPEG_TABLES
};

/* 4:4:4 has the most, and no rim. */
#define RF_JPEG_MAX_STRIPS (RF_JPEG_COMPONENTS * 32 * 32 / RF_JPEG_STRIP_BLOCKS + RF_JPEG_TABLES)

/* A component's part of a tile. */
typedef struct rf_jpeg_grid {
    uint32_t width, height; /* in samples */
    uint32_t columns, rows; /* in blocks */
    uint32_t strips_in_row;
} rf_jpeg_grid;

typedef struct rf_jpeg_layout {
    uint32_t components;
    uint32_t halved_x, halved_y; /* 1 where chroma has half of luma's resolution, or else 0 */
    uint32_t smooth;             /* 1 if halved chroma is interpolated, and 0 if it is repeated */
    rf_jpeg_grid luma, chroma;
    uint32_t rim_samples; /* of one component */
    uint32_t first_strip[RF_JPEG_GROUPS + 1];
} rf_jpeg_layout;

RF_SHARED rf_jpeg_grid rf_jpeg_grid_of(uint32_t width, uint32_t height) {
    const uint32_t columns = (width + RF_JPEG_BLOCK_SIDE - 1) / RF_JPEG_BLOCK_SIDE;
    const rf_jpeg_grid grid = {width, height, columns,
                               (height + RF_JPEG_BLOCK_SIDE - 1) / RF_JPEG_BLOCK_SIDE,
                               (columns + RF_JPEG_STRIP_BLOCKS - 1) / RF_JPEG_STRIP_BLOCKS};
    return grid;
}

RF_SHARED rf_jpeg_layout rf_jpeg_layout_of(rf_jpeg_sampling sampling, bool smooth, uint32_t width,
                                           uint32_t height) {
    rf_jpeg_layout layout;
    layout.components = sampling == RF_JPEG_GREY ? 1 : RF_JPEG_COMPONENTS;
    layout.halved_x = sampling >= RF_JPEG_422;
    layout.halved_y = sampling == RF_JPEG_420;
    layout.smooth = smooth && layout.halved_x;
    layout.luma = rf_jpeg_grid_of(width, height);
    layout.chroma = sampling == RF_JPEG_GREY
                        ? rf_jpeg_grid_of(0, 0)
                        : rf_jpeg_grid_of((width + layout.halved_x) >> layout.halved_x,
                                          (height + layout.halved_y) >> layout.halved_y);
    layout.rim_samples =
        layout.smooth * 2 * (layout.chroma.height + layout.halved_y * (layout.chroma.width + 2));

    const uint32_t chroma_strips = layout.chroma.rows * layout.chroma.strips_in_row;
    const uint32_t strips[RF_JPEG_GROUPS] = {
        layout.luma.rows * layout.luma.strips_in_row, chroma_strips, chroma_strips,
        (2 * layout.rim_samples + RF_JPEG_STRIP_SAMPLES - 1) / RF_JPEG_STRIP_SAMPLES,
        (sampling == RF_JPEG_GREY ? RF_JPEG_SET_TABLES : RF_JPEG_RIM_TABLE) + layout.smooth};
    layout.first_strip[0] = 0;
    for (uint32_t group = 0; group < RF_JPEG_GROUPS; group++)
        layout.first_strip[group + 1] = layout.first_strip[group] + strips[group];
    return layout;
}

RF_SHARED uint32_t rf_jpeg_strips_in(const rf_jpeg_layout *layout, uint32_t group) {
    return layout->first_strip[group + 1] - layout->first_strip[group];
}

RF_SHARED uint32_t rf_jpeg_table_set(uint32_t component) {
    return component ? RF_JPEG_SET_TABLES : 0;
}

/* The context that picks the table for an AC coefficient. Coefficients are larger and closer
 * together while many of a block's nonzero ones are still to come and few are done. So the table is
 * floor(log2(to_come / (done + 4))) + 4, or 0 if that is negative. The counts are floats, as
 * subtracting their bits gives that logarithm. */
typedef struct rf_jpeg_progress {
    float to_come, done_plus_4;
} rf_jpeg_progress;

RF_SHARED rf_jpeg_progress rf_jpeg_progress_of(uint32_t nonzeros) {
    const rf_jpeg_progress progress = {(float)nonzeros, 4};
    return progress;
}

/* The table for the next coefficient, which then counts as done. */
RF_SHARED uint32_t rf_jpeg_next_ac_table(rf_jpeg_progress *progress) {
    int32_t to_come, done_plus_4;
    memcpy(&to_come, &progress->to_come, sizeof to_come);
    memcpy(&done_plus_4, &progress->done_plus_4, sizeof done_plus_4);
    progress->to_come -= 1;
    progress->done_plus_4 += 1;
    const int32_t logarithm = (to_come - done_plus_4) >> 23;
    return (uint32_t)(RF_MAX(logarithm, -4) + 4 + RF_JPEG_AC_TABLES);
}

/* Where the coefficient in row `y` and column `x` of a block comes in JPEG's zigzag order. */
RF_SHARED uint32_t rf_jpeg_zigzag(uint32_t y, uint32_t x) {
    const bool mirrored = x + y >= RF_JPEG_BLOCK_SIDE;
    const uint32_t row = mirrored ? 7 - y : y, column = mirrored ? 7 - x : x;
    const uint32_t diagonal = row + column;
    const uint32_t zigzag = diagonal * (diagonal + 1) / 2 + (diagonal % 2 ? row : column);
    return mirrored ? RF_JPEG_BLOCK_SIZE - 1 - zigzag : zigzag;
}

#endif
