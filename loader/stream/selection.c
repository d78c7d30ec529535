#include "stream/selection.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/shuffle.h"

/* Pages pay as long as one tile in so many is chosen. For fewer, the tiles are less to read. */
#define SPARSEST_PAGES 16

static bool is_chosen(const rf_selection *selection, uint32_t tile) {
    return selection->number_of_image[selection->store->tiles[tile].image] != RF_NOT_CHOSEN;
}

/* Each level takes the share of a tile's patches that it would of its pixels, rounded up or down by
 * lot. The first has none: 64 pixels are too few to decode whole tiles for. */
uint32_t rf_patches_before(const rf_selection *selection, uint32_t level, uint32_t tile) {
    const uint32_t bits = 2 * (RF_LEVELS - level);
    const uint32_t lot = (uint32_t)(rf_mix(0, tile) >> 32 << bits >> 32);
    return level < 2 ? 0 : (selection->tile_patches[tile] + lot) >> bits;
}

uint32_t rf_tile_items(const rf_selection *selection, uint32_t level, uint32_t tile) {
    if (!is_chosen(selection, tile))
        return 0;
    if (selection->tile_patches)
        return rf_patches_before(selection, level + 1, tile) -
               rf_patches_before(selection, level, tile);
    return selection->store->tiles[tile].count[selection->coverage][level];
}

uint32_t rf_unit_items(const rf_selection *selection, uint32_t level, uint32_t unit) {
    return selection->levels[level].paged ? selection->page_pixels[unit]
                                          : rf_tile_items(selection, level, unit);
}

uint32_t rf_unit_extents(const rf_selection *selection, uint32_t level, uint32_t unit,
                         rf_extent extents[RF_UNIT_EXTENTS]) {
    const rf_store *store = selection->store;
    if (selection->levels[level].paged) {
        extents[0] = (rf_extent){store->pages[unit].offset, store->pages[unit].bytes};
        return 1;
    }
    uint32_t tiles[RF_PATCH_TILES] = {unit};
    const uint32_t count = selection->tile_patches ? rf_patch_tiles(store, unit, tiles) : 1;
    const uint32_t last_level = selection->tile_patches ? RF_LEVELS - 1 : level;
    for (uint32_t i = 0; i < count; i++) {
        const rf_tile_parts parts = rf_tile_parts_of(store, tiles[i], last_level);
        extents[i] =
            (rf_extent){store->tiles[tiles[i]].offset, parts.host_bytes + parts.device_bytes};
    }
    return count;
}

/* Marks the chosen images with a view of 0. */
static rf_status mark_images(rf_selection *selection, const rf_stream_options *options) {
    const rf_store *store = selection->store;
    if ((uint32_t)options->split > RF_SPLIT_ALL)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%d is no split; give an rf_split", (int)options->split);
    if (!options->images != !options->image_count)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: the list of images is empty; set both images and "
                       "image_count, or neither",
                       store->path);

    for (uint32_t i = 0; i < store->image_count; i++) {
        const bool in_split =
            options->split == RF_SPLIT_ALL || store->images[i].split == options->split;
        selection->number_of_image[i] = !options->images && in_split ? 0 : RF_NOT_CHOSEN;
    }
    for (uint32_t i = 0; options->images && i < options->image_count; i++) {
        const uint32_t image = options->images[i];
        RF_TRY(rf_store_require_image(store, image, false));
        if (selection->number_of_image[image] != RF_NOT_CHOSEN)
            return RF_FAIL(RF_ERROR_ARGUMENT, "%s: image %u is listed twice; list each once",
                           store->path, image);
        selection->number_of_image[image] = 0;
    }
    return RF_OK;
}

