#include "store/layer_tile.h"

#include "base/error.h"
#include "base/vectorised.h"

#define FINEST (RF_LEVELS - 1)

static rf_status damaged_slab(const rf_map *map, uint32_t number) {
    const rf_rect rect = rf_slab_shape_of(&map->shape, number).rect;
    return RF_DAMAGED(
        map->store, "the tile at (%u, %u) of the layer \"%s\" of image %u (%s) fails its checksum",
        rect.x, rect.y, rf_map_name(map), map->record->image,
        rf_image_name(map->store, map->image));
}

rf_status rf_map_decode_slab(rf_coder *coder, const rf_map *map, uint32_t number,
                             const uint8_t *bytes, uint8_t *planes) {
    const rf_slab slab = rf_map_slab(map, number);
    return rf_slab_decode(coder, &slab, &map->slabs[number], bytes, planes)
               ? RF_OK
               : damaged_slab(map, number);
}

/* ---- Whole maps ----------------------------------------------------------------------------- */

rf_status rf_map_read_slab(rf_coder *coder, const rf_map *map, uint32_t number, rf_buffer *bytes,
                           uint8_t *planes) {
    const rf_disk_slab *entry = &map->slabs[number];
    RF_TRY(rf_buffer_reserve(bytes, entry->level_end[FINEST]));
    RF_TRY(rf_file_read(map->store->fd, map->store->path, bytes->data, entry->level_end[FINEST],
                        entry->offset));
    return rf_map_decode_slab(coder, map, number, bytes->data, planes);
}

/* Copies between a slab's planes and its part of an array of the whole map, in either direction. */
RF_INLINED void copy_slab(const rf_map_shape *shape, uint32_t number, rf_layout layout,
                          const uint8_t *from, uint8_t *to, bool to_planes) {
    const rf_slab_shape slab = rf_slab_shape_of(shape, number);
    const rf_rect rect = slab.rect;
    const rf_sample_strides strides =
        rf_strides_of(shape, layout, (size_t)shape->width * shape->height);
    for (size_t y = 0; y < rect.height; y++) {
        const size_t row = ((rect.y + y) * shape->width + rect.x) * strides.pixel;
        for (uint32_t plane = 0; plane < slab.plane_count; plane++) {
            const size_t in_array = row + rf_plane_start(shape, strides, slab.first_plane + plane);
            const size_t in_planes = ((size_t)plane * rect.height + y) * rect.width;
            for (size_t x = 0; to_planes && x < rect.width; x++)
                to[in_planes + x] = from[in_array + x * strides.pixel];
            for (size_t x = 0; !to_planes && x < rect.width; x++)
                to[in_array + x * strides.pixel] = from[in_planes + x];
        }
    }
}

void rf_split_slab(const rf_map_shape *shape, uint32_t number, rf_layout layout,
                   const uint8_t *samples, uint8_t *planes) {
    copy_slab(shape, number, layout, samples, planes, true);
}

rf_status rf_map_read(const rf_map *map, rf_layout layout, void *samples) {
    rf_coder *coder;
    rf_buffer bytes = {0};
    rf_status status = rf_coder_create(RF_SLAB_CODER_PLANES, &coder);
    for (uint32_t i = 0; status == RF_OK && i < rf_map_slab_count(&map->shape); i++) {
        status = rf_map_read_slab(coder, map, i, &bytes, rf_slab_planes(coder, FINEST));
        if (status == RF_OK && samples)
            copy_slab(&map->shape, i, layout, rf_slab_planes(coder, FINEST), samples, false);
    }
    rf_buffer_free(&bytes);
    rf_coder_free(coder);
    return status;
}

rf_status rf_store_read_layer(const rf_store *store, uint32_t index, const char *name,
                              rf_layout layout, void *samples) {
    RF_TRY(rf_store_require_image(store, index, false));
    RF_REQUIRE(samples);
    if ((uint32_t)layout > RF_CHANNELS_FIRST)
        return RF_FAIL(RF_ERROR_ARGUMENT, "layout is %d; give an rf_layout", (int)layout);
    uint32_t layer;
    const rf_disk_map *record;
    RF_TRY(rf_store_require_layer(store, name, &layer));
    RF_TRY(rf_store_require_map(store, index, layer, &record));
    const rf_map map = rf_map_of(store, record);
    return rf_map_read(&map, layout, samples);
}

/* ---- The samples under an image's pixels ---------------------------------------------------- */

/* Only a map of the image's size has the image's levels. Any other is decoded whole. */
rf_file_extent rf_map_tile_extent(const rf_map *map, uint32_t tile, uint32_t level) {
    const rf_disk_slab *first = map->slabs + (size_t)tile * map->shape.tile_slabs;
    const rf_disk_slab *last = first + map->shape.tile_slabs - 1;
    const uint32_t end = last->level_end[rf_map_has_image_size(map) ? level : FINEST];
    return (rf_file_extent){first->offset, (uint32_t)(last->offset - first->offset) + end};
}

