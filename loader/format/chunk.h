/* A chunk is a zstd frame followed by its checksum. The checksum's seed comes from the index, so
 * a chunk that is whole but belongs elsewhere fails too. */
#ifndef RF_FORMAT_CHUNK_H
#define RF_FORMAT_CHUNK_H

#include <stdbool.h>
#include <zstd.h>

#include "base/buffer.h"
#include "base/hash.h"

#define RF_CHECKSUM_BYTES 8

/* No chunk holds more than this many times its size: zstd spends at least 4 bytes on a block. */
#define RF_MAX_CHUNK_RATIO (ZSTD_BLOCKSIZE_MAX / 4)

/* The most that a chunk of `raw_bytes` may take. */
size_t rf_chunk_bound(size_t raw_bytes);

/* Appends the chunk of `raw` to `out`. Each of its `part_count` parts, which lie end to end, gets
 * its own entropy code. */
rf_status rf_chunk_write(ZSTD_CCtx *zstd, const uint8_t *raw, const size_t *part_bytes,
                         size_t part_count, uint64_t seed, rf_buffer *out);

bool rf_chunk_is_whole(const uint8_t *chunk, size_t bytes, uint64_t seed);

/* The length of the chunk that starts `bytes`, unchecked; or 0 if none ends within `room`. */
size_t rf_chunk_length(const uint8_t *bytes, size_t room);

/* What the chunk claims to hold, unchecked. */
uint64_t rf_chunk_raw_bytes(const uint8_t *chunk, size_t bytes);

/* False unless the chunk is whole and holds exactly `raw_bytes`. */
bool rf_chunk_read(ZSTD_DCtx *zstd, const uint8_t *chunk, size_t bytes, uint64_t seed, void *raw,
                   size_t raw_bytes);

#endif
