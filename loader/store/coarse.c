#include "store/coarse.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/parallel.h"
#include "base/shuffle.h"
#include "store/page.h"

/* A page of any level holds at most a tile's worth of pixels. A group is the tiles of one page of
 * the coarsest level; its pages of all levels are built together, while those tiles are cached. */
static const uint32_t tiles_per_page[RF_COARSE_LEVELS] = {1024, 256, 64};
#define GROUPS_AT_ONCE 32

typedef struct group {
    rf_disk_page *pages;
    size_t page_count;
    rf_buffer bytes;
} group;

typedef struct wave {
    const rf_store *store;
    const rf_spool *spool;
    group groups[GROUPS_AT_ONCE];
} wave;

/* Appends the split's tiles in a shuffled order, so that each page mixes the whole capture. */
static rf_status list_tiles(const rf_store *store, uint32_t split, rf_buffer *page_tiles) {
    const rf_shuffle shuffle = rf_shuffle_of(store->tile_count);
    for (uint32_t i = 0; i < store->tile_count; i++) {
        const uint32_t tile = rf_shuffle_at(&shuffle, rf_mix(0, split), i);
        if (rf_tile_image(store, tile)->split == split)
            RF_TRY(rf_buffer_append(page_tiles, &tile, sizeof tile));
    }
    return RF_OK;
}

static rf_status list_group(uint32_t begin, uint32_t end, rf_buffer *pages) {
    for (uint32_t level = 0; level < RF_COARSE_LEVELS; level++) {
        for (uint32_t first = begin; first < end; first += tiles_per_page[level]) {
            const rf_disk_page page = {.level = level,
                                       .first = first,
                                       .tile_count = RF_MIN(tiles_per_page[level], end - first)};
            RF_TRY(rf_buffer_append(pages, &page, sizeof page));
        }
    }
    return RF_OK;
}

static rf_status list_pages(const rf_store *store, rf_buffer *pages, rf_buffer *page_tiles) {
    for (uint32_t split = 0; split < RF_SPLIT_ALL; split++) {
        const uint32_t begin = (uint32_t)(page_tiles->length / sizeof(uint32_t));
        RF_TRY(list_tiles(store, split, page_tiles));
        const uint32_t end = (uint32_t)(page_tiles->length / sizeof(uint32_t));
        for (uint32_t first = begin; first < end; first += tiles_per_page[0])
            RF_TRY(list_group(first, RF_MIN(first + tiles_per_page[0], end), pages));
    }
    return RF_OK;
}

static rf_status encode_group(void *context, size_t index) {
    const rf_store *store = ((wave *)context)->store;
    const rf_spool *spool = ((wave *)context)->spool;
    group *work = &((wave *)context)->groups[index];

    /* Announcing all the scattered reads first lets the system sort and overlap them. */
    for (uint32_t i = 0; i < work->pages[0].tile_count; i++) {
        const uint32_t tile = store->page_tiles[work->pages[0].first + i];
        const uint32_t bytes = rf_tile_parts_of(store, tile, RF_COARSE_LEVELS - 1).host_bytes;
        if (bytes)
            (void)posix_fadvise(store->fd, (off_t)store->tiles[tile].offset, bytes,
                                POSIX_FADV_WILLNEED);
        if (rf_is_spooled(rf_tile_image(store, tile)))
            rf_spool_prefetch(spool, store, tile);
    }

    rf_coder *coder;
    rf_status status = rf_coder_create(store->planes, &coder);
    work->bytes.length = 0;
    for (size_t i = 0; status == RF_OK && i < work->page_count; i++)
        status = rf_page_encode(coder, store, spool, &work->pages[i], &work->bytes);
    rf_coder_free(coder);
    return status;
}

static rf_status write_waves(wave *work, uint32_t threads, rf_partial *file, rf_disk_page *page,
                             const rf_disk_page *end) {
    while (page < end) {
        size_t count = 0;
        for (; page < end && count < RF_MIN(threads, GROUPS_AT_ONCE); count++) {
            rf_disk_page *first = page++;
            while (page < end && page->level != 0)
                page++;
            work->groups[count].pages = first;
            work->groups[count].page_count = (size_t)(page - first);
        }
        RF_TRY(rf_parallel_for(count, threads, encode_group, work));
        for (const group *done = work->groups; done < work->groups + count; done++) {
            for (size_t i = 0; i < done->page_count; i++)
                done->pages[i].offset += file->length;
            RF_TRY(rf_partial_append(file, done->bytes.data, done->bytes.length));
        }
    }
    return RF_OK;
}

rf_status rf_coarse_write(rf_store *store, const rf_spool *spool, uint32_t threads,
                          rf_partial *file, rf_buffer *pages, rf_buffer *page_tiles) {
    RF_TRY(list_pages(store, pages, page_tiles));
    store->page_tiles = (uint32_t *)page_tiles->data;
    rf_disk_page *first = (rf_disk_page *)pages->data;
    wave work = {.store = store, .spool = spool};
    const rf_status status =
        write_waves(&work, threads, file, first, first + pages->length / sizeof *first);
    for (size_t i = 0; i < GROUPS_AT_ONCE; i++)
        rf_buffer_free(&work.groups[i].bytes);
    return status;
}
