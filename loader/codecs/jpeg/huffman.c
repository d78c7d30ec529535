#include "codecs/jpeg/huffman.h"

#include "base/vectorised.h"

enum { MAX_BITS = RF_JPEG_MAX_CODE_BITS, MAX_SYMBOLS = RF_HUFFMAN_MAX_SYMBOLS };

#define ENDLESS UINT32_MAX

/* Ranks the symbols by ascending weight. For so few, counting the lighter ones is faster than
 * sorting. */
RF_VECTORISED static void rank_symbols(const uint32_t *weights, uint32_t count, uint8_t *ranks) {
    int32_t keys[MAX_SYMBOLS];
    for (uint32_t i = 0; i < MAX_SYMBOLS; i++)
        keys[i] = INT32_MAX;
    for (uint32_t i = 0; i < count; i++)
        keys[i] = (int32_t)(weights[i] * MAX_SYMBOLS + i);
    const uint32_t padded = (uint32_t)rf_round_up(count, RF_VECTOR_BYTES / sizeof *keys);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t lighter = 0;
        for (uint32_t other = 0; other < padded; other++)
            lighter += keys[other] < keys[i];
        ranks[i] = (uint8_t)lighter;
    }
}

/* Larmore and Hirschberg's package-merge. `leaves` is in ascending order, and ends with the
 * sentinel ENDLESS. */
static void find_lengths(const uint32_t *leaves, uint32_t count, uint8_t *lengths) {
    uint8_t leaves_among_first[MAX_BITS][2 * MAX_SYMBOLS];
    uint32_t merged[2 * MAX_SYMBOLS], packages[MAX_SYMBOLS + 1], package_count = 0;
    for (uint32_t round = 0; round < MAX_BITS; round++) {
        const uint32_t items = count + package_count;
        packages[package_count] = ENDLESS;
        leaves_among_first[round][0] = 0;
        for (uint32_t i = 0, leaf = 0; i < items; i++) {
            merged[i] = RF_MIN(leaves[leaf], packages[i - leaf]);
            leaf += leaves[leaf] <= packages[i - leaf];
            leaves_among_first[round][i + 1] = (uint8_t)leaf;
        }
        package_count = items / 2;
        for (size_t i = 0; i < package_count; i++)
            packages[i] = merged[2 * i] + merged[2 * i + 1];
    }
    for (uint32_t round = MAX_BITS, chosen = 2 * count - 2; round-- > 0;) {
        const uint32_t chosen_leaves = leaves_among_first[round][chosen];
        for (uint32_t leaf = 0; leaf < chosen_leaves; leaf++)
            lengths[leaf]++;
        chosen = 2 * (chosen - chosen_leaves);
    }
}

void rf_huffman_codes(const uint32_t *weights, uint32_t count, rf_huffman_code *codes) {
    uint32_t leaves[MAX_SYMBOLS + 1] = {0};
    uint8_t ranks[MAX_SYMBOLS], lengths[MAX_SYMBOLS] = {0};
    rank_symbols(weights, count, ranks);
    for (uint32_t i = 0; i < count; i++)
        leaves[ranks[i]] = weights[i];
    leaves[count] = ENDLESS;
    if (count > 1)
        find_lengths(leaves, count, lengths);
    else
        lengths[0] = 1;

    uint32_t with_length[MAX_BITS + 1] = {0}, next[MAX_BITS + 1] = {0};
    for (uint32_t i = 0; i < count; i++)
        with_length[lengths[i]]++;
    for (uint32_t bits = 1; bits <= MAX_BITS; bits++)
        next[bits] = 2 * (next[bits - 1] + with_length[bits - 1]);
    for (uint32_t i = 0; i < count; i++) {
        const uint8_t bits = lengths[ranks[i]];
        codes[i] = (rf_huffman_code){(uint8_t)next[bits]++, bits};
    }
}
