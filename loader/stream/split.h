/* Splits a number of things into portions that differ by at most one, the larger portions first.
 * This is how ranks share an epoch, passes share a tile, and segments share a rank's items. */
#ifndef RF_STREAM_SPLIT_H
#define RF_STREAM_SPLIT_H

#include "base/portable.h"

/* The things in the portions before `portion`. */
RF_SHARED uint64_t rf_split_begin(uint64_t total, uint64_t portions, uint64_t portion) {
    return total / portions * portion + RF_MIN(total % portions, portion);
}

/* The portion that has thing number `index`. */
RF_SHARED uint64_t rf_split_holding(uint64_t total, uint64_t portions, uint64_t index) {
    const uint64_t small = total / portions, in_large = total % portions * (small + 1);
    return index < in_large || !small ? index / (small + 1)
                                      : total % portions + (index - in_large) / small;
}

RF_SHARED uint32_t rf_common_divisor(uint32_t a, uint32_t b) {
    while (b) {
        const uint32_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

typedef struct rf_range {
    uint64_t begin, count;
} rf_range;

/* A portion's range of `count` things that follow `earlier` others. The remainders go round robin,
 * so the portions' totals stay within one of each other, however many small counts are split. */
RF_SHARED rf_range rf_split_range(uint64_t earlier, uint64_t count, uint64_t portions,
                                  uint64_t portion) {
    const uint64_t begin = rf_split_begin(earlier + count, portions, portion) -
                           rf_split_begin(earlier, portions, portion);
    const uint64_t end = rf_split_begin(earlier + count, portions, portion + 1) -
                         rf_split_begin(earlier, portions, portion + 1);
    return (rf_range){begin, end - begin};
}

#endif
