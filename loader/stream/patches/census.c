#include "stream/patches/census.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/file.h"
#include "base/parallel.h"
#include "stream/patches/cells.h"

#define TILES_PER_ITERATION 256

/* Any fixed key will do: it only keeps a rank from getting all the tiles of a few images. */
#define LINEUP_KEY 0x5851f42d4c957f2dULL

typedef struct census {
    rf_selection *selection;
    uint32_t (*places)[RF_PLACE_KINDS]; /* for each chosen tile */
} census;

typedef struct census_memory {
    rf_coder *coder;
    rf_fit_table table;
    uint8_t chunks[]; /* one for each of the rf_patch_tiles */
} census_memory;

static rf_status map_tile(const rf_selection *selection, census_memory *memory, uint32_t tile) {
    const rf_store *store = selection->store;
    const rf_patch_tiles tiles = rf_patch_tiles_of(selection, tile, true);
    const uint8_t *bytes[RF_PATCH_TILES] = {NULL};
    for (uint32_t i = 0; !tiles.all_usable && i < tiles.count; i++) {
        const rf_disk_tile *entry = &store->tiles[tiles.ids[i]];
        uint8_t *chunk = memory->chunks + i * rf_tile_bound(store->planes);
        bytes[i] = chunk;
        RF_TRY(rf_file_read(store->fd, store->path, chunk, entry->mask_bytes, entry->offset));
    }
    return rf_fit_table_build(&memory->table, memory->coder, selection, tile, true, bytes);
}

static rf_status count_in_tile(const census *work, census_memory *memory, size_t index) {
    rf_selection *selection = work->selection;
    const uint32_t tile = selection->tiles[index];
    if (rf_usable_pixels(selection, tile) == 0)
        return RF_OK;
    RF_TRY(map_tile(selection, memory, tile));
    const rf_fit_table *table = &memory->table;
    const uint32_t all =
        rf_count_fits(table, (rf_rect){0, 0, table->corners[0], table->corners[1]});
    const uint32_t inner = rf_count_fits(table, (rf_rect){0, 0, table->inner[0], table->inner[1]});
    work->places[index][RF_INNER_PLACES] = inner;
    work->places[index][RF_SEAM_PLACES] = all - inner;
    rf_cells_by_level(tile, rf_list_open_cells(table, selection->patch_size, NULL),
                      selection->tile_patches[tile]);
    return RF_OK;
}

static rf_status count_in_tiles(void *context, size_t iteration) {
    const census *work = context;
    census_memory *memory =
        malloc(sizeof *memory + RF_PATCH_TILES * rf_tile_bound(work->selection->store->planes));
    if (!memory)
        return RF_OUT_OF_MEMORY("the masks");
    rf_status status = rf_coder_create(0, &memory->coder);
    const size_t end = RF_MIN((iteration + 1) * TILES_PER_ITERATION, work->selection->tile_count);
    for (size_t i = iteration * TILES_PER_ITERATION; status == RF_OK && i < end; i++)
        status = count_in_tile(work, memory, i);
    rf_coder_free(memory->coder);
    free(memory);
    return status;
}

static bool has_a_place(const census *work, uint32_t index) {
    return work->places[index][RF_INNER_PLACES] || work->places[index][RF_SEAM_PLACES];
}

static uint32_t images_with_a_place(const census *work) {
    const rf_selection *selection = work->selection;
    uint32_t count = 0, latest = RF_NOT_CHOSEN;
    for (uint32_t i = 0; i < selection->tile_count; i++) {
        const uint32_t image = selection->store->tiles[selection->tiles[i]].image;
        count += has_a_place(work, i) && image != latest;
        latest = has_a_place(work, i) ? image : latest;
    }
    return count;
}

static void add_to_lineup(const census *work, uint32_t index) {
    const rf_store *store = work->selection->store;
    rf_patch_lineup *lineup = &work->selection->lineup;
    rf_level_units *units = &lineup->units;
    const uint32_t tile = work->selection->tiles[index], *places = work->places[index];
    uint64_t *before = &lineup->places_before[(size_t)RF_PLACE_KINDS * units->count];
    for (int kind = 0; kind < RF_PLACE_KINDS; kind++)
        before[kind + 1] = before[kind] + places[kind];
    units->ids[units->count++] = tile;
    units->filled_count++;
    lineup->places = before[RF_PLACE_KINDS];
    lineup->most_inner_places = RF_MAX(lineup->most_inner_places, places[RF_INNER_PLACES]);

    const rf_tile_parts parts = rf_tile_parts_of(store, tile, RF_LEVELS - 1);
    units->bytes.host_bytes += parts.host_bytes;
    units->bytes.device_bytes += parts.device_bytes;
}

/* An epoch has about as many rays as there are places, but at least as many patches as there are
 * images with a place. */
static void line_up(const census *work) {
    rf_selection *selection = work->selection;
    const rf_shuffle shuffle = rf_shuffle_of(selection->tile_count);
    for (uint32_t i = 0; i < selection->tile_count; i++) {
        const uint32_t index = rf_shuffle_at(&shuffle, LINEUP_KEY, i);
        if (has_a_place(work, index))
            add_to_lineup(work, index);
    }
    const uint32_t group = rf_group_of(selection);
    const uint64_t patches = (selection->lineup.places + group / 2) / group;
    const uint32_t images = images_with_a_place(work);
    selection->lineup.units.items = RF_MAX(patches, images);
}

static rf_status take_census(census *work, uint32_t threads) {
    rf_selection *selection = work->selection;
    rf_patch_lineup *lineup = &selection->lineup;
    const size_t tiles = selection->tile_count;
    selection->tile_patches = calloc(selection->store->tile_count, sizeof *selection->tile_patches);
    lineup->units.ids = malloc(tiles * sizeof *lineup->units.ids);
    lineup->places_before = calloc(RF_PLACE_KINDS * tiles + 1, sizeof *lineup->places_before);
    if (!work->places || !selection->tile_patches || !lineup->units.ids || !lineup->places_before)
        return RF_OUT_OF_MEMORY("the stream's index");
    RF_TRY(
        rf_parallel_for(rf_divide_up(tiles, TILES_PER_ITERATION), threads, count_in_tiles, work));
    rf_selection_count_items(selection);
    line_up(work);
    if (lineup->places == 0)
        return RF_FAIL(
            RF_ERROR_ARGUMENT,
            "%s: the chosen images have no square of %u usable pixels a side%s; lower patch_size",
            selection->store->path, selection->patch_size,
            selection->tile_use ? " where they see the region" : "");
    return RF_OK;
}

rf_status rf_selection_count_patches(rf_selection *selection, uint32_t threads) {
    census work = {selection, calloc(selection->tile_count, sizeof *work.places)};
    const rf_status status = take_census(&work, threads);
    free(work.places);
    return status;
}
