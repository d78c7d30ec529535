/* Packs the three colour residuals of a pixel into one symbol.
 *
 * A Huffman code spends at least a bit on each symbol, which is more than smooth pictures need for
 * each of three planes. One symbol also captures what the planes have in common. */
#ifndef RF_CODECS_LEVELS_TRIPLES_H
#define RF_CODECS_LEVELS_TRIPLES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* `planes` is `count` residuals each of green, red and blue, and `scratch` is as large. Packed,
 * they are a symbol for each pixel, then green, red and blue of the pixels that fit no symbol, and
 * they end where the planes did. Gives the lengths of symbols, green and the rest; or leaves all as
 * it is, with `count` for each, if packing would not pay. */
void rf_triples_pack(uint8_t *planes, size_t count, uint8_t *scratch, size_t part_bytes[3]);

/* Undoes that. False if the bytes are no packed planes. Both need 64 bytes to spare after symbols.
 */
bool rf_triples_unpack(const uint8_t *packed, size_t packed_bytes, uint8_t *planes, size_t count);

#endif
