/* Reads the bits of a tile's JPEG part: plain fields, Huffman tables and their symbols. Whatever
 * the bytes hold, nothing outside them is read. */
#ifndef RF_KERNELS_JPEG_BITS_H
#define RF_KERNELS_JPEG_BITS_H

#include "kernels/jpeg_layout.h"
#include "kernels/team.h"

typedef struct rf_jpeg_tile {
    /* The JPEG part with its checksum. On a device it starts at a multiple of 16 bytes, and is
     * readable up to the next one after its end. */
    const uint8_t *bytes;
    uint32_t length;
    uint16_t width, height; /* from 1 to 256 */
    /* Set this for an image without red and blue: it then gives one plane, whatever its bytes
     * claim. */
    bool grey;
} rf_jpeg_tile;

/* A position in the bits, which run from the highest of each byte. rf_jpeg_peek gives the next 32,
 * and rf_jpeg_skip steps over at most that many. */
#ifdef __CUDACC__

/* Lanes read far apart, so each keeps its words in registers, and loads one ahead of its need. */
typedef struct rf_jpeg_reader {
    const uint32_t *words;
    uint32_t last_word, position, high, low, ahead;
} rf_jpeg_reader;

RF_TEAM uint32_t rf_jpeg_load_word(const rf_jpeg_reader *reader, uint32_t ahead) {
    return __ldg(reader->words + min(reader->position / 32 + ahead, reader->last_word));
}

RF_TEAM uint32_t rf_jpeg_swap_bytes(uint32_t word) {
    return __byte_perm(word, 0, 0x0123);
}

RF_TEAM rf_jpeg_reader rf_jpeg_reader_at(const rf_jpeg_tile *tile, uint32_t position) {
    rf_jpeg_reader reader = {
        (const uint32_t *)tile->bytes, (max(tile->length, 1U) - 1) / 4, position, 0, 0, 0};
    reader.high = rf_jpeg_swap_bytes(rf_jpeg_load_word(&reader, 0));
    reader.low = rf_jpeg_swap_bytes(rf_jpeg_load_word(&reader, 1));
    reader.ahead = rf_jpeg_load_word(&reader, 2);
    return reader;
}

RF_TEAM uint32_t rf_jpeg_peek(const rf_jpeg_reader *reader) {
    return __funnelshift_l(reader->low, reader->high, reader->position);
}

RF_TEAM void rf_jpeg_skip(rf_jpeg_reader *reader, uint32_t bits) {
    const uint32_t before = reader->position;
    reader->position += bits;
    if ((before ^ reader->position) & 32) {
        reader->high = reader->low;
        reader->low = rf_jpeg_swap_bytes(reader->ahead);
        reader->ahead = rf_jpeg_load_word(reader, 2);
    }
}

#else

/* The checksum follows the last bit, so in an undamaged tile an 8-byte load is always in bounds. */
typedef struct rf_jpeg_reader {
    const uint8_t *bytes;
    uint32_t last_load, position;
} rf_jpeg_reader;

RF_TEAM rf_jpeg_reader rf_jpeg_reader_at(const rf_jpeg_tile *tile, uint32_t position) {
    static const uint8_t zeros[sizeof(uint64_t)];
    if (tile->length < sizeof zeros)
        return (rf_jpeg_reader){zeros, 0, position};
    return (rf_jpeg_reader){tile->bytes, tile->length - (uint32_t)sizeof zeros, position};
}

RF_TEAM uint32_t rf_jpeg_peek(const rf_jpeg_reader *reader) {
    uint64_t word;
    memcpy(&word, reader->bytes + RF_MIN(reader->position / 8, reader->last_load), sizeof word);
    return (uint32_t)(__builtin_bswap64(word) << reader->position % 8 >> 32);
}

RF_TEAM void rf_jpeg_skip(rf_jpeg_reader *reader, uint32_t bits) {
    reader->position += bits;
}

#endif

/* An unsigned field of 0 to 31 bits. */
RF_TEAM uint32_t rf_jpeg_read(rf_jpeg_reader *reader, uint32_t bits) {
    const uint32_t value = rf_jpeg_peek(reader) >> 1 >> (31 - bits);
    rf_jpeg_skip(reader, bits);
    return value;
}

/* The number in the highest `size` bits, from 1 to 31. Its sign stands where its magnitude's
 * leading 1 would. */
RF_TEAM int32_t rf_jpeg_number(uint32_t bits, uint32_t size) {
    const int32_t magnitude = (int32_t)((bits | 0x80000000U) >> (32 - size));
    const int32_t sign = (int32_t)bits >> 31;
    return (magnitude ^ sign) - sign;
}

/* A symbol is a pair of a row and a column, and its code is followed by `row` extra bits. A table
 * has an entry for each string of RF_JPEG_MAX_CODE_BITS bits, so one lookup finds any symbol. */
#define RF_JPEG_ENTRIES (1U << RF_JPEG_MAX_CODE_BITS)

typedef struct rf_jpeg_table {
    uint16_t entries[RF_JPEG_ENTRIES];
    uint32_t padding; /* so that lanes which build tables side by side use different banks */
} rf_jpeg_table;

