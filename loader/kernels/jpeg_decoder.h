/* A team decodes a tile's JPEG part to luma and chroma, a band of rows at a time. On any bytes it
 * ends and stays in bounds; the host checks their checksum first. */
#ifndef RF_KERNELS_JPEG_DECODER_H
#define RF_KERNELS_JPEG_DECODER_H

#include <assert.h>

#include "kernels/jpeg_bits.h"
#include "kernels/jpeg_math.h"

#define RF_JPEG_BAND_ROWS 32U
#define RF_JPEG_TEAM_LANES 256U /* a GPU's team must have exactly this many */
#define RF_JPEG_ROW_BYTES 256U

/* So many strips are decoded side by side, block by block. A CPU's vectors run across them. */
#define RF_JPEG_CURSORS 64U
#define RF_JPEG_CURSORS_IN_VECTOR 16U

/* The strips' lengths are summed within spans of this many, and then across the spans. */
#define RF_JPEG_SPAN_STRIPS 32U

typedef struct rf_jpeg_quantisers {
    uint32_t position, count, bits;
} rf_jpeg_quantisers;

/* Positions count bits from the start of the JPEG part. */
typedef struct rf_jpeg_header {
    rf_jpeg_layout layout;
    uint32_t first_dc[RF_JPEG_COMPONENTS];
    rf_jpeg_quantisers quantisers[RF_JPEG_COMPONENTS];
    uint32_t length_bits[RF_JPEG_GROUPS], lengths_at[RF_JPEG_GROUPS], strips_at;
} rf_jpeg_header;

/* How far a strip of blocks has been decoded. */
typedef struct rf_jpeg_cursor {
    uint32_t position;
    uint16_t corner; /* of its first block, in the decoder's samples */
    uint16_t dc;
    uint8_t component, blocks, nonzeros;
} rf_jpeg_cursor;

/* For one position of the zigzag order: the coefficient's index in the high 16 bits, and its
 * quantiser in the low 16. Multiplying by the whole word gives the right low 16 bits. */
typedef uint32_t rf_jpeg_step;

typedef struct rf_jpeg_decoder {
    /* Row y of a component lies at y % RF_JPEG_BAND_ROWS. Halved chroma starts a block into its
     * rows, which leaves room for the rim. */
    uint8_t samples[RF_JPEG_COMPONENTS][RF_JPEG_BAND_ROWS][RF_JPEG_ROW_BYTES];
    int16_t coefficients[RF_JPEG_BLOCK_SIZE][RF_JPEG_CURSORS]; /* zero between blocks */
    rf_jpeg_cursor cursors[RF_JPEG_CURSORS];
    rf_jpeg_table tables[RF_JPEG_TABLES];
    rf_jpeg_step steps[RF_JPEG_COMPONENTS][RF_JPEG_BLOCK_SIZE];
    uint32_t start_in_span[RF_JPEG_MAX_STRIPS];
    uint32_t span_start[RF_JPEG_MAX_STRIPS / RF_JPEG_SPAN_STRIPS + 1];
    uint8_t rim[RF_JPEG_MAX_RIM_SAMPLES];
    rf_jpeg_header header;
    uint32_t next_band; /* the one after the last that was decoded */
} __attribute__((aligned(16))) rf_jpeg_decoder;

static_assert(sizeof(rf_jpeg_decoder) + 1024 <= (228 << 10) / 5,
              "five teams fit a multiprocessor of an H100");

/* ---- What all bands share ------------------------------------------------------------------- */