/* Numbers the views, and lists their tiles as the units of every level. */
static rf_status list_tiles(rf_selection *selection) {
    const rf_store *store = selection->store;
    uint32_t count = 0;
    for (uint32_t i = 0; i < store->image_count; i++) {
        const rf_disk_image *image = &store->images[i];
        if (selection->number_of_image[i] == RF_NOT_CHOSEN)
            continue;
        RF_TRY(rf_store_require_image(store, i, true));
        selection->images[selection->image_count] = i;
        selection->number_of_image[i] = selection->image_count++;
        selection->planes |= image->planes;
        selection->most_columns =
            RF_MAX(selection->most_columns, rf_tiles_across(image->camera.width));
        selection->most_rows = RF_MAX(selection->most_rows, rf_tiles_across(image->camera.height));
        for (uint32_t tile = 0, tiles = rf_image_tile_count(image); tile < tiles; tile++)
            selection->tiles[count++] = image->first_tile + tile;
    }

    for (uint32_t level = 0; level < RF_LEVELS; level++)
        selection->levels[level] = (rf_level_units){.count = count, .ids = selection->tiles};
    return RF_OK;
}

static rf_status count_patches(rf_selection *selection, uint32_t size, uint32_t threads) {
    if (size < 2 || size > RF_MAX_PATCH_SIZE || selection->of_views)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "patch_size is %u; it must be 0 or, for rays, from 2 to %d", size,
                       RF_MAX_PATCH_SIZE);
    selection->patching = (rf_patching){selection->store, selection->coverage, size};
    selection->tile_patches = calloc(selection->store->tile_count, sizeof(uint16_t));
    if (!selection->tile_patches)
        return RF_OUT_OF_MEMORY("the stream's index");
    return rf_count_open_cells(&selection->patching, selection->tiles, selection->levels[0].count,
                               threads, selection->tile_patches);
}

static uint64_t unit_bytes(const rf_selection *selection, uint32_t level, uint32_t unit) {
    rf_extent extents[RF_UNIT_EXTENTS];
    uint64_t bytes = 0;
    for (uint32_t i = rf_unit_extents(selection, level, unit, extents); i-- > 0;)
        bytes += extents[i].bytes;
    return bytes;
}

static void add_up_tile(rf_selection *selection, uint32_t tile) {
    const rf_disk_tile *entry = &selection->store->tiles[tile];
    const bool patches = selection->tile_patches;
    selection->has_masks |= entry->mask_bytes != 0;
    for (uint32_t level = 0; level < RF_LEVELS; level++) {
        rf_level_units *units = &selection->levels[level];
        const uint32_t pixels = patches ? rf_tile_items(selection, level, tile)
                                        : entry->count[selection->coverage][level];
        if (pixels)
            units->bytes += unit_bytes(selection, level, tile);
        units->largest_tile = RF_MAX(units->largest_tile, pixels);
        units->pixels += pixels;
        selection->pixels += pixels;
    }
}

/* Pages list their tiles in a shuffled order. Looking each up in the index would miss the cache, so
 * the tiles are taken in their own order, and told which page has them. */
static rf_status count_page_pixels(rf_selection *selection) {
    const rf_store *store = selection->store;
    uint32_t *page_of_tile = malloc(store->tile_count * sizeof *page_of_tile);
    if (!page_of_tile)
        return RF_OUT_OF_MEMORY("the stream's index");
    for (uint32_t level = 0; level < RF_COARSE_LEVELS; level++) {
        for (uint32_t id = 0; id < store->page_count; id++)
            for (uint32_t i = 0; store->pages[id].level == level && i < store->pages[id].tile_count;
                 i++)
                page_of_tile[store->page_tiles[store->pages[id].first + i]] = id;
        for (uint32_t i = 0; i < selection->levels[level].count; i++) {
            const uint32_t tile = selection->tiles[i];
            selection->page_pixels[page_of_tile[tile]] +=
                store->tiles[tile].count[selection->coverage][level];
        }
    }
    free(page_of_tile);
    return RF_OK;
}