typedef struct rf_jpeg_symbol {
    uint32_t row, column;
    uint32_t bits; /* of its code and what follows */
} rf_jpeg_symbol;

RF_TEAM uint16_t rf_jpeg_entry(uint32_t row, uint32_t column, uint32_t code_bits) {
    return (uint16_t)(column << 10 | row << 5 | (code_bits + row));
}

RF_TEAM rf_jpeg_symbol rf_jpeg_look_up(const rf_jpeg_table *table, uint32_t next_bits) {
    const uint32_t entry = table->entries[next_bits >> (32 - RF_JPEG_MAX_CODE_BITS)];
    const rf_jpeg_symbol symbol = {entry >> 5 & 31, entry >> 10, entry & 31};
    return symbol;
}

/* Walks a table's code lengths. Byte `n` of `next_entries` is the first entry of the next code of
 * `n` bits, and the result is that word after the last code. Unless `table` is NULL, it also writes
 * each code's first entry. */
RF_TEAM uint64_t rf_jpeg_place_codes(rf_jpeg_reader reader, uint64_t next_entries,
                                     rf_jpeg_table *table) {
    const uint32_t rows = rf_jpeg_read(&reader, RF_JPEG_ROWS_BITS);
    for (uint32_t row = 0; row < rows; row++) {
        const uint32_t columns =
            rf_jpeg_read(&reader, row ? RF_JPEG_ROW_BITS : RF_JPEG_FIRST_ROW_BITS);
        for (uint32_t column = 0; column < columns; column++) {
            const uint32_t bits = rf_jpeg_read(&reader, RF_JPEG_CODE_LENGTH_BITS);
            if (table && bits)
                table->entries[(next_entries >> 8 * bits) % RF_JPEG_ENTRIES] =
                    rf_jpeg_entry(row, column, bits);
            next_entries += (uint64_t)((RF_JPEG_ENTRIES >> bits) % RF_JPEG_ENTRIES) << 8 * bits;
        }
    }
    return next_entries;
}

/* `table` must be all zeros. The codes are canonical, so those of each length start where the
 * shorter ones end: the multiplication is a prefix sum over the bytes. */
RF_TEAM void rf_jpeg_read_table(rf_jpeg_reader reader, rf_jpeg_table *table) {
    const uint64_t entries_by_length = rf_jpeg_place_codes(reader, 0, NULL);
    rf_jpeg_place_codes(reader, entries_by_length * UINT64_C(0x0101010101010100), table);
    uint16_t latest = 0;
    for (uint32_t i = 0; i < RF_JPEG_ENTRIES; i++) {
        if (table->entries[i])
            latest = table->entries[i];
        table->entries[i] = latest;
    }
}

/* The column of the next symbol. */
RF_TEAM uint32_t rf_jpeg_read_column(rf_jpeg_reader *reader, const rf_jpeg_table *table) {
    const rf_jpeg_symbol symbol = rf_jpeg_look_up(table, rf_jpeg_peek(reader));
    rf_jpeg_skip(reader, symbol.bits);
    return symbol.column;
}

/* A symbol whose column is a size, and a number of that size. */
RF_TEAM int32_t rf_jpeg_read_difference(rf_jpeg_reader *reader, const rf_jpeg_table *table) {
    const uint32_t next_bits = rf_jpeg_peek(reader);
    const rf_jpeg_symbol symbol = rf_jpeg_look_up(table, next_bits);
    const uint32_t code_bits = symbol.bits % 8, size = symbol.column % 16;
    const int32_t number = rf_jpeg_number(next_bits << code_bits, RF_MAX(size, 1U));
    rf_jpeg_skip(reader, code_bits + size);
    return size ? number : 0;
}

/* A nonzero AC coefficient, after as many zeros as are added to `zigzag`. The symbol in row 0 is an
 * escape, for a size and a count of zeros that are too rare for a code of their own. */
RF_TEAM int32_t rf_jpeg_read_ac(rf_jpeg_reader *reader, const rf_jpeg_table *table,
                                uint32_t *zigzag) {
    const uint32_t next_bits = rf_jpeg_peek(reader);
    const rf_jpeg_symbol symbol = rf_jpeg_look_up(table, next_bits);
    rf_jpeg_skip(reader, symbol.bits);
    uint32_t zeros = symbol.column, size = symbol.row;
    uint32_t number_bits = next_bits << (symbol.bits - size);
    if (__builtin_expect(size == 0, 0)) {
        const uint32_t escaped = rf_jpeg_peek(reader);
        const uint32_t field_bits = RF_JPEG_POSITION_BITS + RF_JPEG_WIDTH_BITS;
        zeros = escaped >> (32 - RF_JPEG_POSITION_BITS);
        size = (escaped >> (32 - field_bits)) % (1 << RF_JPEG_WIDTH_BITS) + 1;
        number_bits = escaped << field_bits;
        rf_jpeg_skip(reader, field_bits + size);
    }
    *zigzag += zeros;
    return rf_jpeg_number(number_bits, size);
}

#endif
