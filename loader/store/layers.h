/* A store's tables of layers: reading and checking them, and finding an image's map. */
#ifndef RF_STORE_LAYERS_H
#define RF_STORE_LAYERS_H

#include "base/file.h"
#include "codecs/levels/slab.h"
#include "store/store.h"

/* Reads and checks the tables, if the store has any. Its other tables must have been read. */
rf_status rf_store_read_layers(rf_store *store);

bool rf_is_layer_name(const char *name);

/* The number of the layer with this name among `count`, or `count` if there is none. */
uint32_t rf_find_layer(const rf_disk_layer *layers, uint32_t count, const char *name);

/* The same for a store, with an error that lists its layers. */
rf_status rf_store_require_layer(const rf_store *store, const char *name, uint32_t *layer);

/* A map, with all that is needed to decode it. */
typedef struct rf_map {
    const rf_store *store;
    const rf_disk_image *image;
    const rf_disk_map *record;
    const rf_disk_slab *slabs;
    rf_map_shape shape;
} rf_map;

rf_map rf_map_of(const rf_store *store, const rf_disk_map *record);

/* NULL if the image lacks the layer. */
const rf_disk_map *rf_store_find_map(const rf_store *store, uint32_t image, uint32_t layer);

/* The same with an error that names both. */
rf_status rf_store_require_map(const rf_store *store, uint32_t image, uint32_t layer,
                               const rf_disk_map **record);

RF_SHARED const char *rf_map_name(const rf_map *map) {
    return map->store->layers[map->record->layer].name;
}

RF_SHARED bool rf_map_has_image_size(const rf_map *map) {
    return map->shape.width == map->image->camera.width &&
           map->shape.height == map->image->camera.height;
}

RF_SHARED rf_slab rf_map_slab(const rf_map *map, uint32_t number) {
    return rf_slab_of(map->image, map->record, &map->shape, number);
}

/* Its slabs lie end to end. */
uint64_t rf_map_stored_bytes(const rf_map *map);

#endif
