/* The images that a stream takes, and the units in which each level of them is read. */
#ifndef RF_STREAM_SELECTION_H
#define RF_STREAM_SELECTION_H

#include "store/layer_choice.h"
#include "store/tile.h"

#define RF_NOT_CHOSEN UINT32_MAX

typedef struct rf_stream_kind rf_stream_kind;

/* The sums of some rf_tile_parts. */
typedef struct rf_part_totals {
    uint64_t host_bytes, device_bytes;
} rf_part_totals;

/* A unit is what one visit takes items from: a page, or a single tile. */
typedef struct rf_level_units {
    bool paged;
    uint32_t count;
    uint32_t *ids;         /* pages or tiles of the store */
    uint32_t largest_tile; /* the most items that one tile gives */
    uint64_t items;
    uint32_t filled_count; /* the units that give any */
    /* What it takes to visit each of those once. */
    rf_part_totals bytes;
    uint64_t device_pixels;
} rf_level_units;

/* patches/fits.h says what these are. */
typedef enum rf_place_kind { RF_INNER_PLACES, RF_SEAM_PLACES, RF_PLACE_KINDS } rf_place_kind;

/* For the patches of order 2: the tiles in which one fits, in a fixed shuffle. */
typedef struct rf_patch_lineup {
    rf_level_units units;    /* the same in every level; its items are those of the epoch */
    uint64_t *places_before; /* for each kind of each of those tiles, and then for the end */
    uint64_t places;
    uint32_t most_inner_places;
} rf_patch_lineup;

/* What a region makes of a tile. Checkpoints hash these numbers. */
typedef enum rf_tile_use {
    RF_TILE_LEFT_OUT = 0,
    RF_TILE_REACHED = 1, /* only by the patches of a tile that is taken */
    RF_TILE_TAKEN = 2
} rf_tile_use;

typedef struct rf_selection {
    const rf_store *store;
    const rf_stream_kind *kind;
    rf_coverage coverage;
    uint32_t patch_size; /* 1 for single rays and for views */
    uint32_t image_count, tile_count;
    uint32_t *images;          /* the chosen ones, in ascending order */
    uint32_t *number_of_image; /* each image's index in `images`, or RF_NOT_CHOSEN */
    uint32_t *tiles;
    uint8_t *tile_use; /* with a region, an rf_tile_use for every tile of the store; else NULL */
    uint64_t region_hash;
    rf_layer_choice layers;
    bool has_masks;
    uint32_t planes;
    rf_part_totals tile_bytes; /* of the whole tiles, with device parts padded */
    uint32_t largest_device_part;
    uint32_t most_columns, most_rows, most_image_tiles; /* of tiles in one image */

    /* The kind of stream sets the rest. */
    uint64_t epoch_length; /* in pixels, views or the patches of order 1, for all ranks together */
    uint64_t hash;         /* of the choice, for checkpoints */
    bool shuffles_views;
    rf_level_units levels[RF_LEVELS];
    uint64_t layer_read_bytes[RF_LEVELS]; /* what the layers add to a level's `bytes` */
    uint64_t mask_read_bytes[RF_LEVELS];  /* what filling the layer window reads a second time */
    uint32_t largest_layer_read;          /* for one tile, page or slab */
    uint32_t *page_items;                 /* for every page of the store, if any level is paged */
    uint16_t (*tile_patches)[RF_LEVELS];  /* in order 1, for every tile of the store; or NULL */
    rf_patch_lineup lineup;
} rf_selection;

/* The rays of a patch, which counts as one item; or 1. */
RF_SHARED uint32_t rf_group_of(const rf_selection *selection) {
    return selection->patch_size * selection->patch_size;
}

/* Needs rf_selection_free even if it fails. */
rf_status rf_selection_init(rf_selection *selection, const rf_store *store,
                            const rf_stream_kind *kind, const rf_stream_options *options,
                            const rf_world *world);
void rf_selection_free(rf_selection *selection);

/* Makes the tiles the units of every level, and adds up their items as the epoch's length. */
void rf_selection_count_items(rf_selection *selection);

/* The same where the items are pixels. Fails if there are none. */
rf_status rf_selection_count_pixels(rf_selection *selection);

/* `variant` tells apart streams of the same images that give something else. */
void rf_selection_set_hash(rf_selection *selection, uint64_t variant);

uint64_t rf_selection_bytes(const rf_selection *selection);

uint32_t rf_usable_pixels(const rf_selection *selection, uint32_t tile);

/* The items that a level of a tile, or of a unit, gives to the stream. */
uint32_t rf_tile_items(const rf_selection *selection, uint32_t level, uint32_t tile);
uint32_t rf_unit_items(const rf_selection *selection, uint32_t level, uint32_t unit);

#endif
