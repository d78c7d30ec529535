/* A store's descriptions by value. An open store has them in memory, so asking cannot fail. */
#ifndef RAYFEED_CLI_STORE_ACCESS_H
#define RAYFEED_CLI_STORE_ACCESS_H

#include <rayfeed.h>

static inline rf_store_info store_info(const rf_store *store) {
    rf_store_info info = RF_INIT(rf_store_info);
    rf_store_get_info(store, &info);
    return info;
}

static inline rf_scene store_scene(const rf_store *store) {
    rf_scene scene = RF_INIT(rf_scene);
    rf_store_get_scene(store, &scene);
    return scene;
}

/* `index` is below the store's image_count. */
static inline rf_image store_image(const rf_store *store, uint32_t index) {
    rf_image image = RF_INIT(rf_image);
    rf_store_get_image(store, index, &image);
    return image;
}

/* `number` is below the store's layer_count. */
static inline rf_layer store_layer(const rf_store *store, uint32_t index, uint32_t number) {
    rf_layer layer = RF_INIT(rf_layer);
    rf_store_get_layer(store, index, number, &layer);
    return layer;
}

#endif
