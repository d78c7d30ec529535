/* Checksums catch accidents. These checks also stop a faulty writer's tables from sending a
 * decoder out of bounds or a stream into an endless wait. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "store/page.h"

#define KNOWN_PLANES ((1U << RF_PLANES) - 1)

rf_status rf_store_require_image(const rf_store *store, uint32_t index, bool decodable) {
    RF_REQUIRE(store);
    if (index >= store->image_count)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%s: has no image %u; indices run from 0 to %u",
                       store->path, index, store->image_count - 1);
    const rf_disk_image *image = &store->images[index];
    if (decodable && !rf_image_is_decodable(image))
        return RF_FAIL(RF_ERROR_UNSUPPORTED,
                       "%s: image %s has codec %u and planes %#x, which rayfeed %s cannot decode; "
                       "upgrade rayfeed",
                       store->path, rf_image_name(store, image), image->codec, image->planes,
                       rf_version());
    return RF_OK;
}

rf_status rf_store_require_time(const rf_store *store, uint32_t index) {
    const rf_disk_image *image = &store->images[index];
    if (!(image->flags & RF_IMAGE_HAS_TIME))
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: image %u (%s) has no time; pack it with one, or do without that field",
                       store->path, index, rf_image_name(store, image));
    return RF_OK;
}

static bool has_possible_name(const rf_store *store, const rf_disk_image *image) {
    return image->name_offset < store->name_bytes &&
           strnlen(rf_image_name(store, image), RF_MAX_NAME_BYTES + 1) <= RF_MAX_NAME_BYTES;
}

static bool has_possible_numbers(const rf_disk_image *image) {
    const bool has_depth = image->planes >> RF_PLANE_DEPTH & 1;
    return isfinite(image->near) && isfinite(image->far) &&
           (!(image->flags & RF_IMAGE_HAS_TIME) || isfinite(image->time)) &&
           (!has_depth || (image->depth_scale > 0 && isfinite(image->depth_scale)));
}

rf_status rf_store_check_images(rf_store *store) {
    if (store->names[store->name_bytes - 1] != '\0')
        return RF_DAMAGED(store, "its %s have no end", "names");
    const uint64_t most_tiles = RF_MIN(RF_MAX_TILES, store->header.file_bytes / RF_CHECKSUM_BYTES);
    for (uint32_t i = 0; i < store->image_count; i++) {
        const rf_disk_image *image = &store->images[i];
        const rf_status status = rf_camera_check(&image->camera);
        if (status != RF_OK)
            return RF_FAIL(status == RF_ERROR_UNSUPPORTED ? status : RF_ERROR_DAMAGED,
                           "%s: image %u: %s", store->path, i, rf_last_error());
        if (image->split >= RF_SPLIT_ALL)
            return RF_FAIL(RF_ERROR_UNSUPPORTED,
                           "%s: image %u is in split %u, which rayfeed %s lacks; upgrade rayfeed",
                           store->path, i, image->split, rf_version());
        if (!has_possible_name(store, image) || !has_possible_numbers(image) ||
            image->first_tile != store->tile_count ||
            store->tile_count + rf_image_tile_count(image) > most_tiles)
            return RF_DAMAGED(store, "the record of image %u makes no sense", i);
        store->tile_count += rf_image_tile_count(image);
        store->planes |= image->planes & KNOWN_PLANES;
    }
    return RF_OK;
}

static bool has_possible_counts(const rf_disk_tile *tile, const rf_tile_shape *shape) {
    for (uint32_t level = 0; level < RF_LEVELS; level++) {
        const uint32_t pixels = rf_pixels_in_level(shape, level);
        const uint32_t usable = tile->count[RF_COVER_USABLE][level];
        const uint32_t with_ray = tile->count[RF_COVER_WITH_RAY][level];
        if (usable > with_ray || with_ray > pixels || (!tile->mask_bytes && usable != pixels))
            return false;
    }
    return true;
}

rf_status rf_store_check_tiles(const rf_store *store) {
    for (uint32_t index = 0; index < store->image_count; index++) {
        const rf_disk_image *image = &store->images[index];
        const bool decodable = rf_image_is_decodable(image);
        const size_t bound = rf_tile_bound(image->planes);
        for (uint32_t i = 0, count = rf_image_tile_count(image); i < count; i++) {
            const rf_disk_tile *tile = &store->tiles[image->first_tile + i];
            const rf_tile_shape shape = rf_tile_shape_of(image, i);
            const uint32_t bytes = tile->level_end[RF_LEVELS - 1];
            if (tile->image != index || !rf_store_holds(store, tile->offset, bytes) ||
                (decodable && (bytes > bound || !has_possible_counts(tile, &shape) ||
                               !rf_codec_of(image)->has_possible_ends(tile, &shape))))
                return RF_DAMAGED(store, "the index of image %s makes no sense",
                                  rf_image_name(store, image));
        }
    }
    return RF_OK;
}

static bool lists_each_tile_once(const rf_store *store, bool *listed) {
    for (uint32_t i = 0; i < store->tile_count; i++) {
        const uint32_t tile = store->page_tiles[i];
        if (tile >= store->tile_count || listed[tile])
            return false;
        listed[tile] = true;
    }
    return true;
}

/* The pages of each level must run through the page tiles in order, and fit a coder. */
static bool pages_cover_the_list(const rf_store *store) {
    static const uint32_t most_pixels_in_tile[RF_COARSE_LEVELS] = {64, 192, 768};
    uint32_t covered[RF_COARSE_LEVELS] = {0};
    for (uint32_t i = 0; i < store->page_count; i++) {
        const rf_disk_page *page = &store->pages[i];
        if (page->level >= RF_COARSE_LEVELS || page->first != covered[page->level] ||
            page->tile_count == 0 || page->tile_count > store->tile_count - page->first ||
            page->tile_count > RF_TILE_PIXELS / most_pixels_in_tile[page->level] ||
            page->bytes == 0 || page->bytes > rf_page_bound(store->planes) ||
            !rf_store_holds(store, page->offset, page->bytes))
            return false;
        covered[page->level] += page->tile_count;
    }
    for (uint32_t level = 0; level < RF_COARSE_LEVELS; level++)
        if (covered[level] != store->tile_count)
            return false;
    return true;
}

rf_status rf_store_check_pages(const rf_store *store) {
    bool *listed = calloc(store->tile_count, sizeof *listed);
    if (!listed)
        return RF_OUT_OF_MEMORY(store->path);
    const bool sound = lists_each_tile_once(store, listed) && pages_cover_the_list(store);
    free(listed);
    return sound ? RF_OK : RF_DAMAGED(store, "its table of %s makes no sense", "pages");
}
