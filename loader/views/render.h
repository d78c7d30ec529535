/* Queues the kernels that make the pixels of a view from its decoded tiles. */
#ifndef RF_VIEWS_RENDER_H
#define RF_VIEWS_RENDER_H

#include "views/pieces.h"

/* What all the pieces of a view have in common. */
typedef struct rf_rendering {
    const rf_framing *framing;
    const rf_batch *batch; /* for all of the framing's rectangle */
    rf_backdrop backdrop;
    bool narrows_mask; /* the batch's mask already says which pixels have a ray */
    /* rf_framing_scratch_bytes on the device, at a multiple of 16. The next piece on the same queue
     * may use it again. */
    void *scratch;
    /* The weights that the scratch memory holds, which are then not worked out again; or NULL. */
    rf_resize_weights_args *held_weights;
    const rf_target *target; /* it must be current */
    void *queue;
} rf_rendering;

/* How the kernels downscale and undistort the resized image. The piece and canvas are not set. */
rf_remap_pixels_args rf_remap_args_of(const rf_framing *framing, const rf_mosaic *mosaic);

/* The mosaic must have at least the tiles of rf_framing_tiles. Its width and height are set here.
 * The pixels do not depend on how the view was cut. */
rf_status rf_render_piece(const rf_rendering *view, rf_rect piece, const rf_mosaic *tiles);

#endif
