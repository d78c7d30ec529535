/* Which pixels of a tile belong to which level, and in what order a level lists them. */
#ifndef RF_FORMAT_LATTICE_H
#define RF_FORMAT_LATTICE_H

#include "base/portable.h"
#include "format/format.h"

typedef struct rf_tile_shape {
    uint32_t column, row; /* in tiles */
    uint32_t width, height;
    uint32_t phase_x, phase_y; /* a point of the coarsest lattice */
} rf_tile_shape;

/* One axis of a level's lattice, which is the grid of the pixels of that level and all coarser
 * ones. Its columns or rows are `known` if the level before has them too, and otherwise `added`. */
typedef struct rf_axis {
    uint32_t count, known, added;
    uint32_t leads; /* 1 if an added one comes first, 0 if a known one does */
} rf_axis;

/* A level lists first the added rows at the known columns, then all rows at the added columns. */
typedef struct rf_level_shape {
    rf_axis x, y;
    uint32_t pixels;
} rf_level_shape;

uint32_t rf_tiles_across(uint32_t pixels);
uint32_t rf_image_tile_count(const rf_disk_image *image);

/* `tile` counts within the image, row by row. */
rf_tile_shape rf_tile_shape_of(const rf_disk_image *image, uint32_t tile);
rf_level_shape rf_level_shape_of(const rf_tile_shape *tile, uint32_t level);

/* How many columns, or rows, a level's lattice has in a tile that is `length` pixels long. */
RF_SHARED uint32_t rf_points_below(uint32_t length, uint32_t phase, uint32_t level) {
    const uint32_t stride_bits = RF_LEVELS - 1 - level, last = (1U << stride_bits) - 1;
    return (length + last - (phase & last)) >> stride_bits;
}

RF_SHARED uint32_t rf_lattice_points(const rf_tile_shape *tile, uint32_t level) {
    return rf_points_below(tile->width, tile->phase_x, level) *
           rf_points_below(tile->height, tile->phase_y, level);
}

/* Just the `pixels` of a level's shape, for loops over the whole index. */
RF_SHARED uint32_t rf_pixels_in_level(const rf_tile_shape *tile, uint32_t level) {
    return rf_lattice_points(tile, level) - (level ? rf_lattice_points(tile, level - 1) : 0);
}

/* Evenly spaced pixels of a tile, listed row by row. */
typedef struct rf_pixel_grid {
    uint8_t x, y; /* of the first */
    uint8_t step_x, step_y;
    uint16_t columns, rows;
} rf_pixel_grid;

/* A level lists the pixels of the first grid, and then those of the second. */
void rf_level_grids(const rf_tile_shape *tile, uint32_t level, rf_pixel_grid grids[2]);

/* Lists a level's pixels as row * 256 + column within the tile, and returns how many. */
uint32_t rf_level_positions(const rf_tile_shape *tile, uint32_t level, uint16_t *positions);

#endif
