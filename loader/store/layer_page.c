#include "store/layer_page.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/parallel.h"
#include "store/layer_tile.h"

#define PAGES_AT_ONCE 64

uint32_t rf_layer_page_pixels(const rf_store *store, uint32_t layer, uint32_t level,
                              uint32_t tile) {
    const rf_tile_shape shape = rf_store_tile_shape(store, tile);
    const bool has_layer = store->layers[layer].image_count == store->image_count ||
                           rf_store_find_map(store, store->tiles[tile].image, layer);
    return has_layer ? rf_pixels_in_level(&shape, level) : 0;
}

static size_t count_pixels(const rf_store *store, uint32_t layer, const rf_disk_page *page) {
    size_t pixels = 0;
    for (uint32_t i = 0; i < page->tile_count; i++)
        pixels +=
            rf_layer_page_pixels(store, layer, page->level, store->page_tiles[page->first + i]);
    return pixels;
}

rf_status rf_layer_page_decode(rf_coder *coder, const rf_store *store, uint32_t layer,
                               const rf_disk_page *page, const uint8_t *bytes, uint8_t *planes,
                               size_t *plane_bytes) {
    *plane_bytes = count_pixels(store, layer, page);
    const size_t raw_bytes = *plane_bytes * rf_layer_pixel_bytes(&store->layers[layer]);
    if (!rf_chunk_read(coder->decompressor, bytes, page->bytes, page->hash, planes, raw_bytes))
        return RF_DAMAGED(store,
                          "the page of the layer \"%s\" at byte %" PRIu64 " fails its checksum",
                          store->layers[layer].name, page->offset);
    uint8_t value = 0;
    for (size_t i = 0; i < raw_bytes; i++)
        planes[i] = value += planes[i];
    return RF_OK;
}

/* One thread's memory for the pages of one layer. */
typedef struct workspace {
    const rf_store *store;
    uint32_t layer;
    rf_coder *coder;
    rf_buffer bytes, planes;
} workspace;

static rf_status open_workspace(workspace *work) {
    RF_TRY(rf_coder_create(RF_SLAB_CODER_PLANES, &work->coder));
    return rf_buffer_reserve(&work->planes, rf_layer_page_room(&work->store->layers[work->layer]));
}

static void close_workspace(workspace *work) {
    rf_coder_free(work->coder);
    rf_buffer_free(&work->bytes);
    rf_buffer_free(&work->planes);
}

static rf_status read_extent(workspace *work, rf_file_extent extent) {
    RF_TRY(rf_buffer_reserve(&work->bytes, extent.bytes));
    return rf_file_read(work->store->fd, work->store->path, work->bytes.data, extent.bytes,
                        extent.offset);
}

static rf_status verify_layer(workspace *work) {
    RF_TRY(open_workspace(work));
    for (uint32_t i = 0; i < work->store->page_count; i++) {
        const rf_disk_page *page = rf_layer_page(work->store, work->layer, i);
        size_t plane_bytes;
        RF_TRY(read_extent(work, (rf_file_extent){page->offset, page->bytes}));
        RF_TRY(rf_layer_page_decode(work->coder, work->store, work->layer, page, work->bytes.data,
                                    work->planes.data, &plane_bytes));
    }
    return RF_OK;
}

rf_status rf_layer_pages_verify(const rf_store *store) {
    rf_status status = RF_OK;
    for (uint32_t layer = 0; status == RF_OK && layer < store->layer_count; layer++) {
        workspace work = {.store = store, .layer = layer};
        if (rf_layer_is_narrow(&store->layers[layer]))
            status = verify_layer(&work);
        close_workspace(&work);
    }
    return status;
}

/* ---- Writing -------------------------------------------------------------------------------- */

/* False if the image of the page's tile `index` lacks the layer. `tile` counts within the image. */
static bool find_tile(const workspace *work, const rf_disk_page *page, uint32_t index, rf_map *map,
                      uint32_t *tile) {
    const rf_store *store = work->store;
    const uint32_t in_store = store->page_tiles[page->first + index];
    const rf_disk_map *record = rf_store_find_map(store, store->tiles[in_store].image, work->layer);
    if (!record)
        return false;
    *map = rf_map_of(store, record);
    *tile = in_store - map->image->first_tile;
    return true;
}