RF_TEAM void rf_jpeg_read_header(rf_jpeg_header *header, const rf_jpeg_tile *tile) {
    rf_jpeg_reader reader = rf_jpeg_reader_at(tile, 0);
    const rf_jpeg_sampling sampling =
        (rf_jpeg_sampling)rf_jpeg_read(&reader, RF_JPEG_SAMPLING_BITS);
    const bool smooth = rf_jpeg_read(&reader, 1);
    const rf_jpeg_layout layout =
        rf_jpeg_layout_of(tile->grey ? RF_JPEG_GREY : sampling, smooth, tile->width, tile->height);
    header->layout = layout;
    for (uint32_t group = 0; group < RF_JPEG_GROUPS; group++)
        header->length_bits[group] = rf_jpeg_read(&reader, RF_JPEG_WIDTH_BITS);
    for (uint32_t component = 0; component < layout.components; component++) {
        header->first_dc[component] = rf_jpeg_read(&reader, RF_JPEG_DC_BITS);
        rf_jpeg_quantisers *list = &header->quantisers[component];
        if (component > 0 && rf_jpeg_read(&reader, 1)) {
            *list = list[-1];
            continue;
        }
        list->count = rf_jpeg_read(&reader, RF_JPEG_POSITION_BITS) + 1;
        list->bits = rf_jpeg_read(&reader, RF_JPEG_WIDTH_BITS) + 1;
        list->position = reader.position;
        reader = rf_jpeg_reader_at(tile, list->position + list->count * list->bits);
    }

    uint32_t position = reader.position;
    for (uint32_t group = 0; group < RF_JPEG_GROUPS; group++) {
        header->lengths_at[group] = position;
        position += rf_jpeg_strips_in(&layout, group) * header->length_bits[group];
    }
    header->strips_at = (position + 7) / 8 * 8;
}

/* One of a list of fields of equal width. */
RF_TEAM uint32_t rf_jpeg_field(const rf_jpeg_tile *tile, uint32_t list_at, uint32_t bits,
                               uint32_t index) {
    rf_jpeg_reader reader = rf_jpeg_reader_at(tile, list_at + index * bits);
    return rf_jpeg_read(&reader, bits);
}

RF_TEAM void rf_jpeg_read_quantisers(rf_jpeg_decoder *decoder, const rf_jpeg_tile *tile) {
    const rf_jpeg_header *header = &decoder->header;
    RF_TEAM_FOR(i, header->layout.components * RF_JPEG_BLOCK_SIZE) {
        const uint32_t component = i / RF_JPEG_BLOCK_SIZE, coefficient = i % RF_JPEG_BLOCK_SIZE;
        const uint32_t zigzag =
            rf_jpeg_zigzag(coefficient / RF_JPEG_BLOCK_SIDE, coefficient % RF_JPEG_BLOCK_SIDE);
        const rf_jpeg_quantisers list = header->quantisers[component];
        decoder->steps[component][zigzag] =
            coefficient << 16 |
            (zigzag < list.count ? rf_jpeg_field(tile, list.position, list.bits, zigzag) : 0);
    }
}

/* Turns lengths into starts, from `start` on, and returns where the last one ends. */
RF_TEAM uint32_t rf_jpeg_sum_lengths(uint32_t *lengths, uint32_t count, uint32_t start) {
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t length = lengths[i];
        lengths[i] = start;
        start += length;
    }
    return start;
}

RF_TEAM void rf_jpeg_find_strips(rf_jpeg_decoder *decoder, const rf_jpeg_tile *tile) {
    const rf_jpeg_header *header = &decoder->header;
    for (uint32_t group = 0; group < RF_JPEG_GROUPS; group++) {
        uint32_t *lengths = decoder->start_in_span + header->layout.first_strip[group];
        RF_TEAM_FOR(i, rf_jpeg_strips_in(&header->layout, group)) {
            lengths[i] = RF_JPEG_LENGTH_UNIT_BITS * rf_jpeg_field(tile, header->lengths_at[group],
                                                                  header->length_bits[group], i);
        }
    }
    rf_team_sync();
    const uint32_t strips = header->layout.first_strip[RF_JPEG_GROUPS];
    const uint32_t spans = (strips + RF_JPEG_SPAN_STRIPS - 1) / RF_JPEG_SPAN_STRIPS;
    RF_TEAM_FOR(span, spans) {
        const uint32_t first = span * RF_JPEG_SPAN_STRIPS;
        decoder->span_start[span] = rf_jpeg_sum_lengths(
            decoder->start_in_span + first, RF_MIN(strips - first, RF_JPEG_SPAN_STRIPS), 0);
    }
    rf_team_sync();
    if (RF_LANE == 0)
        rf_jpeg_sum_lengths(decoder->span_start, spans, header->strips_at);
}

