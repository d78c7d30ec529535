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

/* A place in the bits, which run from the highest of each byte. rf_jpeg_peek gives the next 32, and
 * rf_jpeg_skip steps over at most that many. */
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

/* The checksum follows the last bit, so a sound tile has eight bytes wherever it is read. */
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

/* A symbol is a row and a column. Its code is followed by as many bits as its row's number. A table
 * has an entry for each string of RF_JPEG_MAX_CODE_BITS bits, so one lookup finds any symbol. */
typedef struct rf_jpeg_table {
    uint16_t entries[1 << RF_JPEG_MAX_CODE_BITS];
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

/* Goes through a table's code lengths. A code of `bits` bits takes the next entries from
 * next_entry[bits] on; without a table, that only counts them. */
RF_TEAM void rf_jpeg_place_codes(rf_jpeg_reader reader, uint32_t *next_entry,
                                 rf_jpeg_table *table) {
    const uint32_t entries = 1 << RF_JPEG_MAX_CODE_BITS;
    const uint32_t rows = rf_jpeg_read(&reader, RF_JPEG_ROWS_BITS);
    for (uint32_t row = 0; row < rows; row++) {
        const uint32_t columns =
            rf_jpeg_read(&reader, row ? RF_JPEG_ROW_BITS : RF_JPEG_FIRST_ROW_BITS);
        for (uint32_t column = 0; column < columns; column++) {
            const uint32_t bits = rf_jpeg_read(&reader, RF_JPEG_CODE_LENGTH_BITS);
            const uint32_t first = next_entry[bits];
            next_entry[bits] += bits ? entries >> bits : 0;
            const uint32_t end = RF_MIN(next_entry[bits], entries);
            for (uint32_t i = first; table && i < end; i++)
                table->entries[i] = rf_jpeg_entry(row, column, bits);
        }
    }
}

/* The codes are canonical. Entries that no code reaches are left as they were. */
RF_TEAM void rf_jpeg_read_table(rf_jpeg_reader reader, rf_jpeg_table *table) {
    uint32_t next_entry[RF_JPEG_MAX_CODE_BITS + 1] = {0};
    rf_jpeg_place_codes(reader, next_entry, NULL);
    for (uint32_t bits = 1, first = 0; bits <= RF_JPEG_MAX_CODE_BITS; bits++) {
        const uint32_t entries = next_entry[bits];
        next_entry[bits] = first;
        first += entries;
    }
    rf_jpeg_place_codes(reader, next_entry, table);
}

/* The column of the next symbol. */
RF_TEAM uint32_t rf_jpeg_read_column(rf_jpeg_reader *reader, const rf_jpeg_table *table) {
    const rf_jpeg_symbol symbol = rf_jpeg_look_up(table, rf_jpeg_peek(reader));
    rf_jpeg_skip(reader, symbol.bits);
    return symbol.column;
}

/* A symbol whose column is a size, and a number of that size. */
RF_TEAM int32_t rf_jpeg_read_difference(rf_jpeg_reader *reader, const rf_jpeg_table *table) {
    const uint32_t size = rf_jpeg_read_column(reader, table) % 16;
    const int32_t number = rf_jpeg_number(rf_jpeg_peek(reader), RF_MAX(size, 1U));
    rf_jpeg_skip(reader, size);
    return size ? number : 0;
}

/* A nonzero AC coefficient, after as many zeros as are added to `place`. The symbol in row 0 is an
 * escape, for a size and a count of zeros that are too rare for a code of their own. */
RF_TEAM int32_t rf_jpeg_read_ac(rf_jpeg_reader *reader, const rf_jpeg_table *table,
                                uint32_t *place) {
    const uint32_t next_bits = rf_jpeg_peek(reader);
    const rf_jpeg_symbol symbol = rf_jpeg_look_up(table, next_bits);
    rf_jpeg_skip(reader, symbol.bits);
    if (__builtin_expect(symbol.row != 0, 1)) {
        *place += symbol.column;
        return rf_jpeg_number(next_bits << (symbol.bits - symbol.row), symbol.row);
    }
    const uint32_t escaped = rf_jpeg_peek(reader);
    const uint32_t field_bits = RF_JPEG_POSITION_BITS + RF_JPEG_WIDTH_BITS;
    const uint32_t size = (escaped >> (32 - field_bits)) % (1 << RF_JPEG_WIDTH_BITS) + 1;
    rf_jpeg_skip(reader, field_bits + size);
    *place += escaped >> (32 - RF_JPEG_POSITION_BITS);
    return rf_jpeg_number(escaped << field_bits, size);
}

#endif
