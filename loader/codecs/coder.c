#include "codecs/coder.h"

#include <stdlib.h>

#include "base/error.h"
#include "format/planes.h"

#define ZSTD_DECOMPRESSOR_BYTES ((size_t)160 << 10)

static size_t scratch_bytes(uint32_t planes) {
    return (3 * (size_t)rf_plane_count(planes) + 1) * RF_TILE_PIXELS;
}

size_t rf_coder_bytes(uint32_t planes) {
    return sizeof(rf_coder) + scratch_bytes(planes) + ZSTD_DECOMPRESSOR_BYTES;
}

size_t rf_tile_bound(uint32_t planes) {
    return rf_chunk_bound((size_t)rf_plane_count(planes) * RF_TILE_PIXELS) +
           RF_LEVELS * rf_chunk_bound(0) + rf_chunk_bound(sizeof(rf_tile_mask));
}

rf_status rf_coder_create(uint32_t planes, rf_coder **coder) {
    rf_coder *made = malloc(sizeof *made + scratch_bytes(planes));
    *coder = NULL;
    if (!made)
        return RF_OUT_OF_MEMORY("the codec");
    const size_t tile_bytes = (size_t)rf_plane_count(planes) * RF_TILE_PIXELS;
    made->lattices[0] = (uint8_t *)(made + 1);
    made->lattices[1] = made->lattices[0] + tile_bytes;
    made->residuals = made->lattices[1] + tile_bytes;
    made->compressor = ZSTD_createCCtx();
    made->decompressor = ZSTD_createDCtx();
    if (!made->compressor || !made->decompressor) {
        rf_coder_free(made);
        return RF_OUT_OF_MEMORY("the codec");
    }
    *coder = made;
    return RF_OK;
}

void rf_coder_free(rf_coder *coder) {
    if (!coder)
        return;
    ZSTD_freeCCtx(coder->compressor);
    ZSTD_freeDCtx(coder->decompressor);
    free(coder);
}

void rf_coder_tile_planes(const rf_coder *coder, uint32_t planes, uint8_t *pointers[RF_PLANES]) {
    rf_planes_lay_out(planes, coder->lattices[1], RF_TILE_PIXELS, pointers);
}
