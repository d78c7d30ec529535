/* A tile is encoded in two steps. The first turns its blocks and its rim into tokens and counts
 * their symbols. The second writes the tokens with the Huffman codes that the counts gave. */
#include "codecs/jpeg/encoder.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/vectorised.h"
#include "codecs/jpeg/huffman.h"
#include "format/chunk.h"

enum {
    ROWS = (1 << RF_JPEG_ROWS_BITS) - 1, /* of symbols in a table; blocks in range need no more */
    COLUMNS = RF_JPEG_BLOCK_SIZE,
    SYMBOLS = ROWS * RF_JPEG_TABLES * COLUMNS,
    MAX_AC_COLUMNS = (1 << RF_JPEG_ROW_BITS) - 1,
    MAX_BLOCKS = RF_JPEG_COMPONENTS * RF_TILE_PIXELS / RF_JPEG_BLOCK_SIZE,
    MAX_TOKENS = MAX_BLOCKS * (RF_JPEG_BLOCK_SIZE + 1),
    MAX_DC = 8191, /* more than a block in range has */
    MAX_TOKEN_BYTES = 4,
    MAX_TABLE_BYTES = 128,
    MAX_HEADER_BYTES = 2048, /* with the quantisers, the strips' lengths and bit_writer's overrun */
    /* A symbol gets a code if it comes more than once in this many. Rarer ones are escaped, which
     * costs less. */
    RAREST_CODED_SYMBOL = 600
};

/* A symbol of one table, and the bits that follow its code. */
typedef struct token {
    uint16_t symbol, bits;
} token;

/* What the header says of a component. */
typedef struct component_summary {
    int32_t first_dc; /* the mean DC coefficient of the first blocks of its strips */
    /* How many are stored: up to the last nonzero coefficient in zigzag order. */
    uint32_t quantisers;
} component_summary;

/* The symbols that get a code, in the table's order. */
typedef struct table_plan {
    uint32_t rows, columns[ROWS];
    uint32_t count;
    uint32_t weights[RF_HUFFMAN_MAX_SYMBOLS];
    uint8_t row_of[RF_HUFFMAN_MAX_SYMBOLS], column_of[RF_HUFFMAN_MAX_SYMBOLS];
    rf_huffman_code codes[RF_HUFFMAN_MAX_SYMBOLS];
} table_plan;

struct rf_jpeg_encoder {
    const rf_jpeg_blocks *image;
    uint8_t coefficient_at[RF_JPEG_BLOCK_SIZE]; /* by zigzag index */
    /* For each row of a block and each bit mask of its columns: the mask in zigzag order. */
    uint64_t zigzag_bits[RF_JPEG_BLOCK_SIDE][1 << RF_JPEG_BLOCK_SIDE];
    /* Indexed by a block's count of nonzero AC coefficients, then by how many of them are coded. */
    uint16_t ac_symbols[RF_JPEG_BLOCK_SIZE][RF_JPEG_BLOCK_SIZE];

    rf_jpeg_layout layout;
    component_summary components[RF_JPEG_COMPONENTS];
    uint32_t strip_count;
    uint32_t token_ends[RF_JPEG_MAX_STRIPS], strip_lengths[RF_JPEG_MAX_STRIPS];
    uint32_t counts[SYMBOLS];
    uint32_t codes[SYMBOLS]; /* as from pack_code, or 0 for a symbol that is escaped */
    table_plan tables[RF_JPEG_TABLES];
    token tokens[MAX_TOKENS];
};

RF_INLINED uint32_t symbol_of(uint32_t table, uint32_t row, uint32_t column) {
    return (row * RF_JPEG_TABLES + table) * COLUMNS + column;
}

