/* For each of the store's pages, a narrow layer has a layer page. That holds, plane after plane,
 * the samples under the page's pixels, for those of its tiles whose image has the layer. */
#ifndef RF_STORE_LAYER_PAGE_H
#define RF_STORE_LAYER_PAGE_H

#include "store/layers.h"
#include "store/partial.h"

/* The most that one of the layer's pages holds. */
RF_SHARED size_t rf_layer_page_room(const rf_disk_layer *layer) {
    return (size_t)rf_layer_pixel_bytes(layer) * RF_TILE_PIXELS;
}

/* `page` is a number in the store's table of pages. */
RF_SHARED const rf_disk_page *rf_layer_page(const rf_store *store, uint32_t layer, uint32_t page) {
    return &store->layer_pages[store->layers[layer].first_page + page];
}

/* How many pixels of a tile a layer page holds: those of its level, or 0 if the image lacks the
 * layer. */
uint32_t rf_layer_page_pixels(const rf_store *store, uint32_t layer, uint32_t level, uint32_t tile);

/* Decodes a page into planes that lie `plane_bytes` apart. */
rf_status rf_layer_page_decode(rf_coder *coder, const rf_store *store, uint32_t layer,
                               const rf_disk_page *page, const uint8_t *bytes, uint8_t *planes,
                               size_t *plane_bytes);

/* Reads and decodes the pages of all layers. */
rf_status rf_layer_pages_verify(const rf_store *store);

/* `store` needs its file and all tables but that of layer pages. Appends those pages to `file` and
 * their entries to the empty `table`, and sets each layer's first page. */
rf_status rf_layer_pages_write(rf_store *store, uint32_t threads, rf_partial *file,
                               rf_buffer *table);

#endif
