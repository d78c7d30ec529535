/* A map is one image's array of a layer. It is cut into tiles, and the byte planes of a tile into
 * slabs, each of which decodes by itself. */
#ifndef RF_FORMAT_MAP_H
#define RF_FORMAT_MAP_H

#include "format/lattice.h"
#include "format/samples.h"

#define RF_SLAB_BYTES (4 * RF_TILE_PIXELS) /* the most, once decoded */
#define RF_MOST_SLAB_PLANES 64

typedef struct rf_map_shape {
    uint32_t width, height;
    /* The size of the picture on which tiles are laid out. For a layer that rays can carry it is
     * the image's, so that a ray needs only one tile. Otherwise it is the map's own. */
    uint32_t grid_width, grid_height;
    uint32_t sample_bytes, pixel_bytes;
    uint32_t slab_planes, tile_slabs;
} rf_map_shape;

RF_SHARED uint32_t rf_layer_pixel_bytes(const rf_disk_layer *layer) {
    return layer->channels * rf_sample_bytes((rf_sample_type)layer->type);
}

/* A layer is narrow if rays can carry it. Only narrow layers have pages. */
RF_SHARED bool rf_layer_is_narrow(const rf_disk_layer *layer) {
    return rf_layer_pixel_bytes(layer) <= RF_MAX_RAY_LAYER_BYTES;
}

RF_SHARED rf_map_shape rf_map_shape_of(const rf_disk_layer *layer, const rf_disk_map *map,
                                       const rf_camera *image) {
    const bool narrow = rf_layer_is_narrow(layer);
    const uint32_t pixel_bytes = rf_layer_pixel_bytes(layer);
    const uint32_t pixels = RF_MIN(map->width, RF_TILE_SIDE) * RF_MIN(map->height, RF_TILE_SIDE);
    /* A multiple of four, so that no sample is split. */
    const uint32_t planes = RF_MIN(RF_TILE_PIXELS / pixels * 4, RF_MOST_SLAB_PLANES);
    const rf_map_shape shape = {map->width,
                                map->height,
                                narrow ? image->width : map->width,
                                narrow ? image->height : map->height,
                                rf_sample_bytes((rf_sample_type)layer->type),
                                pixel_bytes,
                                planes,
                                (pixel_bytes + planes - 1) / planes};
    return shape;
}

/* Which of `count` samples lies under the centre of pixel `at`, on an axis of `length` pixels. */
RF_SHARED uint32_t rf_sample_under(uint32_t at, uint32_t length, uint32_t count) {
    return count == length ? at : (at * count + count / 2) / length;
}

RF_SHARED uint32_t rf_map_tiles_across(const rf_map_shape *shape) {
    return (shape->grid_width + RF_TILE_SIDE - 1) / RF_TILE_SIDE;
}

RF_SHARED uint32_t rf_map_tiles_down(const rf_map_shape *shape) {
    return (shape->grid_height + RF_TILE_SIDE - 1) / RF_TILE_SIDE;
}

RF_SHARED uint32_t rf_map_slab_count(const rf_map_shape *shape) {
    return rf_map_tiles_across(shape) * rf_map_tiles_down(shape) * shape->tile_slabs;
}

/* The samples under the pixels of a tile. Neighbouring tiles may share a column or a row. */
RF_SHARED rf_rect rf_map_tile_rect(const rf_map_shape *shape, uint32_t column, uint32_t row) {
    const uint32_t left = column * RF_TILE_SIDE, top = row * RF_TILE_SIDE;
    const uint32_t right = RF_MIN(left + RF_TILE_SIDE, shape->grid_width) - 1;
    const uint32_t bottom = RF_MIN(top + RF_TILE_SIDE, shape->grid_height) - 1;
    const uint32_t x = rf_sample_under(left, shape->grid_width, shape->width);
    const uint32_t y = rf_sample_under(top, shape->grid_height, shape->height);
    const rf_rect rect = {x, y, rf_sample_under(right, shape->grid_width, shape->width) - x + 1,
                          rf_sample_under(bottom, shape->grid_height, shape->height) - y + 1};
    return rect;
}

/* Plane p of a map is byte p of each pixel. */
typedef struct rf_slab_shape {
    rf_rect rect;
    uint32_t first_plane, plane_count;
} rf_slab_shape;

RF_SHARED uint32_t rf_slab_plane_count(const rf_map_shape *shape, uint32_t first_plane) {
    return RF_MIN(shape->pixel_bytes - first_plane, shape->slab_planes);
}

/* `slab` counts within the map, tile after tile. */
RF_SHARED rf_slab_shape rf_slab_shape_of(const rf_map_shape *shape, uint32_t slab) {
    const uint32_t tile = slab / shape->tile_slabs, across = rf_map_tiles_across(shape);
    const uint32_t first = slab % shape->tile_slabs * shape->slab_planes;
    const rf_slab_shape its = {rf_map_tile_rect(shape, tile % across, tile / across), first,
                               rf_slab_plane_count(shape, first)};
    return its;
}

RF_SHARED uint32_t rf_slab_bytes(const rf_slab_shape *slab) {
    return slab->rect.width * slab->rect.height * slab->plane_count;
}

/* Where the bytes of a map go in an array of so many pixels. */
typedef struct rf_sample_strides {
    size_t pixel, channel;
} rf_sample_strides;

RF_SHARED rf_sample_strides rf_strides_of(const rf_map_shape *shape, rf_layout layout,
                                          size_t pixels) {
    const bool first = layout == RF_CHANNELS_FIRST;
    const rf_sample_strides strides = {first ? shape->sample_bytes : shape->pixel_bytes,
                                       (first ? pixels : 1) * shape->sample_bytes};
    return strides;
}

RF_SHARED size_t rf_plane_start(const rf_map_shape *shape, rf_sample_strides strides,
                                uint32_t plane) {
    return plane / shape->sample_bytes * strides.channel + plane % shape->sample_bytes;
}

#endif