rf_status rf_jpeg_encoder_create(const rf_jpeg_blocks *image, rf_jpeg_encoder **encoder) {
    rf_jpeg_encoder *made = *encoder = malloc(sizeof *made);
    if (!made)
        return RF_OUT_OF_MEMORY("the codec");
    made->image = image;
    memset(made->codes, 0, sizeof made->codes);
    memset(made->tables, 0, sizeof made->tables);
    for (uint32_t y = 0; y < RF_JPEG_BLOCK_SIDE; y++) {
        made->zigzag_bits[y][0] = 0;
        for (uint32_t x = 0; x < RF_JPEG_BLOCK_SIDE; x++) {
            const uint32_t zigzag = rf_jpeg_zigzag(y, x);
            made->coefficient_at[zigzag] = (uint8_t)(y * RF_JPEG_BLOCK_SIDE + x);
            for (uint32_t others = 0; others < 1U << x; others++)
                made->zigzag_bits[y][1U << x | others] =
                    made->zigzag_bits[y][others] | (uint64_t)1 << zigzag;
        }
    }
    for (uint32_t count = 1; count < RF_JPEG_BLOCK_SIZE; count++) {
        rf_jpeg_progress progress = rf_jpeg_progress_of(count);
        for (uint32_t done = 0; done < count; done++)
            made->ac_symbols[count][done] =
                (uint16_t)symbol_of(rf_jpeg_next_ac_table(&progress), 0, 0);
    }
    return RF_OK;
}

void rf_jpeg_encoder_free(rf_jpeg_encoder *encoder) {
    free(encoder);
}

/* ---- Tokens --------------------------------------------------------------------------------- */

RF_INLINED uint32_t bit_length(uint32_t value) {
    return 31 - (uint32_t)__builtin_clz(2 * value + 1);
}

/* The inverse of rf_jpeg_number. */
RF_INLINED uint32_t number_bits(int32_t number, uint32_t size) {
    return (uint32_t)abs(number) ^ (uint32_t)(number > 0) << size >> 1;
}

RF_INLINED token *put_token(rf_jpeg_encoder *encoder, token *next, uint32_t symbol, uint32_t bits) {
    encoder->counts[symbol]++;
    *next = (token){(uint16_t)symbol, (uint16_t)bits};
    return next + 1;
}

RF_INLINED token *put_difference(rf_jpeg_encoder *encoder, token *next, uint32_t table,
                                 int32_t difference) {
    const uint32_t size = bit_length((uint32_t)abs(difference));
    return put_token(encoder, next, symbol_of(table, 0, size), number_bits(difference, size));
}

/* A bit for each zigzag index that has a nonzero AC coefficient. */
RF_INLINED uint64_t nonzero_bits(const rf_jpeg_encoder *encoder, const rf_jpeg_block block) {
    uint8_t nonzero[RF_JPEG_BLOCK_SIZE];
    for (size_t i = 0; i < RF_JPEG_BLOCK_SIZE; i++)
        nonzero[i] = block[i] != 0;
    uint64_t zigzag_bits = 0;
    for (size_t y = 0; y < RF_JPEG_BLOCK_SIDE; y++)
        zigzag_bits |= encoder->zigzag_bits[y][rf_bits_of_flags(nonzero + y * RF_JPEG_BLOCK_SIDE)];
    return zigzag_bits & ~(uint64_t)1;
}

RF_INLINED bool is_in_range(const rf_jpeg_block block, const uint16_t *quantisers) {
    uint32_t magnitude = 0, any_term = 0;
    for (size_t i = 0; i < RF_JPEG_BLOCK_SIZE; i++) {
        const uint32_t term = (uint32_t)(uint16_t)abs(block[i]) * quantisers[i];
        magnitude += term;
        any_term |= term;
    }
    const bool may_have_wrapped = any_term > UINT32_MAX / RF_JPEG_BLOCK_SIZE;
    return (magnitude <= RF_JPEG_SAFE_MAGNITUDE && !may_have_wrapped) ||
           rf_jpeg_block_is_in_range(block, quantisers);
}

RF_INLINED token *put_ac(rf_jpeg_encoder *encoder, token *next, uint32_t table_set,
                         const rf_jpeg_block block, uint64_t zigzag_bits, uint32_t count) {
    const uint16_t *ac_symbols = encoder->ac_symbols[count];
    for (uint32_t done = 0, after_last = 1; done < count; done++, zigzag_bits &= zigzag_bits - 1) {
        const uint32_t zigzag = (uint32_t)__builtin_ctzll(zigzag_bits);
        const int32_t value = block[encoder->coefficient_at[zigzag]];
        const uint32_t size = bit_length((uint32_t)abs(value));
        next = put_token(encoder, next,
                         ac_symbols[done] + symbol_of(table_set, size, zigzag - after_last),
                         number_bits(value, size));
        after_last = zigzag + 1;
    }
    return next;
}

