/* Keyed permutations that are evaluated one element at a time, with no table.
 * The ray order is built on these, so their results must never change. */
#ifndef RF_BASE_SHUFFLE_H
#define RF_BASE_SHUFFLE_H

#include "base/portable.h"
#include "splitmix64.h"

/* Derives an unrelated key from a key and a number, by SplitMix64. */
RF_SHARED uint64_t rf_mix(uint64_t key, uint64_t number) {
    return splitmix64(key, number);
}

/* Hashes a word and a key to a number below `bound`. It is the Feistel network's round function. */
RF_SHARED uint32_t rf_scatter(uint32_t word, uint32_t key, uint32_t bound) {
    uint32_t h = (word ^ key) * 0x9e3779b1U;
    h = (h ^ (h >> 15)) * 0x85ebca6bU;
    h = (h ^ (h >> 13)) * 0xc2b2ae35U;
    return (uint32_t)(((uint64_t)h * bound) >> 32);
}

/* The numbers below `count`, laid out as a nearly square table of 2^column_bits columns. */
typedef struct rf_shuffle {
    uint32_t count, rows, column_bits;
} rf_shuffle;

RF_SHARED rf_shuffle rf_shuffle_of(uint32_t count) {
    rf_shuffle shuffle;
    shuffle.count = count;
    shuffle.column_bits = rf_bits_for(count) / 2;
    shuffle.rows = (uint32_t)rf_divide_up(count, (uint64_t)1 << shuffle.column_bits);
    return shuffle;
}

/* Where `index` goes. A Feistel network permutes the table, and is applied again while the result
 * is past `count` (cycle walking). Only part of the last row is past it, so GPU threads rarely
 * diverge. Counts go up to 2^31. */
RF_SHARED uint32_t rf_shuffle_at(const rf_shuffle *shuffle, uint64_t key, uint32_t index) {
    const uint32_t columns = 1U << shuffle->column_bits;
    do {
        uint32_t row = index >> shuffle->column_bits;
        uint32_t column = index & (columns - 1);
        for (uint32_t round = 0; round < 3; round++) {
            const uint32_t salt = round * 0x632be5abU;
            row += rf_scatter(column, (uint32_t)key + salt, shuffle->rows);
            row -= row >= shuffle->rows ? shuffle->rows : 0;
            column ^= rf_scatter(row, (uint32_t)(key >> 32) + salt, columns);
        }
        index = row << shuffle->column_bits | column;
    } while (index >= shuffle->count);
    return index;
}

#endif
