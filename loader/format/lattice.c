#include "format/lattice.h"

#include "base/vectorised.h"

uint32_t rf_tiles_across(uint32_t pixels) {
    return (pixels + RF_TILE_SIDE - 1) / RF_TILE_SIDE;
}

uint32_t rf_image_tile_count(const rf_disk_image *image) {
    return rf_tiles_across(image->camera.width) * rf_tiles_across(image->camera.height);
}

rf_tile_shape rf_tile_shape_of(const rf_disk_image *image, uint32_t tile) {
    const uint32_t across = rf_tiles_across(image->camera.width);
    const uint32_t column = tile % across, row = tile / across;
    return (rf_tile_shape){
        .column = column,
        .row = row,
        .width = RF_MIN(RF_TILE_SIDE, image->camera.width - column * RF_TILE_SIDE),
        .height = RF_MIN(RF_TILE_SIDE, image->camera.height - row * RF_TILE_SIDE),
        .phase_x = image->pixel_hash % RF_COARSEST_STRIDE,
        .phase_y = image->pixel_hash / RF_COARSEST_STRIDE % RF_COARSEST_STRIDE,
    };
}

static rf_axis axis_of(uint32_t length, uint32_t phase, uint32_t level) {
    const uint32_t stride_bits = RF_LEVELS - 1 - level;
    const uint32_t count = rf_points_below(length, phase, level);
    const uint32_t known = level ? rf_points_below(length, phase, level - 1) : 0;
    return (rf_axis){count, known, count - known, level ? phase >> stride_bits & 1 : 1};
}

rf_level_shape rf_level_shape_of(const rf_tile_shape *tile, uint32_t level) {
    const rf_axis x = axis_of(tile->width, tile->phase_x, level);
    const rf_axis y = axis_of(tile->height, tile->phase_y, level);
    return (rf_level_shape){x, y, x.count * y.count - x.known * y.known};
}

RF_INLINED uint16_t *list_row(uint16_t *positions, uint32_t first, uint32_t step, uint32_t count) {
    uint16_t position = (uint16_t)first;
    for (uint32_t i = 0; i < count; i++, position += (uint16_t)step)
        positions[i] = position;
    return positions + count;
}

void rf_level_grids(const rf_tile_shape *tile, uint32_t level, rf_pixel_grid grids[2]) {
    const rf_level_shape shape = rf_level_shape_of(tile, level);
    const uint8_t stride = RF_COARSEST_STRIDE >> level, pitch = level ? 2 * stride : stride;
    grids[0] = (rf_pixel_grid){.x = tile->phase_x % pitch,
                               .y = (tile->phase_y + stride) % pitch,
                               .step_x = pitch,
                               .step_y = pitch,
                               .columns = (uint16_t)shape.x.known,
                               .rows = (uint16_t)shape.y.added};
    grids[1] = (rf_pixel_grid){.x = (tile->phase_x + stride) % pitch,
                               .y = tile->phase_y % stride,
                               .step_x = pitch,
                               .step_y = stride,
                               .columns = (uint16_t)shape.x.added,
                               .rows = (uint16_t)shape.y.count};
}

RF_VECTORISED uint32_t rf_level_positions(const rf_tile_shape *tile, uint32_t level,
                                          uint16_t *positions) {
    rf_pixel_grid grids[2];
    rf_level_grids(tile, level, grids);
    uint16_t *next = positions;
    for (size_t i = 0; i < 2; i++) {
        const rf_pixel_grid grid = grids[i];
        for (uint32_t row = 0; row < grid.rows; row++)
            next = list_row(next, (grid.y + row * grid.step_y) * RF_TILE_SIDE + grid.x, grid.step_x,
                            grid.columns);
    }
    return (uint32_t)(next - positions);
}
