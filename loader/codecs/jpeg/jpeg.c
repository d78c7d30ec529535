#include "codecs/jpeg/jpeg.h"

#include "base/vectorised.h"
#include "codecs/levels/levels.h"
#include "format/planes.h"
#include "kernels/jpeg.h"

enum { CACHE_LINE_BYTES = 64 };

static_assert(RF_JPEG_PLANE_BYTES == RF_TILE_PIXELS && RF_JPEG_ROW_BYTES == RF_TILE_SIDE,
              "the kernels' tiles are the store's");
static_assert(sizeof(rf_jpeg_decoder) + CACHE_LINE_BYTES <= RF_TILE_PIXELS,
              "a decoder fits a coder's spare plane");

static uint32_t part_start(const rf_disk_tile *entry) {
    return entry->level_end[0];
}

static uint32_t part_bytes(const rf_disk_tile *entry) {
    return entry->level_end[RF_LEVELS - 1] - part_start(entry);
}

static uint32_t color_planes(const rf_disk_image *image) {
    return rf_plane_count(image->planes & RF_JPEG_PLANES);
}

/* ---- Alpha and depth ------------------------------------------------------------------------ */

rf_disk_image rf_jpeg_other_planes(const rf_disk_image *image) {
    rf_disk_image others = *image;
    others.planes &= ~RF_JPEG_PLANES;
    return others;
}

/* A JPEG tile's alpha and depth, described as a tile of the levels codec. `tile` points to `image`
 * and `entry`. */
typedef struct other_planes {
    rf_disk_image image;
    rf_disk_tile entry;
    rf_coded_tile tile;
} other_planes;

/* The index does not say where each level ends, but the chunks do. */
static bool find_other_planes(const rf_coded_tile *tile, other_planes *others) {
    others->image = rf_jpeg_other_planes(tile->image);
    others->entry = *tile->entry;
    others->tile = (rf_coded_tile){&others->image, &others->entry, tile->index, tile->bytes, false};
    const rf_tile_shape shape = rf_tile_shape_of(tile->image, tile->index);
    uint32_t at = tile->entry->mask_bytes;
    for (uint32_t level = 0; others->image.planes && level < RF_LEVELS; level++) {
        if (rf_pixels_in_level(&shape, level)) {
            const size_t bytes = rf_chunk_length(tile->bytes + at, part_start(tile->entry) - at);
            if (bytes == 0)
                return false;
            at += (uint32_t)bytes;
        }
        others->entry.level_end[level] = at;
    }
    return at == part_start(tile->entry);
}

/* ---- Colour --------------------------------------------------------------------------------- */

static bool accepts(const rf_coded_tile *tile, const uint8_t *part) {
    if (!rf_chunk_is_whole(part, part_bytes(tile->entry), rf_jpeg_seed(tile->image, tile->index)))
        return false;
    const bool claims_grey = part[0] >> (8 - RF_JPEG_SAMPLING_BITS) == RF_JPEG_GREY;
    return claims_grey == (color_planes(tile->image) == 1);
}

RF_VECTORISED static void decode_bands(rf_jpeg_decoder *decoder, const rf_jpeg_tile *tile,
                                       uint8_t *planes) {
    rf_jpeg_begin_tile(decoder, tile);
    for (uint32_t band = 0; band * RF_JPEG_BAND_ROWS < tile->height; band++) {
        rf_jpeg_decode_band(decoder, tile, band);
        rf_jpeg_write_band(decoder, tile, band, planes);
    }
}

static bool decode_color(rf_coder *coder, const rf_coded_tile *tile, uint8_t *planes) {
    const rf_tile_shape shape = rf_tile_shape_of(tile->image, tile->index);
    const rf_jpeg_tile part = {tile->bytes + part_start(tile->entry), part_bytes(tile->entry),
                               (uint16_t)shape.width, (uint16_t)shape.height,
                               color_planes(tile->image) == 1};
    if (!accepts(tile, part.bytes))
        return false;
    uint8_t *spare =
        coder->residuals + (size_t)rf_plane_count(tile->image->planes) * RF_TILE_PIXELS;
    decode_bands((rf_jpeg_decoder *)(spare + -(uintptr_t)spare % CACHE_LINE_BYTES), &part, planes);
    return true;
}

