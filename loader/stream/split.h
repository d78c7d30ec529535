/* Splits a number of things into parts that differ by at most one, the larger parts first. This is
 * how ranks share an epoch, passes share a tile, and segments share a rank's items. */
#ifndef RF_STREAM_SPLIT_H
#define RF_STREAM_SPLIT_H

#include "base/portable.h"

/* The things in the parts before `part`. */
RF_SHARED uint64_t rf_part_begin(uint64_t total, uint64_t parts, uint64_t part) {
    return total / parts * part + RF_MIN(total % parts, part);
}

/* The part that has thing number `index`. */
RF_SHARED uint64_t rf_part_holding(uint64_t total, uint64_t parts, uint64_t index) {
    const uint64_t small = total / parts, in_large = total % parts * (small + 1);
    return index < in_large || !small ? index / (small + 1)
                                      : total % parts + (index - in_large) / small;
}

typedef struct rf_range {
    uint64_t begin, count;
} rf_range;

/* A part's range of `count` things that follow `earlier` others. The remainders go round robin, so
 * the parts' totals stay within one of each other, however many small counts are split. */
RF_SHARED rf_range rf_part_of(uint64_t earlier, uint64_t count, uint64_t parts, uint64_t part) {
    const uint64_t begin =
        rf_part_begin(earlier + count, parts, part) - rf_part_begin(earlier, parts, part);
    const uint64_t end =
        rf_part_begin(earlier + count, parts, part + 1) - rf_part_begin(earlier, parts, part + 1);
    return (rf_range){begin, end - begin};
}

#endif
