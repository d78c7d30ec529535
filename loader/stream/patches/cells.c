#include "stream/patches/cells.h"

#include "stream/rays/order.h"

static uint32_t cells_along(uint32_t corners, uint32_t size) {
    return corners ? RF_MAX((corners + size / 2) / size, 1) : 0;
}

static rf_rect cell_rect(const rf_fit_table *table, uint32_t size, uint16_t cell) {
    const uint32_t place[2] = {cell % RF_TILE_SIDE, cell / RF_TILE_SIDE};
    uint32_t begin[2], end[2];
    for (int axis = 0; axis < 2; axis++) {
        const uint32_t cells = RF_MAX(cells_along(table->corners[axis], size), 1);
        begin[axis] = place[axis] * table->corners[axis] / cells;
        end[axis] = (place[axis] + 1) * table->corners[axis] / cells;
    }
    return (rf_rect){begin[0], begin[1], end[0] - begin[0], end[1] - begin[1]};
}

uint32_t rf_list_open_cells(const rf_fit_table *table, uint32_t patch_size, uint16_t *open) {
    const uint32_t columns = cells_along(table->corners[0], patch_size);
    const uint32_t rows = cells_along(table->corners[1], patch_size);
    if (table->all_fit && !open)
        return columns * rows;
    uint32_t count = 0;
    for (uint32_t row = 0; row < rows; row++) {
        for (uint32_t column = 0; column < columns; column++) {
            const uint16_t cell = rf_corner_at(column, row);
            if (open)
                open[count] = cell;
            count += table->all_fit || rf_count_fits(table, cell_rect(table, patch_size, cell));
        }
    }
    return count;
}

/* Each level takes the fraction of a tile's cells that it would of its pixels, rounded up or down
 * at random. Level 0 takes none: its 64 pixels are too few to decode a whole tile for. */
static uint32_t cells_before(uint32_t level, uint32_t tile, uint32_t cells) {
    const uint32_t bits = 2 * (RF_LEVELS - level);
    const uint32_t random = (uint32_t)(rf_mix(0, tile) >> 32 << bits >> 32);
    return level < 2 ? 0 : (cells + random) >> bits;
}

void rf_cells_by_level(uint32_t tile, uint32_t cells, uint16_t by_level[RF_LEVELS]) {
    for (uint32_t level = 0; level < RF_LEVELS; level++)
        by_level[level] =
            (uint16_t)(cells_before(level + 1, tile, cells) - cells_before(level, tile, cells));
}

static uint16_t random_corner(const rf_fit_table *table, rf_rect cell, uint64_t random) {
    uint64_t passed_over = (random >> 32) * rf_count_fits(table, cell) >> 32;
    for (uint32_t y = cell.y;; y++)
        for (uint32_t x = cell.x; x < cell.x + cell.width; x++)
            if (rf_patch_fits(table, x, y) && passed_over-- == 0)
                return rf_corner_at(x, y);
}

/* Consecutive patches take cells that lie far apart, so any run of them covers the tile evenly. */
bool rf_place_in_cells(const rf_order *order, const rf_visit *visit, const rf_fit_table *table,
                       uint16_t *scratch, uint16_t *corners) {
    const uint32_t size = order->selection->patch_size, tile = visit->unit;
    const uint32_t count = rf_list_open_cells(table, size, scratch);
    uint32_t counted = 0;
    for (uint32_t level = 0; level < RF_LEVELS; level++)
        counted += order->selection->tile_patches[tile][level];
    if (count != counted || count == 0)
        return false;

    rf_visit left = *visit;
    const rf_pick pick = rf_visit_take(order, &left, tile);
    const uint64_t earlier = cells_before(visit->level, tile, count);
    const uint64_t key = rf_mix(rf_key_for(order, RF_KEY_PATCH, 0), tile);
    const uint64_t step = rf_scattering_step(count);
    for (uint64_t i = 0; i < pick.count; i++) {
        const uint64_t number = earlier + (pick.first + i * pick.step) % pick.total;
        const uint32_t cell = (uint32_t)((key % count + number * step) % count);
        corners[i] = random_corner(table, cell_rect(table, size, scratch[cell]),
                                   rf_mix(rf_mix(key, visit->epoch), cell));
    }
    return true;
}
