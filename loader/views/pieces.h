/* A view is rendered in pieces, so that neither its tiles nor its scratch memory need be there at
 * once. A piece is a rectangle of the whole view that is not empty, within the framing's own. */
#ifndef RF_VIEWS_PIECES_H
#define RF_VIEWS_PIECES_H

#include "views/framing.h"

/* An even grid over a rectangle. */
typedef struct rf_pieces {
    rf_rect rect;
    uint32_t columns, rows, count;
} rf_pieces;

/* Cuts the framing's rectangle into few pieces that each fit both limits, into rows before columns.
 * False if even single pixels do not fit. */
bool rf_cut_into_pieces(const rf_framing *framing, uint32_t most_tiles, uint64_t scratch_bytes,
                        rf_pieces *pieces);

/* They count row by row. */
rf_rect rf_piece_at(const rf_pieces *pieces, uint32_t index);

/* The columns and rows of the tiles that a piece is made from. */
rf_rect rf_framing_tiles(const rf_framing *framing, rf_rect piece);

/* 0 without a resize. */
uint64_t rf_framing_scratch_bytes(const rf_framing *framing, rf_rect piece);

/* How the scratch memory of a piece with a resize is used. */
typedef struct rf_scratch_plan {
    rf_rect cutout;              /* of the resized image: the pixels that the piece is made from */
    rf_resize_axis across, down; /* without their arrays, which lie at these offsets */
    uint64_t spans[2], weights[2];
    uint64_t cutout_slots; /* only for undistorting */
    uint64_t bytes;
} rf_scratch_plan;

rf_scratch_plan rf_plan_scratch(const rf_framing *framing, rf_rect piece);

#endif
