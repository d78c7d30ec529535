/* The layers of rays and patches. Their samples lie in a second array of the ring, in the order of
 * the records, so that kernels write a JPEG tile's records just as they do without layers.
 *
 * Only the host decodes layers. A tile that later passes come back to is decoded once, into the
 * layer window, and a visit to it then copies one run of bytes. */
#ifndef RF_STREAM_RAYS_LAYERS_H
#define RF_STREAM_RAYS_LAYERS_H

#include "stream/rays/feed.h"

/* A worker's memory for layers. */
typedef struct rf_layer_scratch {
    uint16_t positions[RF_TILE_PIXELS], rows[RF_TILE_PIXELS];
    uint8_t samples[]; /* the planes of a page, or those of a tile's level and then its pixels */
} rf_layer_scratch;

size_t rf_layer_scratch_bytes(const rf_layer_choice *layers);

/* Patches gather straight from the decoded slabs, and need no `samples`. */
size_t rf_patch_layer_scratch_bytes(const rf_layer_choice *layers);

/* Fails unless rays can carry the selection's layers. Then adds up what it takes to read them. */
rf_status rf_ray_layers_measure(rf_selection *selection);

/* What it takes to read the layers of a tile's pixels up to a level. */
uint32_t rf_ray_layer_bytes(const rf_layer_choice *layers, uint32_t tile, uint32_t level);

/* Decodes the layers of a visit's tile, and writes those of the picked pixels. `usable` lists the
 * level's pixels that the pick counts, and is NULL if those are all. */
rf_status rf_ray_layers_decode_tile(const rf_layer_choice *layers, const rf_decoding *work,
                                    const uint16_t *usable, rf_pick pick, uint8_t *to);

/* Stages the layers of a visit to a tile, from the layer window if that has them. */
rf_status rf_ray_layers_write_tile(const rf_selection *selection, const rf_decoding *work,
                                   const uint16_t *usable, rf_pick pick);

/* A position in the decoded layer pages that go with a page. */
typedef struct rf_layer_page_reader {
    const rf_layer_choice *layers;
    uint32_t level;
    const uint8_t *planes[RF_MAX_STREAM_LAYERS];
    size_t plane_bytes[RF_MAX_STREAM_LAYERS];
    uint8_t *to;
} rf_layer_page_reader;

rf_status rf_ray_layers_open_page(const rf_selection *selection, const rf_decoding *work,
                                  rf_layer_page_reader *reader);

/* Writes the layers of some pixels of the page's next tile, and steps over that. */
void rf_ray_layers_next_in_page(rf_layer_page_reader *reader, uint32_t tile, rf_pixel_list pixels);

/* Writes the layers of a visit whose records the host has written, from whole tiles. */
rf_status rf_ray_layers_follow_records(const rf_ray_feed *rays, const rf_decoding *work);

#endif
