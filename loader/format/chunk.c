#define ZSTD_STATIC_LINKING_ONLY /* for ZSTD_c_literalCompressionMode */
#include "format/chunk.h"

#include <string.h>

#include "base/error.h"
#include "base/vectorised.h"

/* A Huffman table takes as long to build as thousands of bytes take to code. So short parts share
 * one, and the shortest chunks go without, which costs about 1% in size. */
#define MIN_BLOCK_BYTES 4096
#define MIN_CODED_BYTES 600

enum { LITERALS_CODED = 1, LITERALS_RAW = 2 }; /* zstd's releases differ in their names for these */

size_t rf_chunk_bound(size_t raw_bytes) {
    return raw_bytes + raw_bytes / 128 + 256;
}

/* Whether the bytes have so many runs of zeros that zstd's search for matches will pay. */
RF_VECTORISED static bool is_flat(const uint8_t *raw, size_t bytes) {
    size_t zero_words = 0;
    for (size_t i = 0; i + 8 <= bytes; i += 8) {
        uint64_t word;
        memcpy(&word, raw + i, sizeof word);
        zero_words += word == 0;
    }
    return zero_words * 6 > bytes / 8;
}

/* The residuals of a photograph hold no matches worth their cost. Huffman coding alone is about as
 * small and twice as fast both ways. A zstd that refuses a parameter still writes a valid frame. */
static void configure(ZSTD_CCtx *zstd, bool find_matches, int literals) {
    ZSTD_CCtx_reset(zstd, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, find_matches ? 1 : ZSTD_minCLevel());
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_minMatch, 7);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_literalCompressionMode, literals);
}

rf_status rf_chunk_write(ZSTD_CCtx *zstd, const uint8_t *raw, const size_t *part_bytes,
                         size_t part_count, uint64_t seed, rf_buffer *out) {
    size_t raw_bytes = 0;
    for (size_t i = 0; i < part_count; i++)
        raw_bytes += part_bytes[i];
    RF_TRY(rf_buffer_reserve(out, rf_chunk_bound(raw_bytes)));
    configure(zstd, is_flat(raw, raw_bytes),
              raw_bytes < MIN_CODED_BYTES ? LITERALS_RAW : LITERALS_CODED);
    ZSTD_CCtx_setPledgedSrcSize(zstd, raw_bytes);

    uint8_t *chunk = out->data + out->length;
    ZSTD_outBuffer frame = {chunk, rf_chunk_bound(raw_bytes) - RF_CHECKSUM_BYTES, 0};
    ZSTD_inBuffer input = {raw, 0, 0};
    for (size_t i = 0; i < part_count; i++) {
        input.size += part_bytes[i];
        const bool last = i + 1 == part_count;
        if (!last && (input.size - input.pos < MIN_BLOCK_BYTES || input.size == raw_bytes))
            continue;
        const size_t left =
            ZSTD_compressStream2(zstd, &frame, &input, last ? ZSTD_e_end : ZSTD_e_flush);
        if (left != 0)
            return RF_OUT_OF_MEMORY("compression");
    }
    const uint64_t checksum = rf_hash(chunk, frame.pos, seed);
    memcpy(chunk + frame.pos, &checksum, sizeof checksum);
    out->length += frame.pos + sizeof checksum;
    return RF_OK;
}

bool rf_chunk_is_whole(const uint8_t *chunk, size_t bytes, uint64_t seed) {
    uint64_t checksum;
    if (bytes < sizeof checksum)
        return false;
    memcpy(&checksum, chunk + bytes - sizeof checksum, sizeof checksum);
    return checksum == rf_hash(chunk, bytes - sizeof checksum, seed);
}

size_t rf_chunk_length(const uint8_t *bytes, size_t room) {
    const size_t frame = ZSTD_findFrameCompressedSize(bytes, room);
    return ZSTD_isError(frame) || frame + RF_CHECKSUM_BYTES > room ? 0 : frame + RF_CHECKSUM_BYTES;
}

uint64_t rf_chunk_raw_bytes(const uint8_t *chunk, size_t bytes) {
    return ZSTD_getFrameContentSize(chunk, bytes);
}

bool rf_chunk_read(ZSTD_DCtx *zstd, const uint8_t *chunk, size_t bytes, uint64_t seed, void *raw,
                   size_t raw_bytes) {
    return rf_chunk_is_whole(chunk, bytes, seed) &&
           ZSTD_decompressDCtx(zstd, raw, raw_bytes, chunk, bytes - RF_CHECKSUM_BYTES) == raw_bytes;
}