RF_TEAM uint32_t rf_jpeg_strip_start(const rf_jpeg_decoder *decoder, uint32_t group,
                                     uint32_t index) {
    const uint32_t strip = decoder->header.layout.first_strip[group] + index;
    return decoder->span_start[strip / RF_JPEG_SPAN_STRIPS] + decoder->start_in_span[strip];
}

RF_TEAM void rf_jpeg_read_rim(rf_jpeg_decoder *decoder, const rf_jpeg_tile *tile) {
    const rf_jpeg_layout *layout = &decoder->header.layout;
    RF_TEAM_FOR(strip, rf_jpeg_strips_in(layout, RF_JPEG_RIM_GROUP)) {
        rf_jpeg_reader reader =
            rf_jpeg_reader_at(tile, rf_jpeg_strip_start(decoder, RF_JPEG_RIM_GROUP, strip));
        const uint32_t first = strip * RF_JPEG_STRIP_SAMPLES;
        const uint32_t end = RF_MIN(first + RF_JPEG_STRIP_SAMPLES, 2 * layout->rim_samples);
        int32_t sample = 128;
        for (uint32_t i = first; i < end; i++) {
            sample += rf_jpeg_read_difference(&reader, &decoder->tables[RF_JPEG_RIM_TABLE]);
            decoder->rim[i] = (uint8_t)sample;
        }
    }
}

/* Reads the header and the tables. It waits for the team before it starts and when it is done. */
RF_TEAM void rf_jpeg_begin_tile(rf_jpeg_decoder *decoder, const rf_jpeg_tile *tile) {
    rf_team_assume_lanes(RF_JPEG_TEAM_LANES);
    rf_team_sync();
    if (RF_LANE == 0) {
        rf_jpeg_read_header(&decoder->header, tile);
        decoder->next_band = 0;
    }
    rf_team_clear(decoder->coefficients, sizeof decoder->coefficients);
    rf_team_clear(decoder->tables, sizeof decoder->tables);
    rf_team_sync();
    rf_jpeg_read_quantisers(decoder, tile);
    rf_jpeg_find_strips(decoder, tile);
    rf_team_sync();
    RF_TEAM_FOR(table, rf_jpeg_strips_in(&decoder->header.layout, RF_JPEG_TABLE_GROUP)) {
        const uint32_t start = rf_jpeg_strip_start(decoder, RF_JPEG_TABLE_GROUP, table);
        rf_jpeg_read_table(rf_jpeg_reader_at(tile, start), &decoder->tables[table]);
    }
    rf_team_sync();
    rf_jpeg_read_rim(decoder, tile);
    rf_team_sync();
}

/* ---- Blocks --------------------------------------------------------------------------------- */

/* The strips that a band needs of one component. They follow each other in its group. */
typedef struct rf_jpeg_strips {
    uint32_t first, count;
} rf_jpeg_strips;

RF_TEAM rf_jpeg_strips rf_jpeg_strips_of_rows(const rf_jpeg_grid *grid, uint32_t first_row,
                                              uint32_t end_row) {
    const uint32_t end = RF_MIN(end_row, grid->rows), first = RF_MIN(first_row, end);
    const rf_jpeg_strips strips = {first * grid->strips_in_row,
                                   (end - first) * grid->strips_in_row};
    return strips;
}

/* Chroma of half the height is also needed from the rows of blocks above and below the band. If the
 * band above came just before, the first two of those four rows are still there. */
RF_TEAM rf_jpeg_strips rf_jpeg_chroma_strips(const rf_jpeg_decoder *decoder, uint32_t band) {
    const rf_jpeg_layout *layout = &decoder->header.layout;
    if (!layout->halved_y)
        return rf_jpeg_strips_of_rows(&layout->chroma, 4 * band, 4 * band + 4);
    const uint32_t first = band == 0 ? 0 : band == decoder->next_band ? 2 * band + 1 : 2 * band - 1;
    return rf_jpeg_strips_of_rows(&layout->chroma, first, 2 * band + 3);
}

