/* Decodes whole tiles on the calling thread: for their pixels, or to verify them. */
#include <stdlib.h>

#include "base/error.h"
#include "base/file.h"
#include "base/sized.h"
#include "format/planes.h"
#include "store/layer_page.h"
#include "store/layer_tile.h"
#include "store/page.h"

typedef struct reading {
    const rf_store *store;
    rf_coder *coder;
    rf_buffer bytes;
} reading;

static rf_status read_bytes(reading *work, uint64_t offset, size_t bytes) {
    RF_TRY(rf_buffer_reserve(&work->bytes, bytes));
    return rf_file_read(work->store->fd, work->store->path, work->bytes.data, bytes, offset);
}

static void end_reading(reading *work) {
    rf_coder_free(work->coder);
    rf_buffer_free(&work->bytes);
}

/* Copies what a decoded tile has in common with the rectangle. */
static void copy_overlap(const reading *work, uint32_t tile, const rf_rect *rect,
                         const rf_pixels *pixels) {
    const rf_tile_shape shape = rf_store_tile_shape(work->store, tile);
    const uint32_t tile_x = shape.column * RF_TILE_SIDE, tile_y = shape.row * RF_TILE_SIDE;
    const uint32_t left = RF_MAX(rect->x, tile_x), top = RF_MAX(rect->y, tile_y);
    const uint32_t right = RF_MIN(rect->x + rect->width, tile_x + shape.width);
    const uint32_t bottom = RF_MIN(rect->y + rect->height, tile_y + shape.height);
    const bool masked = work->store->tiles[tile].mask_bytes != 0;

    rf_sample_format format;
    uint8_t *planes[RF_PLANES];
    (void)rf_sample_format_of(rf_tile_image(work->store, tile)->planes, &format);
    rf_coder_tile_planes(work->coder, rf_planes_of(&format), planes);
    for (uint32_t y = top; y < bottom; y++) {
        const rf_pixel_run run = {(size_t)(y - rect->y) * rect->width + left - rect->x,
                                  (size_t)(y - tile_y) * shape.width + left - tile_x, right - left};
        rf_planes_to_pixels(&format, pixels, planes, run);
        const uint32_t position = (y - tile_y) * RF_TILE_SIDE + left - tile_x;
        for (uint32_t i = 0; pixels->mask && i < run.count; i++)
            pixels->mask[run.pixel_at + i] =
                !masked || rf_mask_bit(&work->coder->mask, RF_COVER_USABLE, position + i) ? 255 : 0;
    }
}

static rf_status read_rect(reading *work, const rf_disk_image *image, const rf_rect *rect,
                           const rf_pixels *pixels) {
    RF_TRY(rf_coder_create(image->planes, &work->coder));
    const uint32_t across = rf_tiles_across(image->camera.width);
    for (uint32_t row = rect->y / RF_TILE_SIDE; row < rf_tiles_across(rect->y + rect->height);
         row++) {
        for (uint32_t column = rect->x / RF_TILE_SIDE;
             column < rf_tiles_across(rect->x + rect->width); column++) {
            const uint32_t tile = image->first_tile + row * across + column;
            const rf_disk_tile *entry = &work->store->tiles[tile];
            RF_TRY(read_bytes(work, entry->offset, entry->level_end[RF_LEVELS - 1]));
            RF_TRY(rf_tile_decode_whole(work->coder, work->store,
                                        (rf_tile_bytes){.tile = tile, .bytes = work->bytes.data},
                                        NULL));
            copy_overlap(work, tile, rect, pixels);
        }
    }
    return RF_OK;
}

rf_status rf_store_read_pixels(const rf_store *store, uint32_t index, const rf_rect *rect,
                               const rf_pixels *pixels) {
    RF_TRY(rf_store_require_image(store, index, true));
    RF_REQUIRE(pixels);
    rf_pixels arrays;
    RF_TRY(RF_READ_STRUCT(rf_pixels, &arrays, pixels));
    if (arrays.alpha)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: rf_pixels.alpha is only for writing; alpha comes as the last channel "
                       "of rf_pixels.color",
                       store->path);
    const rf_disk_image *image = &store->images[index];
    const rf_rect whole = {0, 0, image->camera.width, image->camera.height};
    if (!rect)
        rect = &whole;
    if (rf_rect_check(rect, &image->camera) != RF_OK)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%s: image %s: %s", store->path,
                       rf_image_name(store, image), rf_last_error());

    reading work = {.store = store};
    const rf_status status = read_rect(&work, image, rect, &arrays);
    end_reading(&work);
    return status;
}

rf_status rf_store_verify_image(const rf_store *store, uint32_t index) {
    RF_TRY(rf_store_read_pixels(store, index, NULL, &RF_INIT(rf_pixels)));
    for (uint32_t layer = 0; layer < store->layer_count; layer++) {
        const rf_disk_map *record = rf_store_find_map(store, index, layer);
        if (!record)
            continue;
        const rf_map map = rf_map_of(store, record);
        RF_TRY(rf_map_read(&map, RF_CHANNELS_LAST, NULL));
    }
    return RF_OK;
}

static rf_status verify_pages_and_sections(reading *work) {
    const rf_store *store = work->store;
    RF_TRY(rf_coder_create(store->planes, &work->coder));
    for (const rf_disk_page *page = store->pages; page < store->pages + store->page_count; page++) {
        rf_page_reader reader;
        RF_TRY(read_bytes(work, page->offset, page->bytes));
        RF_TRY(rf_page_decode(work->coder, store, page, work->bytes.data, &reader));
    }
    for (uint32_t i = 0; i < store->header.section_count; i++) {
        const rf_disk_section *section = &store->sections[i];
        RF_TRY(read_bytes(work, section->offset, section->bytes));
        if (!rf_chunk_is_whole(work->bytes.data, section->bytes, section->hash))
            return RF_DAMAGED(store, "section %u fails its checksum", i);
    }
    return RF_OK;
}

rf_status rf_store_verify_shared(rf_store *store) {
    RF_TRY(rf_store_get_points(store, &RF_INIT(rf_points)));
    RF_TRY(rf_layer_pages_verify(store));
    reading work = {.store = store};
    const rf_status status = verify_pages_and_sections(&work);
    end_reading(&work);
    return status;
}
