#include "store/layers.h"

#include <stdio.h>

#include "base/error.h"
#include "base/sized.h"
#include "store/layer_page.h"

bool rf_is_layer_name(const char *name) {
    const size_t length = strnlen(name, RF_MAX_LAYER_NAME_BYTES + 1);
    return length >= 1 && length <= RF_MAX_LAYER_NAME_BYTES && !(*name >= '0' && *name <= '9') &&
           strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") ==
               length;
}

/* Python gives a layer as an attribute beside these. The list must never grow, since existing
 * stores may use any other name. A layer hides a later field of the same name. */
static bool is_name_of_field(const char *name) {
    static const char *const fields[] = {
        "origin", "direction",  "color",          "alpha",  "image",
        "pixel",  "pixel_area", "direction_norm", "depth",  "background",
        "mask",   "time",       "image_number",   "camera", "rect"};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        if (strcmp(name, fields[i]) == 0)
            return true;
    return false;
}

rf_status rf_layer_name_check(const char *name) {
    RF_REQUIRE(name);
    if (!rf_is_layer_name(name) || *name == '_')
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "the layer \"%.80s\" cannot have that name; use up to %d ASCII letters, "
                       "digits and underscores, with a letter first",
                       name, RF_MAX_LAYER_NAME_BYTES);
    if (is_name_of_field(name))
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "the layer \"%s\" has the name of a field of batches and views; give it "
                       "another, such as mono_depth for depth",
                       name);
    return RF_OK;
}

uint32_t rf_find_layer(const rf_disk_layer *layers, uint32_t count, const char *name) {
    uint32_t layer = 0;
    while (layer < count && strcmp(layers[layer].name, name) != 0)
        layer++;
    return layer;
}

rf_status rf_store_require_layer(const rf_store *store, const char *name, uint32_t *layer) {
    if (!name)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%s: a layer's name must not be NULL", store->path);
    *layer = rf_find_layer(store->layers, store->layer_count, name);
    if (*layer < store->layer_count)
        return RF_OK;
    char names[RF_MESSAGE_BYTES / 2] = "none";
    for (size_t i = 0, length = 0; i < store->layer_count && length < sizeof names; i++)
        length += (size_t)snprintf(names + length, sizeof names - length, "%s%s", i ? ", " : "",
                                   store->layers[i].name);
    return RF_FAIL(RF_ERROR_ARGUMENT,
                   "%s: has no layer \"%.80s\" (it has %s); add it with packimages --layer",
                   store->path, name, names);
}

rf_map rf_map_of(const rf_store *store, const rf_disk_map *record) {
    const rf_disk_image *image = &store->images[record->image];
    return (rf_map){store, image, record, store->slabs + record->first_slab,
                    rf_map_shape_of(&store->layers[record->layer], record, &image->camera)};
}

const rf_disk_map *rf_store_find_map(const rf_store *store, uint32_t image, uint32_t layer) {
    uint32_t low = 0, high = store->map_count;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (store->maps[middle].image < image)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < store->map_count && store->maps[low].image == image; low++)
        if (store->maps[low].layer == layer)
            return &store->maps[low];
    return NULL;
}

rf_status rf_store_require_map(const rf_store *store, uint32_t image, uint32_t layer,
                               const rf_disk_map **record) {
    *record = rf_store_find_map(store, image, layer);
    if (!*record)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: image %u (%s) lacks the layer \"%s\", which %u of the %u images have; "
                       "choose only those, or pack it for this one too",
                       store->path, image, rf_image_name(store, &store->images[image]),
                       store->layers[layer].name, store->layers[layer].image_count,
                       store->image_count);
    return RF_OK;
}

uint64_t rf_map_stored_bytes(const rf_map *map) {
    const rf_disk_slab *last = &map->slabs[rf_map_slab_count(&map->shape) - 1];
    return last->offset + last->level_end[RF_LEVELS - 1] - map->slabs->offset;
}

rf_status rf_store_get_layer(const rf_store *store, uint32_t index, uint32_t number,
                             rf_layer *layer) {
    RF_TRY(rf_store_require_image(store, index, false));
    RF_REQUIRE(layer);
    if (number >= store->layer_count)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%s: has no layer %u; it has %u, which count from 0",
                       store->path, number, store->layer_count);
    const rf_disk_layer *entry = &store->layers[number];
    const rf_disk_map *record = rf_store_find_map(store, index, number);
    rf_layer ours = {.name = entry->name,
                     .type = entry->type,
                     .channels = entry->channels,
                     .image_count = entry->image_count};
    if (record) {
        const rf_map map = rf_map_of(store, record);
        ours.width = record->width;
        ours.height = record->height;
        ours.source_tag = record->source_tag;
        ours.stored_bytes = rf_map_stored_bytes(&map);
    }
    return RF_WRITE_STRUCT(rf_layer, layer, &ours);
}

/* ---- Opening -------------------------------------------------------------------------------- */