/* For strip `index` of a band's luma, blue and red strips. Past their end it has no blocks. */
RF_TEAM rf_jpeg_cursor rf_jpeg_cursor_for(const rf_jpeg_decoder *decoder, rf_jpeg_strips luma,
                                          rf_jpeg_strips chroma, uint32_t index) {
    rf_jpeg_cursor cursor = {0, 0, 0, 0, 0, 0};
    if (index >= luma.count + 2 * chroma.count)
        return cursor;
    const rf_jpeg_layout *layout = &decoder->header.layout;
    const uint32_t component = (index >= luma.count) + (index >= luma.count + chroma.count);
    const rf_jpeg_grid *grid = component ? &layout->chroma : &layout->luma;
    const uint32_t strip = component
                               ? chroma.first + index - luma.count - (component - 1) * chroma.count
                               : luma.first + index;
    const uint32_t column = strip % grid->strips_in_row * RF_JPEG_STRIP_BLOCKS;
    const uint32_t x = (column + (component ? layout->halved_x : 0)) * RF_JPEG_BLOCK_SIDE;
    const uint32_t y = strip / grid->strips_in_row * RF_JPEG_BLOCK_SIDE % RF_JPEG_BAND_ROWS;
    cursor.position = rf_jpeg_strip_start(decoder, component, strip);
    cursor.corner = (uint16_t)((component * RF_JPEG_BAND_ROWS + y) * RF_JPEG_ROW_BYTES + x);
    cursor.dc = (uint16_t)decoder->header.first_dc[component];
    cursor.component = (uint8_t)component;
    cursor.blocks = (uint8_t)RF_MIN(grid->columns - column, RF_JPEG_STRIP_BLOCKS);
    return cursor;
}

/* Reads the next block's DC coefficient and its count of nonzero AC coefficients. With all counts
 * known beforehand, a CPU recovers quickly from mispredicting the end of a block. */
RF_TEAM void rf_jpeg_open_blocks(rf_jpeg_decoder *decoder, const rf_jpeg_tile *tile,
                                 uint32_t cursors, uint32_t block) {
    RF_TEAM_FOR(i, cursors) {
        rf_jpeg_cursor *cursor = &decoder->cursors[i];
        cursor->nonzeros = 0;
        if (block >= cursor->blocks)
            continue;
        const rf_jpeg_table *tables = decoder->tables + rf_jpeg_table_set(cursor->component);
        rf_jpeg_reader reader = rf_jpeg_reader_at(tile, cursor->position);
        cursor->nonzeros = (uint8_t)rf_jpeg_read_column(&reader, tables + RF_JPEG_COUNT_TABLE);
        cursor->dc += (uint16_t)rf_jpeg_read_difference(
            &reader, tables + (block ? RF_JPEG_DC_TABLE : RF_JPEG_FIRST_DC_TABLE));
        cursor->position = reader.position;
    }
}

RF_TEAM void rf_jpeg_store(rf_jpeg_decoder *decoder, uint32_t cursor, rf_jpeg_step step,
                           int32_t value) {
    decoder->coefficients[step >> 16][cursor] = (int16_t)((uint32_t)value * step);
}