static rf_status gather_tiles(workspace *work, const rf_disk_page *page, size_t plane_bytes) {
    rf_map map;
    uint32_t tile;
    /* Announcing all the scattered reads first lets the system sort and overlap them. */
    for (uint32_t i = 0; i < page->tile_count; i++) {
        if (!find_tile(work, page, i, &map, &tile))
            continue;
        const rf_file_extent extent = rf_map_tile_extent(&map, tile, page->level);
        if (extent.bytes)
            (void)posix_fadvise(work->store->fd, (off_t)extent.offset, extent.bytes,
                                POSIX_FADV_WILLNEED);
    }
    uint8_t *planes = work->planes.data;
    for (uint32_t i = 0; i < page->tile_count; i++) {
        if (!find_tile(work, page, i, &map, &tile))
            continue;
        const rf_tile_shape shape = rf_tile_shape_of(map.image, tile);
        const uint32_t pixels = rf_pixels_in_level(&shape, page->level);
        if (pixels == 0)
            continue;
        RF_TRY(read_extent(work, rf_map_tile_extent(&map, tile, page->level)));
        RF_TRY(rf_map_decode_level(work->coder, &map, tile, page->level, work->bytes.data, planes,
                                   plane_bytes));
        planes += pixels;
    }
    return RF_OK;
}

static rf_status encode_page(workspace *work, rf_disk_page *page, rf_buffer *out) {
    const uint32_t plane_count = rf_layer_pixel_bytes(&work->store->layers[work->layer]);
    const size_t plane_bytes = count_pixels(work->store, work->layer, page);
    RF_TRY(open_workspace(work));
    RF_TRY(gather_tiles(work, page, plane_bytes));
    uint8_t *raw = work->planes.data;
    for (size_t i = plane_count * plane_bytes; i-- > 1;)
        raw[i] -= raw[i - 1];
    size_t parts[RF_MAX_RAY_LAYER_BYTES];
    for (uint32_t plane = 0; plane < plane_count; plane++)
        parts[plane] = plane_bytes;
    page->hash = rf_hash(raw, plane_count * plane_bytes, 0);
    out->length = 0;
    return rf_chunk_write(work->coder->compressor, raw, parts, plane_count, page->hash, out);
}

/* Pages that are encoded side by side, and then appended in order. */
typedef struct wave {
    const rf_store *store;
    uint32_t layer;
    rf_disk_page pages[PAGES_AT_ONCE];
    rf_buffer chunks[PAGES_AT_ONCE];
} wave;

static rf_status encode_in_wave(void *context, size_t index) {
    wave *all = context;
    workspace work = {.store = all->store, .layer = all->layer};
    const rf_status status = encode_page(&work, &all->pages[index], &all->chunks[index]);
    close_workspace(&work);
    return status;
}

static rf_status write_layer(wave *all, uint32_t threads, rf_partial *file, rf_buffer *table) {
    for (uint32_t first = 0; first < all->store->page_count; first += PAGES_AT_ONCE) {
        const uint32_t count = RF_MIN(all->store->page_count - first, PAGES_AT_ONCE);
        memcpy(all->pages, all->store->pages + first, count * sizeof *all->pages);
        RF_TRY(rf_parallel_for(count, threads, encode_in_wave, all));
        for (uint32_t i = 0; i < count; i++) {
            all->pages[i].offset = file->length;
            all->pages[i].bytes = (uint32_t)all->chunks[i].length;
            RF_TRY(rf_partial_append(file, all->chunks[i].data, all->chunks[i].length));
        }
        RF_TRY(rf_buffer_append(table, all->pages, count * sizeof *all->pages));
    }
    return RF_OK;
}

rf_status rf_layer_pages_write(rf_store *store, uint32_t threads, rf_partial *file,
                               rf_buffer *table) {
    wave all = {.store = store};
    rf_status status = RF_OK;
    for (; status == RF_OK && all.layer < store->layer_count; all.layer++) {
        store->layers[all.layer].first_page = (uint32_t)(table->length / sizeof(rf_disk_page));
        if (rf_layer_is_narrow(&store->layers[all.layer]))
            status = write_layer(&all, threads, file, table);
    }
    for (size_t i = 0; i < PAGES_AT_ONCE; i++)
        rf_buffer_free(&all.chunks[i]);
    return status;
}
