/* The order of a rank's views and crops, and the tiles that each is made from. */
#ifndef RF_STREAM_VIEWS_ORDER_H
#define RF_STREAM_VIEWS_ORDER_H

#include "stream/order.h"
#include "views/layers.h"
#include "views/pieces.h"

typedef struct rf_view_order {
    const rf_order *order; /* for its selection, key and share */
    rf_view_options options;
    rf_view_style style;
    rf_camera *replaced; /* for each chosen image; NULL while they are as stored */

    /* What a piece of a view must fit into. */
    uint32_t slot_count;
    uint64_t scratch_bytes;

    /* For views on request: view number n is the image at n modulo RF_MAX_REQUESTED_VIEWS. */
    uint32_t *requests;
    uint64_t end; /* there is no view from this number on; UINT64_MAX without requests */
} rf_view_order;

/* One view of the order. The ring gets the tiles of each of its pieces in turn, and then the slabs
 * of each layer. */
typedef struct rf_ordered_view {
    uint32_t image;
    rf_framing framing;
    rf_pieces pieces;
    bool takes_all_tiles; /* as its one piece, whatever its camera */
    uint64_t item_count;  /* its tiles and slabs; 0 if the budget holds no piece of it */
} rf_ordered_view;

/* The position must be before the order's end. */
rf_ordered_view rf_view_at(const rf_view_order *views, uint64_t position);

rf_rect rf_view_piece_tiles(const rf_ordered_view *view, uint32_t piece);

rf_view_layer rf_ordered_view_layer(const rf_view_order *views, const rf_ordered_view *view,
                                    uint32_t index);

const rf_camera *rf_view_camera(const rf_view_order *views, uint32_t image);

/* Whether the tiles that a view needs depend on its camera. If so, the feed must be restarted when
 * a camera gets other intrinsics. */
bool rf_view_tiles_follow_cameras(const rf_view_order *views);

RF_SHARED bool rf_views_are_cropped(const rf_view_order *views) {
    return views->options.crop_width || views->options.crop_height;
}

RF_SHARED bool rf_views_are_resized(const rf_view_order *views) {
    const rf_resize *resize = &views->style.resize;
    return resize->factor != 0 || resize->width || resize->max_width;
}

#endif
