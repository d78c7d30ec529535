/* The one checksum of stores, checkpoints and saved grids. */
#ifndef RF_BASE_HASH_H
#define RF_BASE_HASH_H

#include <xxhash.h>

#include "base/portable.h"

RF_SHARED uint64_t rf_hash(const void *data, size_t bytes, uint64_t seed) {
    return XXH3_64bits_withSeed(data, bytes, seed);
}

#endif