RF_TEAM void rf_jpeg_read_blocks(rf_jpeg_decoder *decoder, const rf_jpeg_tile *tile,
                                 uint32_t cursors) {
    RF_TEAM_FOR(i, cursors) {
        rf_jpeg_cursor *cursor = &decoder->cursors[i];
        const rf_jpeg_table *tables = decoder->tables + rf_jpeg_table_set(cursor->component);
        const rf_jpeg_step *steps = decoder->steps[cursor->component];
        rf_jpeg_reader reader = rf_jpeg_reader_at(tile, cursor->position);
        uint32_t zigzag = 0;
        rf_jpeg_progress progress = rf_jpeg_progress_of(cursor->nonzeros);
        /* Each value is stored one iteration late, which hides the latency of loading its step. */
        rf_jpeg_step step = steps[0];
        int32_t value = cursor->dc;
        for (uint32_t to_come = cursor->nonzeros; to_come > 0; to_come--) {
            const int32_t next_value =
                rf_jpeg_read_ac(&reader, tables + rf_jpeg_next_ac_table(&progress), &zigzag);
            rf_jpeg_store(decoder, i, step, value);
            step = steps[++zigzag % RF_JPEG_BLOCK_SIZE];
            value = next_value;
        }
        rf_jpeg_store(decoder, i, step, value);
        cursor->position = reader.position;
    }
}

RF_TEAM void rf_jpeg_transform_columns(rf_jpeg_decoder *decoder, uint32_t cursors) {
    RF_TEAM_FOR_ROW(x, RF_JPEG_BLOCK_SIDE, RF_JPEG_CURSORS) {
        int16_t(*column)[RF_JPEG_CURSORS] = decoder->coefficients + x;
        RF_TEAM_FOR_COLUMN(i, cursors, RF_JPEG_CURSORS) {
            int32_t points[RF_JPEG_BLOCK_SIDE];
            for (size_t y = 0; y < RF_JPEG_BLOCK_SIDE; y++)
                points[y] = column[y * RF_JPEG_BLOCK_SIDE][i];
            rf_jpeg_idct(points, RF_JPEG_COLUMN_SHIFT);
            for (size_t y = 0; y < RF_JPEG_BLOCK_SIDE; y++)
                column[y * RF_JPEG_BLOCK_SIDE][i] = (int16_t)points[y];
        }
    }
}

RF_TEAM uint32_t rf_jpeg_four_samples(const int32_t *points) {
    return rf_jpeg_clamp(points[0]) | rf_jpeg_clamp(points[1]) << 8 |
           rf_jpeg_clamp(points[2]) << 16 | rf_jpeg_clamp(points[3]) << 24;
}

/* A scatter would not vectorise, so the results go to `halves` and a second loop stores them. */
RF_TEAM void rf_jpeg_transform_rows(rf_jpeg_decoder *decoder, uint32_t cursors, uint32_t block) {
    RF_TEAM_FOR_ROW(y, RF_JPEG_BLOCK_SIDE, RF_JPEG_CURSORS) {
        int16_t(*row)[RF_JPEG_CURSORS] = decoder->coefficients + (size_t)y * RF_JPEG_BLOCK_SIDE;
        uint32_t halves[2][RF_LANE_ARRAY_SIZE(RF_JPEG_CURSORS)];
        RF_TEAM_FOR_COLUMN(i, cursors, RF_JPEG_CURSORS) {
            int32_t points[RF_JPEG_BLOCK_SIDE];
            for (size_t x = 0; x < RF_JPEG_BLOCK_SIDE; x++) {
                points[x] = row[x][i];
                row[x][i] = 0;
            }
            points[0] += RF_JPEG_CENTRE_POINT;
            rf_jpeg_idct(points, RF_JPEG_ROW_SHIFT);
            halves[0][RF_LANE_ARRAY_INDEX(i)] = rf_jpeg_four_samples(points);
            halves[1][RF_LANE_ARRAY_INDEX(i)] = rf_jpeg_four_samples(points + 4);
        }
        uint8_t *samples =
            (uint8_t *)decoder->samples + y * RF_JPEG_ROW_BYTES + block * RF_JPEG_BLOCK_SIDE;
        RF_TEAM_FOR_COLUMN(i, cursors, RF_JPEG_CURSORS) {
            const uint64_t eight = halves[0][RF_LANE_ARRAY_INDEX(i)] |
                                   (uint64_t)halves[1][RF_LANE_ARRAY_INDEX(i)] << 32;
            if (block < decoder->cursors[i].blocks)
                rf_team_store_aligned(samples + decoder->cursors[i].corner, eight);
        }
    }
}

