/* The layers of a view: their sizes, the slabs that they need, and the kernel that copies those. */
#ifndef RF_VIEWS_LAYERS_H
#define RF_VIEWS_LAYERS_H

#include "store/layer_choice.h"
#include "views/framing.h"

typedef struct rf_view_layer {
    rf_map map;
    rf_rect rect;  /* what its array holds: of the view, or all of a smaller map */
    rf_rect tiles; /* of the map */
    uint32_t slab_count;
} rf_view_layer;

rf_view_layer rf_view_layer_of(const rf_layer_choice *layers, uint32_t index, uint32_t image,
                               const rf_framing *framing);

/* The map's number for slab `index` of those that the view needs. */
uint32_t rf_view_layer_slab(const rf_view_layer *layer, uint32_t index);

/* Fails if one of the image's layers is smaller than it, and so cannot follow a crop or a lens. */
rf_status rf_view_layers_check(const rf_layer_choice *layers, uint32_t image, bool crops,
                               bool undistorts);

/* The same for a framing, and that the batch's arrays hold the layers. */
rf_status rf_view_layers_check_batch(const rf_layer_choice *layers, uint32_t image,
                                     const rf_framing *framing, const rf_batch *batch);

/* How many slabs from `first` on one kernel should take, if it may have `most`. */
uint32_t rf_view_layer_run_length(const rf_view_layer *layer, uint32_t first, uint32_t most);

/* Queues the kernel for such a run. The target must be current. */
rf_status rf_view_layer_render(const rf_view_layer *layer, const rf_framing *framing,
                               const rf_slab_run *run, void *samples, const rf_target *target,
                               void *queue);

/* Decodes the batch's layers on this thread, outside any stream, and waits for them to arrive. */
rf_status rf_view_layers_read(const rf_layer_choice *layers, uint32_t image,
                              const rf_framing *framing, const rf_batch *batch,
                              const rf_target *target, void *queue);

#endif
