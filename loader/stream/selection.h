/* The images that a stream takes, and the units in which each level of them is read. */
#ifndef RF_STREAM_SELECTION_H
#define RF_STREAM_SELECTION_H

#include "store/store.h"

#define RF_NOT_CHOSEN UINT32_MAX

/* A unit is what one read brings: a page, or a single tile. */
typedef struct rf_level_units {
    bool paged;
    uint32_t count;
    uint32_t *ids;         /* pages or tiles of the store */
    uint32_t largest_tile; /* the most pixels that one tile gives */
    uint64_t pixels;
    uint64_t bytes; /* to read every unit once */
} rf_level_units;

typedef struct rf_selection {
    const rf_store *store;
    rf_coverage coverage;
    uint32_t image_count;
    uint32_t *view_of_image; /* its place among the chosen images, or RF_NOT_CHOSEN */
    uint32_t *tiles;
    uint32_t *page_pixels; /* for every page of the store, how many are chosen */
    uint32_t planes;
    uint32_t most_columns, most_rows; /* of tiles in one image */
    uint64_t pixels;
    uint64_t hash; /* of the choice, for checkpoints */
    rf_level_units levels[RF_LEVELS];
} rf_selection;

/* Needs rf_selection_free even if it fails. */
rf_status rf_selection_init(rf_selection *selection, const rf_store *store,
                            const rf_stream_options *options);
void rf_selection_free(rf_selection *selection);

uint64_t rf_selection_bytes(const rf_selection *selection);

/* The pixels that a level of a tile, or of a unit, gives to the stream. */
uint32_t rf_tile_pixels(const rf_selection *selection, uint32_t level, uint32_t tile);
uint32_t rf_unit_pixels(const rf_selection *selection, uint32_t level, uint32_t unit);

/* The bytes of the file that a level of a unit needs. */
typedef struct rf_extent {
    uint64_t offset;
    uint32_t bytes;
} rf_extent;

rf_extent rf_unit_extent(const rf_selection *selection, uint32_t level, uint32_t unit);

#endif