/* Pixel (x, y) of the image's tile takes byte row[y] + column[x] of a decoded plane. */
typedef struct lookup {
    uint16_t column[RF_TILE_SIDE], row[RF_TILE_SIDE];
} lookup;

static void fill_lookup(const rf_map *map, uint32_t tile, lookup *at) {
    const rf_map_shape *shape = &map->shape;
    const rf_tile_shape own = rf_tile_shape_of(map->image, tile);
    const rf_rect rect = rf_map_tile_rect(shape, own.column, own.row);
    for (uint32_t x = 0, left = own.column * RF_TILE_SIDE; x < own.width; x++)
        at->column[x] =
            (uint16_t)(rf_sample_under(left + x, shape->grid_width, shape->width) - rect.x);
    for (uint32_t y = 0, top = own.row * RF_TILE_SIDE; y < own.height; y++)
        at->row[y] =
            (uint16_t)((rf_sample_under(top + y, shape->grid_height, shape->height) - rect.y) *
                       rect.width);
}

/* `plane_count` is a constant for the usual layers, so that the inner loop unrolls. */
RF_INLINED void gather_planes(const lookup *at, const uint8_t *restrict planes, size_t plane_bytes,
                              uint32_t plane_count, rf_gathering pixels) {
    uint8_t *restrict to = pixels.to;
    for (size_t i = 0; i < pixels.count; i++) {
        const uint32_t position = pixels.positions[i];
        const size_t from = at->row[position / RF_TILE_SIDE] + at->column[position % RF_TILE_SIDE];
        const size_t first = (pixels.rows ? pixels.rows[i] : i) * pixels.pixel_pitch;
        for (size_t plane = 0; plane < plane_count; plane++)
            to[first + plane * pixels.plane_pitch] = planes[from + plane * plane_bytes];
    }
}

/* Where a slab starts among the bytes of its tile. */
static size_t start_in_tile(const rf_map *map, uint32_t number) {
    return map->slabs[number].offset - map->slabs[number - number % map->shape.tile_slabs].offset;
}

rf_status rf_map_gather(rf_coder *coder, const rf_map *map, uint32_t tile, const uint8_t *bytes,
                        const rf_gathering *pixels) {
    const uint32_t first = tile * map->shape.tile_slabs;
    uint8_t *planes = rf_slab_planes(coder, FINEST);
    lookup at;
    fill_lookup(map, tile, &at);
    for (uint32_t number = first; number < first + map->shape.tile_slabs; number++) {
        RF_TRY(rf_map_decode_slab(coder, map, number, bytes + start_in_tile(map, number), planes));
        const rf_slab_shape slab = rf_slab_shape_of(&map->shape, number);
        const size_t plane_bytes = (size_t)slab.rect.width * slab.rect.height;
        rf_gathering its = *pixels;
        its.to += slab.first_plane * pixels->plane_pitch;
        if (slab.plane_count == 1)
            gather_planes(&at, planes, plane_bytes, 1, its);
        else if (slab.plane_count == 3)
            gather_planes(&at, planes, plane_bytes, 3, its);
        else
            gather_planes(&at, planes, plane_bytes, slab.plane_count, its);
    }
    return RF_OK;
}

rf_status rf_map_decode_level(rf_coder *coder, const rf_map *map, uint32_t tile, uint32_t level,
                              const uint8_t *bytes, uint8_t *planes, size_t plane_pitch) {
    const rf_tile_shape shape = rf_tile_shape_of(map->image, tile);
    if (!rf_map_has_image_size(map)) {
        const rf_gathering pixels = {.positions = coder->positions,
                                     .count = rf_level_positions(&shape, level, coder->positions),
                                     .to = planes,
                                     .pixel_pitch = 1,
                                     .plane_pitch = plane_pitch};
        return rf_map_gather(coder, map, tile, bytes, &pixels);
    }
    const size_t pixels = rf_pixels_in_level(&shape, level);
    const uint32_t first = tile * map->shape.tile_slabs;
    for (uint32_t number = first; number < first + map->shape.tile_slabs; number++) {
        const rf_slab slab = rf_map_slab(map, number);
        if (!rf_slab_decode_level(coder, &slab, &map->slabs[number],
                                  bytes + start_in_tile(map, number), level))
            return damaged_slab(map, number);
        for (size_t plane = 0; plane < slab.plane_count; plane++, planes += plane_pitch)
            memcpy(planes, coder->residuals + plane * pixels, pixels);
    }
    return RF_OK;
}
