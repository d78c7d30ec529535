#include "codecs/levels/triples.h"

#include <string.h>

#include "base/vectorised.h"

/* A symbol is 25 green + 5 red + blue, for green within 4 of zero and the others within 2. */
#define ESCAPE 128
#define LOWEST_SYMBOL (-112)

/* If more than one pixel in this many needs an escape, unpacked planes are smaller and faster. */
#define FEWEST_PIXELS_PER_ESCAPE 5

RF_INLINED size_t make_symbols(const uint8_t *restrict planes, size_t count,
                               uint8_t *restrict symbols) {
    uint32_t escapes = 0;
    for (size_t i = 0; i < count; i++) {
        const uint8_t green = planes[i], red = planes[count + i], blue = planes[2 * count + i];
        const bool fits =
            ((uint8_t)(green + 4) <= 8) & ((uint8_t)(red + 2) <= 4) & ((uint8_t)(blue + 2) <= 4);
        symbols[i] = fits ? (uint8_t)(25 * green + 5 * red + blue) : ESCAPE;
        escapes += !fits;
    }
    return escapes;
}

RF_INLINED void expand_symbols(const uint8_t *restrict symbols, size_t count,
                               uint8_t *restrict green, uint8_t *restrict red,
                               uint8_t *restrict blue) {
    for (size_t i = 0; i < count; i++) {
        const uint8_t digits = (uint8_t)(symbols[i] - LOWEST_SYMBOL);
        /* Divisions by 25 and by 5 that stay within 16 bits, and so vectorise well. */
        const uint8_t first = (uint8_t)((uint16_t)(digits * 41) >> 10);
        const uint8_t first_two = (uint8_t)((uint16_t)(digits * 205) >> 10);
        green[i] = (uint8_t)(first - 4);
        red[i] = (uint8_t)(first_two - 5 * first - 2);
        blue[i] = (uint8_t)(digits - 5 * first_two - 2);
    }
}

/* A bit for each escape among the next 64 symbols, or as many as are left. It reads all 64. */
RF_INLINED uint64_t find_escapes(const uint8_t *symbols, size_t left) {
    uint8_t flags[64];
    for (size_t i = 0; i < sizeof flags; i++)
        flags[i] = symbols[i] == ESCAPE;
    uint64_t bits = 0;
    for (size_t i = 0; i < sizeof flags; i += 8)
        bits |= (uint64_t)rf_bits_of_flags(flags + i) << i;
    return left < 64 ? bits & ((UINT64_C(1) << left) - 1) : bits;
}

RF_VECTORISED void rf_triples_pack(uint8_t *planes, size_t count, uint8_t *scratch,
                                   size_t part_bytes[3]) {
    const size_t escapes = make_symbols(planes, count, scratch);
    part_bytes[0] = part_bytes[1] = part_bytes[2] = count;
    if (escapes * FEWEST_PIXELS_PER_ESCAPE > count)
        return;
    uint8_t *escaped = scratch + count;
    for (size_t first = 0; first < count; first += 64)
        for (uint64_t bits = find_escapes(scratch + first, count - first); bits;
             bits &= bits - 1, escaped++)
            for (size_t plane = 0; plane < 3; plane++)
                escaped[plane * escapes] =
                    planes[plane * count + first + (size_t)__builtin_ctzll(bits)];
    memcpy(planes + 2 * count - 3 * escapes, scratch, count + 3 * escapes);
    part_bytes[1] = escapes;
    part_bytes[2] = 2 * escapes;
}

RF_VECTORISED bool rf_triples_unpack(const uint8_t *packed, size_t packed_bytes, uint8_t *planes,
                                     size_t count) {
    if (packed_bytes < count || (packed_bytes - count) % 3 != 0)
        return false;
    expand_symbols(packed, count, planes, planes + count, planes + 2 * count);

    const size_t escapes = (packed_bytes - count) / 3;
    const uint8_t *escaped = packed + count, *end = escaped + escapes;
    for (size_t first = 0; first < count; first += 64) {
        for (uint64_t bits = find_escapes(packed + first, count - first); bits;
             bits &= bits - 1, escaped++) {
            if (escaped == end)
                return false;
            for (size_t plane = 0; plane < 3; plane++)
                planes[plane * count + first + (size_t)__builtin_ctzll(bits)] =
                    escaped[plane * escapes];
        }
    }
    return escaped == end;
}
