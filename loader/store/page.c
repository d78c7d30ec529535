#include "store/page.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "codecs/levels/predict.h"
#include "format/planes.h"

#define COVERAGE_PART RF_PLANES

static size_t raw_bound(uint32_t planes) {
    return ((size_t)rf_plane_count(planes) + 1) * RF_TILE_PIXELS;
}

size_t rf_page_bound(uint32_t planes) {
    return rf_chunk_bound(raw_bound(planes));
}

/* A bit for each part that the tile has a run in. */
static uint32_t parts_of(const rf_store *store, uint32_t tile) {
    const uint32_t planes = rf_tile_image(store, tile)->planes & ((1U << RF_PLANES) - 1);
    return planes | (store->tiles[tile].mask_bytes ? 1U << COVERAGE_PART : 0);
}

/* Points the reader at the start of each part in `raw`, and returns their total length. */
static size_t lay_out(rf_page_reader *reader, const rf_disk_page *page, uint8_t *raw,
                      size_t part_bytes[RF_PAGE_PARTS]) {
    memset(part_bytes, 0, RF_PAGE_PARTS * sizeof *part_bytes);
    for (uint32_t i = 0; i < page->tile_count; i++)
        __builtin_prefetch(&reader->store->tiles[reader->store->page_tiles[page->first + i]].image);
    for (uint32_t i = 0; i < page->tile_count; i++) {
        const uint32_t tile = reader->store->page_tiles[page->first + i];
        const rf_tile_shape shape = rf_store_tile_shape(reader->store, tile);
        const uint32_t pixels = rf_pixels_in_level(&shape, page->level);
        for (uint32_t parts = parts_of(reader->store, tile); parts; parts &= parts - 1)
            part_bytes[__builtin_ctz(parts)] += pixels;
    }
    size_t total = 0;
    for (int part = 0; part < RF_PAGE_PARTS; total += part_bytes[part++])
        reader->parts[part] = raw + total;
    return total;
}

/* Gives the next tile's run in each part, or NULL, and steps over them. */
static void take_runs(rf_page_reader *reader, uint32_t tile, uint32_t pixels,
                      uint8_t *runs[RF_PAGE_PARTS]) {
    const uint32_t parts = parts_of(reader->store, tile);
    for (int part = 0; part < RF_PAGE_PARTS; part++) {
        runs[part] = parts >> part & 1 ? reader->parts[part] : NULL;
        reader->parts[part] += runs[part] ? pixels : 0;
    }
}

/* With no coarser level at hand, each pixel is predicted by the one before it. */
static void put_level(const rf_level_pixels *decoded, uint8_t *const runs[RF_PAGE_PARTS]) {
    rf_subtract_green(decoded->planes, decoded->pixels);
    for (int plane = 0; plane < RF_PLANES; plane++)
        for (uint32_t i = 0; runs[plane] && i < decoded->pixels; i++)
            runs[plane][i] = decoded->planes[plane][i] - (i ? decoded->planes[plane][i - 1] : 0);
    for (uint32_t i = 0; decoded->mask && runs[COVERAGE_PART] && i < decoded->pixels; i++)
        runs[COVERAGE_PART][i] =
            (uint8_t)(rf_mask_bit(decoded->mask, RF_COVER_USABLE, decoded->positions[i]) |
                      rf_mask_bit(decoded->mask, RF_COVER_WITH_RAY, decoded->positions[i]) << 1);
}

static rf_status gather_tiles(rf_page_reader *writer, const rf_disk_page *page, uint8_t *prefix) {
    const rf_store *store = writer->store;
    for (uint32_t i = 0; i < page->tile_count; i++) {
        const uint32_t tile = store->page_tiles[page->first + i];
        const rf_tile_parts parts = rf_tile_parts_of(store, tile, page->level);
        rf_level_pixels decoded;
        uint8_t *runs[RF_PAGE_PARTS];
        RF_TRY(rf_file_read(store->fd, store->path, prefix, parts.host_bytes + parts.device_bytes,
                            store->tiles[tile].offset));
        RF_TRY(rf_tile_decode_level(writer->coder, store,
                                    (rf_tile_bytes){.tile = tile, .bytes = prefix}, page->level,
                                    &decoded));
        take_runs(writer, tile, decoded.pixels, runs);
        put_level(&decoded, runs);
    }
    return RF_OK;
}

rf_status rf_page_encode(rf_coder *coder, const rf_store *store, rf_disk_page *page,
                         rf_buffer *out) {
    uint8_t *raw = malloc(raw_bound(store->planes) + rf_tile_bound(store->planes));
    if (!raw)
        return RF_OUT_OF_MEMORY("a page");
    rf_page_reader writer = {.coder = coder, .store = store, .level = page->level};
    size_t part_bytes[RF_PAGE_PARTS];
    const size_t raw_bytes = lay_out(&writer, page, raw, part_bytes);
    rf_status status = gather_tiles(&writer, page, raw + raw_bound(store->planes));
    if (status == RF_OK) {
        page->offset = out->length;
        page->hash = rf_hash(raw, raw_bytes, 0);
        status = rf_chunk_write(coder->compressor, raw, part_bytes, RF_PAGE_PARTS, page->hash, out);
        page->bytes = (uint32_t)(out->length - page->offset);
    }
    free(raw);
    return status;
}

rf_status rf_page_decode(rf_coder *coder, const rf_store *store, const rf_disk_page *page,
                         const uint8_t *bytes, rf_page_reader *reader) {
    *reader = (rf_page_reader){.coder = coder, .store = store, .level = page->level};
    size_t part_bytes[RF_PAGE_PARTS];
    const size_t raw_bytes = lay_out(reader, page, coder->residuals, part_bytes);
    if (!rf_chunk_read(coder->decompressor, bytes, page->bytes, page->hash, coder->residuals,
                       raw_bytes))
        return RF_DAMAGED(store, "the page of coarse pixels at byte %" PRIu64 " fails its checksum",
                          page->offset);
    return RF_OK;
}

void rf_page_next(rf_page_reader *reader, uint32_t tile, rf_level_pixels *decoded) {
    const rf_tile_shape shape = rf_store_tile_shape(reader->store, tile);
    const uint32_t pixels = rf_pixels_in_level(&shape, reader->level);
    uint8_t *runs[RF_PAGE_PARTS];
    take_runs(reader, tile, pixels, runs);
    if (!decoded)
        return;

    rf_level_positions(&shape, reader->level, reader->coder->positions);
    *decoded = (rf_level_pixels){
        .pixels = pixels, .positions = reader->coder->positions, .covered = runs[COVERAGE_PART]};
    for (int plane = 0; plane < RF_PLANES; plane++) {
        uint8_t *run = decoded->planes[plane] = runs[plane];
        uint8_t value = 0;
        for (uint32_t i = 0; run && i < pixels; i++)
            run[i] = value += run[i];
    }
    rf_add_green(runs, pixels);
}