RF_INLINED token *next_token(rf_jpeg_encoder *encoder) {
    return encoder->tokens +
           (encoder->strip_count ? encoder->token_ends[encoder->strip_count - 1] : 0);
}

RF_INLINED void end_strip(rf_jpeg_encoder *encoder, const token *end) {
    encoder->token_ends[encoder->strip_count++] = (uint32_t)(end - encoder->tokens);
}

/* False if a block is not in range. */
RF_VECTORISED static bool put_strip(rf_jpeg_encoder *encoder, uint32_t component,
                                    rf_jpeg_block *blocks, uint32_t count) {
    uint64_t zigzag_bits[RF_JPEG_STRIP_BLOCKS], any_bits = 1;
    for (uint32_t i = 0; i < count; i++) {
        if (!is_in_range(blocks[i], encoder->image->components[component].quantisers))
            return false;
        any_bits |= zigzag_bits[i] = nonzero_bits(encoder, blocks[i]);
    }
    component_summary *summary = &encoder->components[component];
    summary->quantisers = RF_MAX(summary->quantisers, 64U - __builtin_clzll(any_bits));

    const uint32_t set = rf_jpeg_table_set(component);
    token *next = next_token(encoder);
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t nonzeros = (uint32_t)__builtin_popcountll(zigzag_bits[i]);
        next = put_token(encoder, next, symbol_of(set + RF_JPEG_COUNT_TABLE, 0, nonzeros), 0);
        next = put_difference(encoder, next, set + (i ? RF_JPEG_DC_TABLE : RF_JPEG_FIRST_DC_TABLE),
                              blocks[i][0] - (i ? blocks[i - 1][0] : summary->first_dc));
        next = put_ac(encoder, next, set, blocks[i], zigzag_bits[i], nonzeros);
    }
    end_strip(encoder, next);
    return true;
}

/* The tile's blocks start in column `left` of `rows`. */
static bool put_blocks(rf_jpeg_encoder *encoder, uint32_t component, const rf_jpeg_grid *grid,
                       rf_jpeg_block *const *rows, uint32_t left) {
    int32_t first_dc_sum = 0;
    for (uint32_t y = 0; y < grid->rows; y++)
        for (uint32_t x = 0; x < grid->columns; x += RF_JPEG_STRIP_BLOCKS)
            first_dc_sum += rows[y][left + x][0];
    const int32_t mean_dc = first_dc_sum / (int32_t)RF_MAX(grid->rows * grid->strips_in_row, 1);
    if (abs(mean_dc) > MAX_DC)
        return false;
    encoder->components[component] = (component_summary){mean_dc, 1};

    for (uint32_t y = 0; y < grid->rows; y++)
        for (uint32_t x = 0; x < grid->columns; x += RF_JPEG_STRIP_BLOCKS)
            if (!put_strip(encoder, component, rows[y] + left + x,
                           RF_MIN(grid->columns - x, RF_JPEG_STRIP_BLOCKS)))
                return false;
    return true;
}

static void put_rim(rf_jpeg_encoder *encoder, const uint8_t *rim, uint32_t count) {
    for (uint32_t first = 0; first < count; first += RF_JPEG_STRIP_SAMPLES) {
        token *next = next_token(encoder);
        for (uint32_t i = first; i < RF_MIN(first + RF_JPEG_STRIP_SAMPLES, count); i++)
            next = put_difference(encoder, next, RF_JPEG_RIM_TABLE,
                                  rim[i] - (i == first ? 128 : rim[i - 1]));
        end_strip(encoder, next);
    }
}