static rf_status prefer_pages(rf_selection *selection, uint32_t level) {
    const rf_store *store = selection->store;
    rf_level_units pages = selection->levels[level];
    uint64_t tiles_in_pages = 0;
    pages.paged = true;
    pages.count = 0;
    pages.bytes = 0;
    pages.ids = malloc(store->page_count * sizeof *pages.ids);
    if (!pages.ids)
        return RF_OUT_OF_MEMORY("the stream's index");

    for (uint32_t id = 0; id < store->page_count; id++) {
        const rf_disk_page *page = &store->pages[id];
        if (page->level == level && selection->page_pixels[id]) {
            pages.ids[pages.count++] = id;
            pages.bytes += page->bytes;
            tiles_in_pages += page->tile_count;
        }
    }
    if (tiles_in_pages <= (uint64_t)selection->levels[level].count * SPARSEST_PAGES)
        selection->levels[level] = pages;
    else
        free(pages.ids);
    return RF_OK;
}

rf_status rf_selection_init(rf_selection *selection, const rf_store *store,
                            const rf_stream_options *options, const rf_view_options *views) {
    static const char *const split_names[] = {"train", "val", "test", "all"};
    *selection = (rf_selection){
        .store = store,
        .coverage = options->disregard_mask ? RF_COVER_WITH_RAY : RF_COVER_USABLE,
        .of_views = views != NULL,
        .images = malloc(store->image_count * sizeof(uint32_t)),
        .number_of_image = malloc(store->image_count * sizeof(uint32_t)),
        .tiles = malloc(store->tile_count * sizeof(uint32_t)),
        .page_pixels = calloc(store->page_count, sizeof(uint32_t)),
    };
    if (!selection->images || !selection->number_of_image || !selection->tiles ||
        !selection->page_pixels)
        return RF_OUT_OF_MEMORY("the stream's index");
    RF_TRY(mark_images(selection, options));
    RF_TRY(list_tiles(selection));
    if (selection->image_count == 0)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%s: the %s split has no images; choose another split",
                       store->path, split_names[options->split]);
    if (options->patch_size)
        RF_TRY(count_patches(selection, options->patch_size, options->threads));
    for (uint32_t i = 0; i < selection->levels[0].count; i++)
        add_up_tile(selection, selection->tiles[i]);
    if (selection->pixels == 0 && options->patch_size)
        return RF_FAIL(
            RF_ERROR_ARGUMENT,
            "%s: the chosen images have no square of %u usable pixels a side; lower patch_size",
            store->path, options->patch_size);
    if (selection->pixels == 0)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: the chosen images have no usable pixel; check that the masks are not "
                       "inverted",
                       store->path);
    if (!views && !options->patch_size) {
        RF_TRY(count_page_pixels(selection));
        for (uint32_t level = 0; level < RF_COARSE_LEVELS; level++)
            RF_TRY(prefer_pages(selection, level));
    }
    const uint64_t kind = views ? 1 + !views->in_order : 0;
    selection->hash = rf_hash(selection->number_of_image, store->image_count * sizeof(uint32_t),
                              kind << 16 | options->patch_size << 8 | selection->coverage);
    return RF_OK;
}

void rf_selection_free(rf_selection *selection) {
    for (uint32_t level = 0; level < RF_COARSE_LEVELS; level++)
        if (selection->levels[level].paged)
            free(selection->levels[level].ids);
    free(selection->images);
    free(selection->tile_patches);
    free(selection->number_of_image);
    free(selection->tiles);
    free(selection->page_pixels);
}

uint64_t rf_selection_bytes(const rf_selection *selection) {
    const rf_store *store = selection->store;
    return sizeof(uint32_t) * (2 * (uint64_t)store->image_count + store->tile_count +
                               (uint64_t)store->page_count * (1 + RF_COARSE_LEVELS)) +
           (selection->tile_patches ? store->tile_count * sizeof(uint16_t) : 0);
}
