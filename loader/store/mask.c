#include "store/mask.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/vectorised.h"

#define ROW_BYTES (RF_TILE_SIDE / 8)

/* A lens has rays in a convex region, so a few probes stand for the tile. */
static bool has_all_rays(const rf_device_camera *camera, const rf_tile_shape *shape) {
    for (uint32_t j = 0; j <= 4; j++)
        for (uint32_t i = 0; i <= 4; i++)
            if (!rf_pixel_has_ray(camera, shape->column * RF_TILE_SIDE + (shape->width - 1) * i / 4,
                                  shape->row * RF_TILE_SIDE + (shape->height - 1) * j / 4))
                return false;
    return true;
}

static void pack_row(const uint8_t flags[RF_TILE_SIDE], uint8_t *bits) {
    for (size_t i = 0; i < ROW_BYTES; i++)
        bits[i] = rf_bits_of_flags(flags + 8 * i);
}

/* Returns whether any pixel of the tile is left out; if so, `bitmaps` says which. */
RF_VECTORISED static bool build_tile(const rf_device_camera *camera, const rf_tile_shape *shape,
                                     const uint8_t *keep, const uint8_t *finite, size_t image_width,
                                     rf_tile_mask *bitmaps) {
    const bool all_rays = has_all_rays(camera, shape);
    if (all_rays && !keep && !finite)
        return false;

    const uint32_t left = shape->column * RF_TILE_SIDE, width = shape->width;
    uint8_t ray[RF_TILE_SIDE] = {0}, usable[RF_TILE_SIDE] = {0};
    bool any_left_out = false;
    memset(ray, 1, width);
    memset(bitmaps, 0, sizeof *bitmaps);
    for (size_t j = 0, y = (size_t)shape->row * RF_TILE_SIDE; j < shape->height; j++, y++) {
        for (uint32_t i = 0; !all_rays && i < width; i++)
            ray[i] = rf_pixel_has_ray(camera, left + i, (uint32_t)y);
        for (uint32_t i = 0; finite && i < width; i++)
            ray[i] = (all_rays | ray[i]) & finite[y * image_width + left + i];
        const uint8_t *kept = keep ? keep + y * image_width + left : ray;
        for (uint32_t i = 0; i < width; i++)
            usable[i] = ray[i] & (kept[i] != 0);
        any_left_out |= memchr(usable, 0, width) != NULL;
        pack_row(usable, bitmaps->bits[RF_COVER_USABLE] + j * ROW_BYTES);
        pack_row(ray, bitmaps->bits[RF_COVER_WITH_RAY] + j * ROW_BYTES);
    }
    return any_left_out;
}

rf_status rf_image_mask_build(rf_image_mask *mask, rf_disk_image *record, const uint8_t *keep,
                              const uint8_t *finite) {
    const uint32_t tile_count = rf_image_tile_count(record);
    *mask = (rf_image_mask){.tiles = calloc(tile_count, sizeof(rf_tile_mask *))};
    if (!mask->tiles)
        return RF_OUT_OF_MEMORY("a mask");
    mask->tile_count = tile_count;

    const rf_device_camera camera = rf_device_camera_of(&record->camera, &rf_same_world);
    for (uint32_t tile = 0; tile < tile_count; tile++) {
        const rf_tile_shape shape = rf_tile_shape_of(record, tile);
        rf_tile_mask bitmaps;
        if (!build_tile(&camera, &shape, keep, finite, record->camera.width, &bitmaps))
            continue;
        /* The bitmaps are hashed, so that masks which mean the same give the same store. */
        record->mask_hash = rf_hash(&bitmaps, sizeof bitmaps, record->mask_hash + tile);
        mask->tiles[tile] = malloc(sizeof bitmaps);
        if (!mask->tiles[tile])
            return RF_OUT_OF_MEMORY("a mask");
        *mask->tiles[tile] = bitmaps;
    }
    return RF_OK;
}

void rf_image_mask_free(rf_image_mask *mask) {
    for (uint32_t tile = 0; tile < mask->tile_count; tile++)
        free(mask->tiles[tile]);
    free(mask->tiles);
}

/* The set bits among the pixels of this level and all before it. */
RF_VECTORISED static uint32_t count_on_lattice(const uint8_t *bits, const rf_tile_shape *shape,
                                               uint32_t level) {
    const uint32_t stride = RF_COARSEST_STRIDE >> level;
    const uint64_t columns = UINT64_MAX / ((UINT64_C(1) << stride) - 1) << shape->phase_x % stride;
    uint32_t count = 0;
    for (size_t y = shape->phase_y % stride; y < shape->height; y += stride) {
        uint64_t row[ROW_BYTES / 8];
        memcpy(row, bits + y * ROW_BYTES, sizeof row);
        for (size_t i = 0; i < ROW_BYTES / 8; i++)
            count += (uint32_t)__builtin_popcountll(row[i] & columns);
    }
    return count;
}

rf_status rf_image_mask_write(const rf_image_mask *mask, ZSTD_CCtx *zstd,
                              const rf_disk_image *record, uint32_t tile, rf_disk_tile *entry,
                              rf_buffer *out) {
    const rf_tile_shape shape = rf_tile_shape_of(record, tile);
    const rf_tile_mask *bitmaps = mask->tiles[tile];
    *entry = (rf_disk_tile){.offset = out->length};
    for (int coverage = 0; coverage < RF_COVERAGES; coverage++) {
        for (uint32_t level = 0, earlier = 0; level < RF_LEVELS; level++) {
            const uint32_t count =
                bitmaps ? count_on_lattice(bitmaps->bits[coverage], &shape, level) - earlier
                        : rf_pixels_in_level(&shape, level);
            entry->count[coverage][level] = (uint16_t)count;
            earlier += count;
        }
    }
    const size_t bytes = sizeof *bitmaps;
    if (bitmaps)
        RF_TRY(rf_chunk_write(zstd, (const uint8_t *)bitmaps, &bytes, 1, rf_mask_seed(record, tile),
                              out));
    entry->mask_bytes = (uint32_t)(out->length - entry->offset);
    return RF_OK;
}