static bool has_sound_layers(const rf_store *store, uint32_t *page_count) {
    /* Every page takes at least a chunk, so a small file cannot make us allocate much. */
    const uint64_t most_pages = RF_MIN(UINT32_MAX, store->header.file_bytes / RF_CHECKSUM_BYTES);
    for (uint32_t i = 0; i < store->layer_count; i++) {
        const rf_disk_layer *layer = &store->layers[i];
        if (layer->name[RF_MAX_LAYER_NAME_BYTES] || !rf_is_layer_name(layer->name) ||
            rf_find_layer(store->layers, i, layer->name) != i || layer->type >= RF_SAMPLE_TYPES ||
            layer->channels < 1 || layer->channels > RF_MAX_LAYER_CHANNELS ||
            layer->first_page != *page_count ||
            (uint64_t)*page_count + store->page_count > most_pages)
            return false;
        *page_count += rf_layer_is_narrow(layer) ? store->page_count : 0;
    }
    return true;
}

static bool has_sound_maps(const rf_store *store, uint64_t *slab_count) {
    uint32_t image_counts[RF_MAX_LAYERS] = {0};
    for (uint32_t i = 0; i < store->map_count; i++) {
        const rf_disk_map *map = &store->maps[i];
        if (map->image >= store->image_count || (i && map->image < map[-1].image))
            return false;
    }
    for (const rf_disk_map *map = store->maps; map < store->maps + store->map_count; map++) {
        const rf_camera *image = &store->images[map->image].camera;
        if (map->layer >= store->layer_count || map->width < 1 || map->width > image->width ||
            map->height < 1 || map->height > image->height || map->first_slab != *slab_count ||
            rf_store_find_map(store, map->image, map->layer) != map)
            return false;
        const rf_map_shape shape = rf_map_shape_of(&store->layers[map->layer], map, image);
        *slab_count += rf_map_slab_count(&shape);
        image_counts[map->layer]++;
    }
    for (uint32_t i = 0; i < store->layer_count; i++)
        if (store->layers[i].image_count != image_counts[i])
            return false;
    return *slab_count <= RF_MIN(RF_MAX_SLABS, store->header.file_bytes / RF_CHECKSUM_BYTES);
}

static bool has_sound_slabs(const rf_map *map) {
    uint64_t offset = map->slabs->offset;
    for (uint32_t i = 0, count = rf_map_slab_count(&map->shape); i < count; i++) {
        const rf_slab slab = rf_map_slab(map, i);
        const rf_disk_slab *entry = &map->slabs[i];
        if (entry->offset != offset || !rf_slab_has_possible_ends(&slab, entry) ||
            !rf_store_holds(map->store, offset, entry->level_end[RF_LEVELS - 1]))
            return false;
        offset += entry->level_end[RF_LEVELS - 1];
    }
    return true;
}

static bool has_sound_pages(const rf_store *store, const rf_disk_layer *layer) {
    for (uint32_t i = 0; rf_layer_is_narrow(layer) && i < store->page_count; i++) {
        const rf_disk_page *page = &store->layer_pages[layer->first_page + i];
        const rf_disk_page *color_page = &store->pages[i];
        if (page->level != color_page->level || page->first != color_page->first ||
            page->tile_count != color_page->tile_count || page->bytes == 0 ||
            page->bytes > rf_chunk_bound(rf_layer_page_room(layer)) ||
            !rf_store_holds(store, page->offset, page->bytes))
            return false;
    }
    return true;
}

static rf_status makes_no_sense(const rf_store *store, const char *table) {
    return RF_DAMAGED(store, "its table of %s makes no sense", table);
}

rf_status rf_store_read_layers(rf_store *store) {
    if (!rf_store_find_section(store, RF_SECTION_LAYERS))
        return RF_OK;
    uint32_t page_count = 0;
    RF_TRY(rf_store_read_table(store, RF_SECTION_LAYERS, sizeof *store->layers, 1, RF_MAX_LAYERS,
                               (void **)&store->layers, &store->layer_count));
    if (!has_sound_layers(store, &page_count))
        return makes_no_sense(store, "layers");

    uint64_t slab_count = 0;
    RF_TRY(rf_store_read_table(store, RF_SECTION_MAPS, sizeof *store->maps, 1,
                               RF_MIN((uint64_t)store->image_count * store->layer_count,
                                      store->header.file_bytes / RF_CHECKSUM_BYTES),
                               (void **)&store->maps, &store->map_count));
    if (!has_sound_maps(store, &slab_count))
        return makes_no_sense(store, "maps");

    RF_TRY(rf_store_read_table(store, RF_SECTION_SLABS, sizeof *store->slabs, slab_count,
                               slab_count, (void **)&store->slabs, NULL));
    for (uint32_t i = 0; i < store->map_count; i++) {
        const rf_map map = rf_map_of(store, &store->maps[i]);
        if (!has_sound_slabs(&map))
            return makes_no_sense(store, "slabs");
    }

    if (page_count)
        RF_TRY(rf_store_read_table(store, RF_SECTION_LAYER_PAGES, sizeof *store->layer_pages,
                                   page_count, page_count, (void **)&store->layer_pages, NULL));
    for (uint32_t i = 0; i < store->layer_count; i++)
        if (!has_sound_pages(store, &store->layers[i]))
            return makes_no_sense(store, "layer pages");
    return RF_OK;
}