static bool put_tile(rf_jpeg_encoder *encoder, const rf_tile_shape *tile) {
    const rf_jpeg_blocks *image = encoder->image;
    const rf_jpeg_layout *layout = &encoder->layout;
    encoder->layout = rf_jpeg_layout_of(image->sampling, image->smooth, tile->width, tile->height);
    encoder->strip_count = 0;
    memset(encoder->counts, 0, sizeof encoder->counts);

    uint8_t rim[RF_JPEG_MAX_RIM_SAMPLES] = {0};
    for (uint32_t component = 0; component < layout->components; component++) {
        const uint32_t x = tile->column * RF_TILE_SIDE >> (component ? layout->halved_x : 0);
        const uint32_t y = tile->row * RF_TILE_SIDE >> (component ? layout->halved_y : 0);
        if (!put_blocks(encoder, component, component ? &layout->chroma : &layout->luma,
                        image->components[component].rows + y / RF_JPEG_BLOCK_SIDE,
                        x / RF_JPEG_BLOCK_SIDE))
            return false;
        if (component && layout->smooth)
            rf_jpeg_gather_rim(image, component, layout, x, y,
                               rim + (component - 1) * (size_t)layout->rim_samples);
    }
    put_rim(encoder, rim, 2 * layout->rim_samples);
    return true;
}

/* ---- Bits ----------------------------------------------------------------------------------- */

/* It writes up to eight bytes past its last bit. */
typedef struct bit_writer {
    uint8_t *bytes;
    uint64_t latest; /* the bits so far, with the last one lowest */
    uint32_t position;
} bit_writer;

RF_INLINED void write_bits(bit_writer *writer, uint32_t value, uint32_t bits) {
    writer->latest = writer->latest << bits | value;
    const uint32_t pending = writer->position % 8 + bits;
    const uint64_t word = __builtin_bswap64(writer->latest << (-pending & 63));
    memcpy(writer->bytes + writer->position / 8, &word, sizeof word);
    writer->position += bits;
}

RF_INLINED size_t written_bytes(const bit_writer *writer) {
    return (writer->position + 7) / 8;
}

/* ---- Tables --------------------------------------------------------------------------------- */

/* Packs a symbol's code, shifted to leave room for the bits that follow it, above a low byte with
 * the length of both. The result is never 0. */
static uint32_t pack_code(rf_huffman_code code, uint32_t following_bits) {
    return (uint32_t)code.value << following_bits << 8 | (code.bits + following_bits);
}

static void plan_symbol(table_plan *plan, uint32_t row, uint32_t column, uint32_t weight) {
    plan->rows = row + 1;
    plan->columns[row] = column + 1;
    plan->weights[plan->count] = weight;
    plan->row_of[plan->count] = (uint8_t)row;
    plan->column_of[plan->count++] = (uint8_t)column;
}

static void plan_first_row(const rf_jpeg_encoder *encoder, uint32_t table, table_plan *plan) {
    const uint32_t *counts = &encoder->counts[symbol_of(table, 0, 0)];
    for (uint32_t column = 0; column < COLUMNS; column++)
        if (counts[column])
            plan_symbol(plan, 0, column, counts[column]);
}

/* The escape is the first symbol. Another gets a code only if it is frequent enough to pay for the
 * unused columns before it, which the table has to list too. */
RF_VECTORISED static void plan_ac_table(const rf_jpeg_encoder *encoder, uint32_t table,
                                        table_plan *plan) {
    uint32_t total = 0, in_row[ROWS] = {0};
    for (uint32_t row = 1; row < ROWS; total += in_row[row++]) {
        const uint32_t *counts = &encoder->counts[symbol_of(table, row, 0)];
        for (uint32_t column = 0; column < COLUMNS; column++)
            in_row[row] += counts[column];
    }
    if (total == 0)
        return;
    plan_symbol(plan, 0, 0, total);
    for (uint32_t row = 1; row < ROWS; row++) {
        const uint32_t *counts = &encoder->counts[symbol_of(table, row, 0)];
        for (uint32_t column = 0; in_row[row] && column < MAX_AC_COLUMNS; column++) {
            const uint32_t count = counts[column], gap = column - plan->columns[row];
            if (count * RAREST_CODED_SYMBOL > total && 2 * count > gap &&
                plan->count < RF_HUFFMAN_MAX_SYMBOLS) {
                plan_symbol(plan, row, column, count);
                plan->weights[0] -= count;
            }
        }
    }
}

