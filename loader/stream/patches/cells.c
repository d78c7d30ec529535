#include "stream/patches/cells.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/parallel.h"

#define TILES_PER_TURN 256

uint32_t rf_patch_tiles(const rf_store *store, uint32_t tile, uint32_t tiles[RF_PATCH_TILES]) {
    const rf_camera *camera = &rf_tile_image(store, tile)->camera;
    const rf_tile_shape shape = rf_store_tile_shape(store, tile);
    const uint32_t across = rf_tiles_across(camera->width), down = rf_tiles_across(camera->height);
    uint32_t count = 0;
    for (uint32_t row = 0; row < 2 && shape.row + row < down; row++)
        for (uint32_t column = 0; column < 2 && shape.column + column < across; column++)
            tiles[count++] = tile + row * across + column;
    return count;
}

/* The corners that keep a patch within the image, and their cells. */
static void lay_out_cells(const rf_selection *selection, uint32_t tile, uint32_t corners[2],
                          uint32_t cells[2]) {
    const rf_camera *camera = &rf_tile_image(selection->store, tile)->camera;
    const rf_tile_shape shape = rf_store_tile_shape(selection->store, tile);
    const uint32_t size = selection->patch_size;
    const uint32_t rest[2] = {camera->width - shape.column * RF_TILE_SIDE,
                              camera->height - shape.row * RF_TILE_SIDE};
    for (int axis = 0; axis < 2; axis++) {
        corners[axis] = rest[axis] < size ? 0 : RF_MIN(rest[axis] - size + 1, RF_TILE_SIDE);
        cells[axis] = corners[axis] ? RF_MAX((corners[axis] + size / 2) / size, 1) : 0;
    }
}

static uint32_t usable_pixels(const rf_selection *selection, uint32_t tile) {
    uint32_t pixels = 0;
    for (uint32_t level = 0; level < RF_LEVELS; level++)
        pixels += selection->store->tiles[tile].count[selection->coverage][level];
    return pixels;
}

static bool are_all_usable(const rf_selection *selection, const uint32_t *tiles, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        const rf_tile_shape shape = rf_store_tile_shape(selection->store, tiles[i]);
        if (usable_pixels(selection, tiles[i]) < shape.width * shape.height)
            return false;
    }
    return true;
}

/* From the far corner back, each pixel learns how far usable ones go on to its right, and then for
 * how many rows downward that is far enough. */
static void find_fits(rf_cell_map *map, rf_coverage coverage, uint32_t size) {
    uint16_t rows[RF_TILE_SIDE] = {0};
    for (uint32_t y = map->corners[1] + size - 1; y-- > 0;) {
        for (uint32_t x = map->corners[0] + size - 1, run = 0; x-- > 0;) {
            const rf_tile_mask *mask = &map->masks[y / RF_TILE_SIDE][x / RF_TILE_SIDE];
            run = rf_mask_bit(mask, coverage, y % RF_TILE_SIDE * RF_TILE_SIDE + x % RF_TILE_SIDE)
                      ? run + 1
                      : 0;
            if (x < RF_TILE_SIDE)
                rows[x] = run >= size ? rows[x] + 1 : 0;
        }
        for (uint32_t x = 0; y < RF_TILE_SIDE && x < RF_TILE_SIDE; x++)
            map->fits[y][x] = rows[x] >= size;
    }
}

static rf_status gather_masks(rf_cell_map *map, rf_coder *coder, const rf_store *store,
                              const uint32_t *tiles, uint32_t count, const uint8_t *const *bytes) {
    const rf_tile_shape own = rf_store_tile_shape(store, tiles[0]);
    memset(map->masks, 0xff, sizeof map->masks);
    for (uint32_t i = 0; i < count; i++) {
        const rf_tile_shape shape = rf_store_tile_shape(store, tiles[i]);
        RF_TRY(rf_tile_decode_mask(coder, store,
                                   (rf_tile_bytes){.tile = tiles[i], .bytes = bytes[i]}));
        if (store->tiles[tiles[i]].mask_bytes)
            map->masks[shape.row - own.row][shape.column - own.column] = coder->mask;
    }
    return RF_OK;
}

static rf_rect cell_rect(const rf_cell_map *map, uint32_t column, uint32_t row) {
    const uint32_t x = column * map->corners[0] / map->cells[0],
                   y = row * map->corners[1] / map->cells[1];
    return (rf_rect){x, y, (column + 1) * map->corners[0] / map->cells[0] - x,
                     (row + 1) * map->corners[1] / map->cells[1] - y};
}

