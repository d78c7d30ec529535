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

/* A page has no coarser level to predict from, so a pixel is predicted from an earlier one of the
 * same tile. A level lists its pixels as two grids (lattice.h). In a grid's first row a pixel uses
 * the previous one. Later rows use the pixel above, if the codec has pages_predict_down. */
typedef struct run_prediction {
    struct {
        uint32_t first_row_end, end, width;
    } groups[2];
} run_prediction;

static run_prediction prediction_for(const rf_store *store, uint32_t tile, uint32_t level,
                                     uint32_t pixels) {
    const rf_tile_codec *codec = rf_codec_of(rf_tile_image(store, tile));
    if (!codec || !codec->pages_predict_down)
        return (run_prediction){{{0}, {pixels, pixels, 0}}};
    const rf_tile_shape tile_shape = rf_store_tile_shape(store, tile);
    const rf_level_shape shape = rf_level_shape_of(&tile_shape, level);
    const uint32_t between = shape.y.added * shape.x.known;
    return (run_prediction){{{RF_MIN(shape.x.known, between), between, shape.x.known},
                             {RF_MIN(between + shape.x.added, pixels), pixels, shape.x.added}}};
}

static void subtract_predictions(const run_prediction *prediction, const uint8_t *restrict values,
                                 uint8_t *restrict run) {
    size_t i = 0;
    for (int group = 0; group < 2; group++) {
        for (const size_t end = prediction->groups[group].first_row_end; i < end; i++)
            run[i] = values[i] - (i ? values[i - 1] : 0);
        for (const size_t end = prediction->groups[group].end; i < end; i++)
            run[i] = values[i] - values[i - prediction->groups[group].width];
    }
}

static void add_predictions(const run_prediction *prediction, uint8_t *run) {
    size_t i = 0;
    for (int group = 0; group < 2; group++) {
        const size_t width = prediction->groups[group].width;
        uint8_t value = i ? run[i - 1] : 0;
        for (const size_t end = prediction->groups[group].first_row_end; i < end; i++)
            run[i] = value += run[i];
        for (const size_t end = prediction->groups[group].end; i < end; i++)
            run[i] += run[i - width];
    }
}

static void put_level(const rf_level_pixels *decoded, const run_prediction *prediction,
                      uint8_t *const runs[RF_PAGE_PARTS]) {
    rf_subtract_green(decoded->planes, decoded->pixels);
    for (int plane = 0; plane < RF_PLANES; plane++)
        if (runs[plane])
            subtract_predictions(prediction, decoded->planes[plane], runs[plane]);
    for (uint32_t i = 0; decoded->mask && runs[COVERAGE_PART] && i < decoded->pixels; i++)
        runs[COVERAGE_PART][i] =
            (uint8_t)(rf_mask_bit(decoded->mask, RF_COVER_USABLE, decoded->positions[i]) |
                      rf_mask_bit(decoded->mask, RF_COVER_WITH_RAY, decoded->positions[i]) << 1);
}

static rf_status gather_tiles(rf_page_reader *writer, const rf_spool *spool,
                              const rf_disk_page *page, uint8_t *prefix) {
    const rf_store *store = writer->store;
    for (uint32_t i = 0; i < page->tile_count; i++) {
        const uint32_t tile = store->page_tiles[page->first + i];
        const rf_tile_bytes host_part = {.tile = tile, .bytes = prefix, .host_part_only = true};
        rf_level_pixels decoded;
        uint8_t *runs[RF_PAGE_PARTS], spooled[RF_SPOOL_TILE_BYTES];
        RF_TRY(rf_file_read(store->fd, store->path, prefix,
                            rf_tile_parts_of(store, tile, page->level).host_bytes,
                            store->tiles[tile].offset));
        RF_TRY(rf_tile_decode_level(writer->coder, store, host_part, page->level, &decoded));
        if (rf_is_spooled(rf_tile_image(store, tile)))
            RF_TRY(rf_spool_read(spool, store, tile, page->level, spooled, decoded.planes));
        const run_prediction prediction = prediction_for(store, tile, page->level, decoded.pixels);
        take_runs(writer, tile, decoded.pixels, runs);
        put_level(&decoded, &prediction, runs);
    }
    return RF_OK;
}

rf_status rf_page_encode(rf_coder *coder, const rf_store *store, const rf_spool *spool,
                         rf_disk_page *page, rf_buffer *out) {
    uint8_t *raw = malloc(raw_bound(store->planes) + rf_tile_bound(store->planes));
    if (!raw)
        return RF_OUT_OF_MEMORY("a page");
    rf_page_reader writer = {.coder = coder, .store = store, .level = page->level};
    size_t part_bytes[RF_PAGE_PARTS];
    const size_t raw_bytes = lay_out(&writer, page, raw, part_bytes);
    rf_status status = gather_tiles(&writer, spool, page, raw + raw_bound(store->planes));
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
    const run_prediction prediction = prediction_for(reader->store, tile, reader->level, pixels);
    for (int plane = 0; plane < RF_PLANES; plane++) {
        decoded->planes[plane] = runs[plane];
        if (runs[plane])
            add_predictions(&prediction, runs[plane]);
    }
    rf_add_green(runs, pixels);
}
