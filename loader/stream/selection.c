#include "stream/selection.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/hash.h"

/* Pages pay as long as one tile in so many is chosen. For fewer, the tiles are less to read. */
#define SPARSEST_PAGES 16

static bool is_chosen(const rf_selection *selection, uint32_t tile) {
    return selection->view_of_image[selection->store->tiles[tile].image] != RF_NOT_CHOSEN;
}

uint32_t rf_tile_pixels(const rf_selection *selection, uint32_t level, uint32_t tile) {
    return is_chosen(selection, tile)
               ? selection->store->tiles[tile].count[selection->coverage][level]
               : 0;
}

uint32_t rf_unit_pixels(const rf_selection *selection, uint32_t level, uint32_t unit) {
    return selection->levels[level].paged ? selection->page_pixels[unit]
                                          : rf_tile_pixels(selection, level, unit);
}

rf_extent rf_unit_extent(const rf_selection *selection, uint32_t level, uint32_t unit) {
    const rf_store *store = selection->store;
    if (selection->levels[level].paged)
        return (rf_extent){store->pages[unit].offset, store->pages[unit].bytes};
    return (rf_extent){store->tiles[unit].offset, store->tiles[unit].level_end[level]};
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
        selection->view_of_image[i] = !options->images && in_split ? 0 : RF_NOT_CHOSEN;
    }
    for (uint32_t i = 0; options->images && i < options->image_count; i++) {
        const uint32_t image = options->images[i];
        RF_TRY(rf_store_require_image(store, image, false));
        if (selection->view_of_image[image] != RF_NOT_CHOSEN)
            return RF_FAIL(RF_ERROR_ARGUMENT, "%s: image %u is listed twice; list each once",
                           store->path, image);
        selection->view_of_image[image] = 0;
    }
    return RF_OK;
}

/* Numbers the views, and lists their tiles as the units of every level. */
static rf_status list_tiles(rf_selection *selection) {
    const rf_store *store = selection->store;
    uint32_t count = 0;
    for (uint32_t i = 0; i < store->image_count; i++) {
        const rf_disk_image *image = &store->images[i];
        if (selection->view_of_image[i] == RF_NOT_CHOSEN)
            continue;
        RF_TRY(rf_store_require_image(store, i, true));
        selection->view_of_image[i] = selection->image_count++;
        selection->planes |= image->planes;
        selection->most_columns =
            RF_MAX(selection->most_columns, rf_tiles_across(image->camera.width));
        selection->most_rows = RF_MAX(selection->most_rows, rf_tiles_across(image->camera.height));
        for (uint32_t tile = 0, tiles = rf_image_tile_count(image); tile < tiles; tile++)
            selection->tiles[count++] = image->first_tile + tile;
    }

    for (uint32_t level = 0; level < RF_LEVELS; level++)
        selection->levels[level] = (rf_level_units){.count = count, .ids = selection->tiles};
    for (uint32_t i = 0; i < count; i++) {
        const rf_disk_tile *tile = &store->tiles[selection->tiles[i]];
        for (uint32_t level = 0; level < RF_LEVELS; level++) {
            rf_level_units *units = &selection->levels[level];
            const uint32_t pixels = tile->count[selection->coverage][level];
            units->largest_tile = RF_MAX(units->largest_tile, pixels);
            units->pixels += pixels;
            units->bytes += pixels ? tile->level_end[level] : 0;
            selection->pixels += pixels;
        }
    }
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
        if (page->level != level)
            continue;
        for (uint32_t i = 0; i < page->tile_count; i++)
            selection->page_pixels[id] +=
                rf_tile_pixels(selection, level, store->page_tiles[page->first + i]);
        if (selection->page_pixels[id]) {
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
                            const rf_stream_options *options) {
    static const char *const split_names[] = {"train", "val", "test", "all"};
    *selection = (rf_selection){
        .store = store,
        .coverage = options->disregard_mask ? RF_COVER_WITH_RAY : RF_COVER_USABLE,
        .view_of_image = malloc(store->image_count * sizeof(uint32_t)),
        .tiles = malloc(store->tile_count * sizeof(uint32_t)),
        .page_pixels = calloc(store->page_count, sizeof(uint32_t)),
    };
    if (!selection->view_of_image || !selection->tiles || !selection->page_pixels)
        return RF_OUT_OF_MEMORY("the stream's index");
    RF_TRY(mark_images(selection, options));
    RF_TRY(list_tiles(selection));
    if (selection->image_count == 0)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%s: the %s split has no images; choose another split",
                       store->path, split_names[options->split]);
    if (selection->pixels == 0)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: the chosen images have no usable pixel; check that the masks are not "
                       "inverted",
                       store->path);
    for (uint32_t level = 0; level < RF_COARSE_LEVELS; level++)
        RF_TRY(prefer_pages(selection, level));
    selection->hash = rf_hash(selection->view_of_image, store->image_count * sizeof(uint32_t),
                              selection->coverage);
    return RF_OK;
}

void rf_selection_free(rf_selection *selection) {
    for (uint32_t level = 0; level < RF_COARSE_LEVELS; level++)
        if (selection->levels[level].paged)
            free(selection->levels[level].ids);
    free(selection->view_of_image);
    free(selection->tiles);
    free(selection->page_pixels);
}

uint64_t rf_selection_bytes(const rf_selection *selection) {
    const rf_store *store = selection->store;
    return sizeof(uint32_t) * ((uint64_t)store->image_count + store->tile_count +
                               (uint64_t)store->page_count * (1 + RF_COARSE_LEVELS));
}