/* ---- The codec ------------------------------------------------------------------------------ */

static bool decode_whole(rf_coder *coder, const rf_coded_tile *tile, uint8_t *whole) {
    uint8_t *planes = whole ? whole : coder->lattices[1];
    uint8_t *after_color = planes + (size_t)color_planes(tile->image) * RF_TILE_PIXELS;
    other_planes others;
    return find_other_planes(tile, &others) &&
           (!others.image.planes ||
            rf_levels_codec.decode_whole(coder, &others.tile, after_color)) &&
           (tile->host_part_only || decode_color(coder, tile, planes));
}

/* Blocks have no levels, so the whole tile is decoded and the level picked from it. */
static bool decode_level(rf_coder *coder, const rf_coded_tile *tile, uint32_t level,
                         uint8_t *planes[RF_PLANES]) {
    other_planes others;
    memset(planes, 0, RF_PLANES * sizeof *planes);
    if (!find_other_planes(tile, &others) ||
        (others.image.planes && !rf_levels_codec.decode_level(coder, &others.tile, level, planes)))
        return false;
    if (tile->host_part_only)
        return true;
    if (!decode_color(coder, tile, coder->lattices[1]))
        return false;

    const rf_tile_shape shape = rf_tile_shape_of(tile->image, tile->index);
    const uint16_t *positions = coder->positions;
    const uint32_t pixels = rf_level_positions(&shape, level, coder->positions);
    for (size_t plane = 0; plane < color_planes(tile->image); plane++) {
        const uint8_t *whole = coder->lattices[1] + plane * RF_TILE_PIXELS;
        uint8_t *picked = planes[plane] = coder->lattices[0] + plane * RF_TILE_PIXELS;
        for (uint32_t i = 0; i < pixels; i++)
            picked[i] =
                whole[positions[i] / RF_TILE_SIDE * shape.width + positions[i] % RF_TILE_SIDE];
    }
    return true;
}

static bool takes_planes(uint32_t planes) {
    rf_sample_format format;
    return rf_sample_format_of(planes, &format) && format.color_type == RF_SAMPLE_U8;
}

static bool has_possible_ends(const rf_disk_tile *entry, const rf_tile_shape *shape) {
    (void)shape;
    for (uint32_t level = 1; level < RF_LEVELS - 1; level++)
        if (entry->level_end[level] != part_start(entry))
            return false;
    return entry->mask_bytes <= part_start(entry) &&
           part_start(entry) < entry->level_end[RF_LEVELS - 1] &&
           part_bytes(entry) > RF_CHECKSUM_BYTES;
}

static bool is_whole(const rf_coded_tile *tile) {
    other_planes others;
    return find_other_planes(tile, &others) &&
           (!others.image.planes || rf_levels_codec.is_whole(&others.tile)) &&
           accepts(tile, tile->bytes + part_start(tile->entry));
}

static rf_tile_parts parts(const rf_disk_tile *entry, uint32_t level) {
    (void)level;
    return (rf_tile_parts){.host_bytes = part_start(entry), .device_bytes = part_bytes(entry)};
}

static const rf_device_stage device_stage = {.planes = RF_JPEG_PLANES, .accepts = accepts};

const rf_tile_codec rf_jpeg_codec = {
    .takes_planes = takes_planes,
    .has_possible_ends = has_possible_ends,
    .is_whole = is_whole,
    .parts = parts,
    .decode_level = decode_level,
    .decode_whole = decode_whole,
    .pages_predict_down = true,
    .device = &device_stage,
};
