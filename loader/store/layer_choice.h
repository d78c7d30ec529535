/* The layers that a stream or a view carries. */
#ifndef RF_STORE_LAYER_CHOICE_H
#define RF_STORE_LAYER_CHOICE_H

#include "store/layers.h"

/* All zeros is a choice of none. */
typedef struct rf_layer_choice {
    const rf_store *store;
    uint32_t count;
    uint32_t numbers[RF_MAX_STREAM_LAYERS]; /* in the store */
    /* Where each starts among the bytes that they all have for one pixel, and last their end. */
    uint32_t starts[RF_MAX_STREAM_LAYERS + 1];
} rf_layer_choice;

rf_status rf_layer_choice_init(rf_layer_choice *choice, const rf_store *store,
                               const char *const *names, uint32_t count);

RF_SHARED uint32_t rf_chosen_pixel_bytes(const rf_layer_choice *choice) {
    return choice->starts[choice->count];
}

/* Fails unless the image has them all. */
rf_status rf_layer_choice_require(const rf_layer_choice *choice, uint32_t image);

/* For an image that passes that check. `index` counts within the choice. */
rf_map rf_chosen_map(const rf_layer_choice *choice, uint32_t index, uint32_t image);

/* Fails unless the batch has no layers or all, and those that it has hold so many pixels. */
rf_status rf_layer_choice_check_batch(const rf_layer_choice *choice, const rf_batch *batch,
                                      const uint64_t pixels[RF_MAX_STREAM_LAYERS]);

/* Where a checked batch wants a layer, or NULL. */
RF_SHARED void *rf_batch_layer(const rf_batch *batch, uint32_t index) {
    return batch->layer_count ? batch->layers[index].samples : NULL;
}

#endif