/* ---- Bands ---------------------------------------------------------------------------------- */

/* Row `y` of a halved chroma component. Row -1 and column -1 are valid, and hold the rim. */
#define RF_JPEG_HALVED_ROW(decoder, component, y)                                                  \
    ((decoder)->samples[component][(uint32_t)(y) % RF_JPEG_BAND_ROWS] + RF_JPEG_BLOCK_SIDE)

/* Puts the rim around the band's chroma, over whatever pads the last blocks. */
RF_TEAM void rf_jpeg_place_rim(rf_jpeg_decoder *decoder, uint32_t band) {
    const rf_jpeg_layout *layout = &decoder->header.layout;
    const uint32_t width = layout->chroma.width, height = layout->chroma.height;
    const uint32_t rows = RF_JPEG_BAND_ROWS >> layout->halved_y, top = band * rows;
    const uint32_t first = band ? top - layout->halved_y : 0, end = top + rows + layout->halved_y;
    for (uint32_t component = 1; component < RF_JPEG_COMPONENTS; component++) {
        const uint8_t *left = decoder->rim + (component - 1) * (size_t)layout->rim_samples;
        const uint8_t *right = left + height, *above = right + height;
        RF_TEAM_FOR(i, RF_MIN(end, height) - first) {
            uint8_t *row = RF_JPEG_HALVED_ROW(decoder, component, first + i);
            row[-1] = left[first + i];
            row[width] = right[first + i];
        }
        RF_TEAM_FOR(i, layout->halved_y && band == 0 ? width + 2 : 0) {
            (RF_JPEG_HALVED_ROW(decoder, component, -1) - 1)[i] = above[i];
        }
        RF_TEAM_FOR(i, layout->halved_y && end > height ? width + 2 : 0) {
            (RF_JPEG_HALVED_ROW(decoder, component, height) - 1)[i] = above[width + 2 + i];
        }
    }
}

/* Decodes any band that the tile has, though they come fastest from the top down. It waits for the
 * team before it overwrites the last band and when it is done. */
RF_TEAM void rf_jpeg_decode_band(rf_jpeg_decoder *decoder, const rf_jpeg_tile *tile,
                                 uint32_t band) {
    static_assert(RF_JPEG_BAND_ROWS == 4 * RF_JPEG_BLOCK_SIDE, "a band is four rows of blocks");
    rf_team_assume_lanes(RF_JPEG_TEAM_LANES);
    rf_team_sync();
    const rf_jpeg_tile source = *tile;
    const rf_jpeg_layout *layout = &decoder->header.layout;
    const rf_jpeg_strips luma = rf_jpeg_strips_of_rows(&layout->luma, 4 * band, 4 * band + 4);
    const rf_jpeg_strips chroma = rf_jpeg_chroma_strips(decoder, band);
    const uint32_t strips = luma.count + 2 * chroma.count;
    const uint32_t blocks = RF_MIN(layout->luma.columns, RF_JPEG_STRIP_BLOCKS);
    for (uint32_t first = 0; first < strips; first += RF_JPEG_CURSORS) {
        const uint32_t cursors = (uint32_t)rf_round_up(RF_MIN(strips - first, RF_JPEG_CURSORS),
                                                       RF_JPEG_CURSORS_IN_VECTOR);
        RF_TEAM_FOR(i, cursors) {
            decoder->cursors[i] = rf_jpeg_cursor_for(decoder, luma, chroma, first + i);
        }
        for (uint32_t block = 0; block < blocks; block++) {
            rf_jpeg_open_blocks(decoder, &source, cursors, block);
            rf_jpeg_read_blocks(decoder, &source, cursors);
            rf_team_sync();
            rf_jpeg_transform_columns(decoder, cursors);
            rf_team_sync();
            rf_jpeg_transform_rows(decoder, cursors, block);
            rf_team_sync();
        }
    }
    if (layout->smooth)
        rf_jpeg_place_rim(decoder, band);
    if (RF_LANE == 0)
        decoder->next_band = band + 1;
    rf_team_sync();
}

#endif
