/* The true pixels of one stored view, outside any stream. */
#ifndef RF_VIEWS_PIXELS_H
#define RF_VIEWS_PIXELS_H

#include "store/store.h"
#include "views/framing.h"

#define RF_PIXEL_FIELDS                                                                            \
    (RF_FIELD_COLOR | RF_FIELD_ALPHA | RF_FIELD_DEPTH | RF_FIELD_BACKGROUND | RF_FIELD_MASK)

/* A checked request for a view, and where its rows go. */
typedef struct rf_view_call {
    rf_view_request request;
    rf_world world;
    rf_framing framing;
    rf_target target;
    rf_batch batch;
    bool narrows_mask; /* the batch's mask already says which pixels have a ray */
    void *queue;
} rf_view_call;

/* Writes the batch's RF_PIXEL_FIELDS for a rectangle that is not empty, and waits for that. */
rf_status rf_view_read_pixels(const rf_view_call *call, const rf_store *store, uint32_t index);

#endif