/* Replaces the last tile's codes of this table. */
static void make_table(rf_jpeg_encoder *encoder, uint32_t table) {
    table_plan *plan = &encoder->tables[table];
    for (uint32_t i = 0; i < plan->count; i++)
        encoder->codes[symbol_of(table, plan->row_of[i], plan->column_of[i])] = 0;
    plan->rows = plan->count = 0;
    memset(plan->columns, 0, sizeof plan->columns);

    const uint32_t kind =
        table == RF_JPEG_RIM_TABLE ? RF_JPEG_DC_TABLE : table % RF_JPEG_SET_TABLES;
    if (kind >= RF_JPEG_AC_TABLES)
        plan_ac_table(encoder, table, plan);
    else
        plan_first_row(encoder, table, plan);
    rf_huffman_codes(plan->weights, plan->count, plan->codes);

    const bool column_is_size = kind == RF_JPEG_FIRST_DC_TABLE || kind == RF_JPEG_DC_TABLE;
    for (uint32_t i = 0; i < plan->count; i++) {
        const uint32_t row = plan->row_of[i], column = plan->column_of[i];
        encoder->codes[symbol_of(table, row, column)] =
            pack_code(plan->codes[i], column_is_size ? column : row);
    }
}

RF_INLINED void write_table(const table_plan *plan, bit_writer *out) {
    write_bits(out, plan->rows, RF_JPEG_ROWS_BITS);
    for (uint32_t row = 0, next = 0; row < plan->rows; row++) {
        write_bits(out, plan->columns[row], row ? RF_JPEG_ROW_BITS : RF_JPEG_FIRST_ROW_BITS);
        for (uint32_t column = 0; column < plan->columns[row]; column++) {
            const bool has_code = plan->column_of[next] == column;
            write_bits(out, has_code ? plan->codes[next++].bits : 0, RF_JPEG_CODE_LENGTH_BITS);
        }
    }
}

/* ---- The tile ------------------------------------------------------------------------------- */

RF_INLINED void write_escape(const rf_jpeg_encoder *encoder, token rare, bit_writer *out) {
    const uint32_t zeros = rare.symbol % COLUMNS, table = rare.symbol / COLUMNS % RF_JPEG_TABLES;
    const uint32_t size = rare.symbol / COLUMNS / RF_JPEG_TABLES;
    const rf_huffman_code escape = encoder->tables[table].codes[0];
    write_bits(out, escape.value, escape.bits);
    write_bits(out, zeros, RF_JPEG_POSITION_BITS);
    write_bits(out, size - 1, RF_JPEG_WIDTH_BITS);
    write_bits(out, rare.bits, size);
}

/* Returns the strip's length, in units of RF_JPEG_LENGTH_UNIT_BITS. */
RF_INLINED uint32_t pad_strip(bit_writer *out, uint32_t start) {
    write_bits(out, 0, -out->position % RF_JPEG_LENGTH_UNIT_BITS);
    return (out->position - start) / RF_JPEG_LENGTH_UNIT_BITS;
}

/* Returns how many bytes the strips take, and notes the length of each. */
RF_VECTORISED static size_t write_strips(rf_jpeg_encoder *encoder, uint8_t *bytes) {
    const rf_jpeg_layout *layout = &encoder->layout;
    bit_writer out = {.bytes = bytes};
    const token *next = encoder->tokens;
    for (uint32_t strip = 0; strip < encoder->strip_count; strip++) {
        const uint32_t start = out.position;
        for (const token *end = encoder->tokens + encoder->token_ends[strip]; next < end; next++) {
            const uint32_t code = encoder->codes[next->symbol];
            if (code)
                write_bits(&out, code >> 8 | next->bits, code & 255);
            else
                write_escape(encoder, *next, &out);
        }
        encoder->strip_lengths[strip] = pad_strip(&out, start);
    }
    for (uint32_t table = 0; table < rf_jpeg_strips_in(layout, RF_JPEG_TABLE_GROUP); table++) {
        const uint32_t start = out.position;
        write_table(&encoder->tables[table], &out);
        encoder->strip_lengths[encoder->strip_count + table] = pad_strip(&out, start);
    }
    return written_bytes(&out);
}

