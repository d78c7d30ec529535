/* The images that a stream takes, and the units in which each level of them is read.
 *
 * A stream of patches deals those out in place of pixels, and so the counts of pixels here and in
 * order.h are then counts of patches. */
#ifndef RF_STREAM_SELECTION_H
#define RF_STREAM_SELECTION_H

#include "stream/patches/cells.h"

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
    uint32_t *images;          /* the chosen ones, in ascending order */
    uint32_t *number_of_image; /* its place among the chosen images, or RF_NOT_CHOSEN */
    uint32_t *tiles;
    uint32_t *page_pixels;  /* for every page of the store, how many are chosen */
    rf_patching patching;   /* its size is 0 without patches */
    uint16_t *tile_patches; /* for every tile of the store */
    bool of_views;
    bool has_masks;
    uint32_t planes;
    uint32_t most_columns, most_rows; /* of tiles in one image */
    uint64_t pixels;
    uint64_t hash; /* of the choice, for checkpoints */
    rf_level_units levels[RF_LEVELS];
} rf_selection;

/* `views` is NULL for a stream of rays. Needs rf_selection_free even if it fails. */
rf_status rf_selection_init(rf_selection *selection, const rf_store *store,
                            const rf_stream_options *options, const rf_view_options *views);
void rf_selection_free(rf_selection *selection);

uint64_t rf_selection_bytes(const rf_selection *selection);

/* The rays that the order keeps together. */
RF_SHARED uint32_t rf_group_of(const rf_selection *selection) {
    return RF_MAX(selection->patching.size * selection->patching.size, 1);
}

/* The pixels that a level of a tile, or of a unit, gives to the stream. */
uint32_t rf_tile_items(const rf_selection *selection, uint32_t level, uint32_t tile);
uint32_t rf_unit_items(const rf_selection *selection, uint32_t level, uint32_t unit);

/* How many of a tile's patches belong to the levels before this one. */
uint32_t rf_patches_before(const rf_selection *selection, uint32_t level, uint32_t tile);

typedef struct rf_extent {
    uint64_t offset;
    uint32_t bytes;
} rf_extent;

#define RF_UNIT_EXTENTS RF_PATCH_TILES

/* Lists the parts of the file that a level of a unit needs, and returns how many. */
uint32_t rf_unit_extents(const rf_selection *selection, uint32_t level, uint32_t unit,
                         rf_extent extents[RF_UNIT_EXTENTS]);

#endif
