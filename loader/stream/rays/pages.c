#include "stream/rays/pages.h"

#include <stdlib.h>

#include "base/error.h"

/* Pages are used if at least one of their tiles in this many is chosen. Below that, reading the
 * tiles themselves costs less. */
#define SPARSEST_PAGES 16

/* A stream should read in proportion to what its region keeps, but any region needs nearly every
 * page. So it reads a level's pages only if they are at most about half as large as its own JPEG
 * tiles. This goes by counts, since the order must not depend on the codec. */
static const uint32_t sparsest_pages_of_region[RF_COARSE_LEVELS] = {64, 16, 4};

/* Pages list their tiles in a shuffled order. Looking each up in the index would miss the cache, so
 * this first maps tiles to pages, and then goes through the tiles in order. */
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
        for (uint32_t i = 0; i < selection->tile_count; i++) {
            const uint32_t tile = selection->tiles[i];
            selection->page_items[page_of_tile[tile]] +=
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
    pages.bytes = (rf_part_totals){0};
    pages.device_pixels = 0;
    pages.ids = malloc(store->page_count * sizeof *pages.ids);
    if (!pages.ids)
        return RF_OUT_OF_MEMORY("the stream's index");

    for (uint32_t id = 0; id < store->page_count; id++) {
        const rf_disk_page *page = &store->pages[id];
        if (page->level == level && selection->page_items[id]) {
            pages.ids[pages.count++] = id;
            pages.bytes.host_bytes += page->bytes;
            tiles_in_pages += page->tile_count;
        }
    }
    pages.filled_count = pages.count;
    const uint64_t sparsest =
        selection->tile_use ? sparsest_pages_of_region[level] : SPARSEST_PAGES;
    if (tiles_in_pages <= selection->levels[level].count * sparsest)
        selection->levels[level] = pages;
    else
        free(pages.ids);
    return RF_OK;
}

rf_status rf_selection_prefer_pages(rf_selection *selection) {
    selection->page_items = calloc(selection->store->page_count, sizeof *selection->page_items);
    if (!selection->page_items)
        return RF_OUT_OF_MEMORY("the stream's index");
    RF_TRY(count_page_pixels(selection));
    for (uint32_t level = 0; level < RF_COARSE_LEVELS; level++)
        RF_TRY(prefer_pages(selection, level));
    return RF_OK;
}