static bool shares_quantisers(const rf_jpeg_encoder *encoder, uint32_t component) {
    const rf_jpeg_component *components = encoder->image->components;
    return component > 0 && component < encoder->layout.components &&
           memcmp(components[component].quantisers, components[component - 1].quantisers,
                  RF_JPEG_BLOCK_SIZE * sizeof *components->quantisers) == 0;
}

static void write_quantisers(const rf_jpeg_encoder *encoder, uint32_t component, bit_writer *out) {
    const uint16_t *quantisers = encoder->image->components[component].quantisers;
    uint32_t count = encoder->components[component].quantisers, bits = 0;
    for (uint32_t later = component + 1; shares_quantisers(encoder, later); later++)
        count = RF_MAX(count, encoder->components[later].quantisers);
    for (uint32_t zigzag = 0; zigzag < count; zigzag++)
        bits = RF_MAX(bits, bit_length(quantisers[encoder->coefficient_at[zigzag]]));
    write_bits(out, count - 1, RF_JPEG_POSITION_BITS);
    write_bits(out, bits - 1, RF_JPEG_WIDTH_BITS);
    for (uint32_t zigzag = 0; zigzag < count; zigzag++)
        write_bits(out, quantisers[encoder->coefficient_at[zigzag]], bits);
}

/* All that comes before the strips. Returns how many bytes that is. */
static size_t write_header(const rf_jpeg_encoder *encoder, uint8_t *bytes) {
    const rf_jpeg_layout *layout = &encoder->layout;
    const uint32_t *first_strip = layout->first_strip;
    uint32_t length_bits[RF_JPEG_GROUPS] = {0};
    bit_writer out = {.bytes = bytes};
    write_bits(&out, encoder->image->sampling, RF_JPEG_SAMPLING_BITS);
    write_bits(&out, layout->smooth, 1);
    for (uint32_t group = 0; group < RF_JPEG_GROUPS; group++) {
        for (uint32_t strip = first_strip[group]; strip < first_strip[group + 1]; strip++)
            length_bits[group] =
                RF_MAX(length_bits[group], bit_length(encoder->strip_lengths[strip]));
        write_bits(&out, length_bits[group], RF_JPEG_WIDTH_BITS);
    }
    for (uint32_t component = 0; component < layout->components; component++) {
        write_bits(&out, (uint16_t)encoder->components[component].first_dc, RF_JPEG_DC_BITS);
        if (component > 0)
            write_bits(&out, shares_quantisers(encoder, component), 1);
        if (!shares_quantisers(encoder, component))
            write_quantisers(encoder, component, &out);
    }
    for (uint32_t group = 0; group < RF_JPEG_GROUPS; group++)
        for (uint32_t strip = first_strip[group]; strip < first_strip[group + 1]; strip++)
            write_bits(&out, encoder->strip_lengths[strip], length_bits[group]);
    return written_bytes(&out);
}

rf_status rf_jpeg_encode_part(rf_jpeg_encoder *encoder, const rf_tile_shape *tile, uint64_t seed,
                              rf_buffer *out) {
    if (!put_tile(encoder, tile))
        return RF_ERROR_UNSUPPORTED;
    for (uint32_t i = 0; i < rf_jpeg_strips_in(&encoder->layout, RF_JPEG_TABLE_GROUP); i++)
        make_table(encoder, i);

    /* The header needs the strips' lengths, so they are written first and then moved up to it. */
    const size_t tokens = (size_t)(next_token(encoder) - encoder->tokens);
    RF_TRY(rf_buffer_reserve(out, MAX_HEADER_BYTES + tokens * MAX_TOKEN_BYTES +
                                      RF_JPEG_TABLES * MAX_TABLE_BYTES + RF_CHECKSUM_BYTES));
    uint8_t *part = out->data + out->length;
    const size_t strip_bytes = write_strips(encoder, part + MAX_HEADER_BYTES);
    const size_t header_bytes = write_header(encoder, part);
    memmove(part + header_bytes, part + MAX_HEADER_BYTES, strip_bytes);
    const uint64_t checksum = rf_hash(part, header_bytes + strip_bytes, seed);
    memcpy(part + header_bytes + strip_bytes, &checksum, sizeof checksum);
    out->length += header_bytes + strip_bytes + sizeof checksum;
    return RF_OK;
}