static uint32_t count_fits(const rf_cell_map *map, rf_rect cell) {
    uint32_t count = 0;
    for (uint32_t y = cell.y; y < cell.y + cell.height; y++)
        for (uint32_t x = cell.x; x < cell.x + cell.width; x++)
            count += map->fits[y][x];
    return count;
}

rf_status rf_cell_map_build(rf_cell_map *map, rf_coder *coder, const rf_selection *selection,
                            uint32_t tile, const uint8_t *const *bytes) {
    uint32_t tiles[RF_PATCH_TILES];
    const uint32_t tile_count = rf_patch_tiles(selection->store, tile, tiles);
    const bool all_usable = are_all_usable(selection, tiles, tile_count);
    lay_out_cells(selection, tile, map->corners, map->cells);
    if (all_usable) {
        memset(map->fits, true, sizeof map->fits);
    } else {
        RF_TRY(gather_masks(map, coder, selection->store, tiles, tile_count, bytes));
        find_fits(map, selection->coverage, selection->patch_size);
    }
    map->count = 0;
    for (uint32_t row = 0; row < map->cells[1]; row++)
        for (uint32_t column = 0; column < map->cells[0]; column++)
            if (all_usable || count_fits(map, cell_rect(map, column, row)))
                map->open[map->count++] = (uint16_t)(row * RF_TILE_SIDE + column);
    return RF_OK;
}

uint16_t rf_cell_map_corner(const rf_cell_map *map, uint32_t index, uint64_t random) {
    const rf_rect cell =
        cell_rect(map, map->open[index] % RF_TILE_SIDE, map->open[index] / RF_TILE_SIDE);
    uint64_t passed_over = (random >> 32) * count_fits(map, cell) >> 32;
    for (uint32_t y = cell.y;; y++)
        for (uint32_t x = cell.x; x < cell.x + cell.width; x++)
            if (map->fits[y][x] && passed_over-- == 0)
                return (uint16_t)(y * RF_TILE_SIDE + x);
}

typedef struct census {
    const rf_selection *selection;
    uint16_t *counts;
} census;

typedef struct census_memory {
    rf_coder *coder;
    rf_cell_map map;
    uint8_t chunks[]; /* one for each of rf_patch_tiles */
} census_memory;

static rf_status count_in_tile(const rf_selection *selection, census_memory *memory, uint32_t tile,
                               uint16_t *count) {
    const rf_store *store = selection->store;
    uint32_t tiles[RF_PATCH_TILES], corners[2], cells[2];
    const uint32_t tile_count = rf_patch_tiles(store, tile, tiles);
    lay_out_cells(selection, tile, corners, cells);
    *count = usable_pixels(selection, tile) ? (uint16_t)(cells[0] * cells[1]) : 0;
    if (*count == 0 || are_all_usable(selection, tiles, tile_count))
        return RF_OK;

    const uint8_t *bytes[RF_PATCH_TILES] = {NULL};
    for (uint32_t i = 0; i < tile_count; i++) {
        const rf_disk_tile *entry = &store->tiles[tiles[i]];
        uint8_t *chunk = memory->chunks + i * rf_tile_bound(store->planes);
        bytes[i] = chunk;
        RF_TRY(rf_file_read(store->fd, store->path, chunk, entry->mask_bytes, entry->offset));
    }
    RF_TRY(rf_cell_map_build(&memory->map, memory->coder, selection, tile, bytes));
    *count = (uint16_t)memory->map.count;
    return RF_OK;
}

static rf_status count_in_turn(void *context, size_t turn) {
    const census *work = context;
    census_memory *memory =
        malloc(sizeof *memory + RF_PATCH_TILES * rf_tile_bound(work->selection->store->planes));
    if (!memory)
        return RF_OUT_OF_MEMORY("the masks");
    rf_status status = rf_coder_create(0, &memory->coder);
    const uint32_t *tiles = work->selection->tiles;
    const size_t end = RF_MIN((turn + 1) * TILES_PER_TURN, work->selection->tile_count);
    for (size_t i = turn * TILES_PER_TURN; status == RF_OK && i < end; i++)
        status = count_in_tile(work->selection, memory, tiles[i], &work->counts[tiles[i]]);
    rf_coder_free(memory->coder);
    free(memory);
    return status;
}

rf_status rf_count_open_cells(const rf_selection *selection, uint32_t threads, uint16_t *counts) {
    census work = {selection, NULL};
    work.counts = counts;
    return rf_parallel_for(rf_divide_up(selection->tile_count, TILES_PER_TURN), threads,
                           count_in_turn, &work);
}
