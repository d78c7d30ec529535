#include "stream/rays/layers.h"

#include "base/error.h"
#include "base/vectorised.h"
#include "store/layer_page.h"
#include "store/layer_tile.h"

size_t rf_layer_scratch_bytes(const rf_layer_choice *layers) {
    return sizeof(rf_layer_scratch) + (size_t)2 * rf_chosen_pixel_bytes(layers) * RF_TILE_PIXELS;
}

size_t rf_patch_layer_scratch_bytes(const rf_layer_choice *layers) {
    (void)layers;
    return sizeof(rf_layer_scratch);
}

static rf_status check_width(const rf_layer_choice *layers) {
    const rf_store *store = layers->store;
    for (uint32_t i = 0; i < layers->count; i++) {
        const rf_disk_layer *layer = &store->layers[layers->numbers[i]];
        if (!rf_layer_is_narrow(layer))
            return RF_FAIL(RF_ERROR_ARGUMENT,
                           "%s: the layer \"%s\" has %u bytes a pixel (%u x %s), and a ray carries "
                           "at most %d; take it with whole views",
                           store->path, layer->name, rf_layer_pixel_bytes(layer), layer->channels,
                           rf_sample_name(layer->type), RF_MAX_RAY_LAYER_BYTES);
        if (layers->starts[i + 1] > RF_MAX_RAY_LAYER_BYTES)
            return RF_FAIL(RF_ERROR_ARGUMENT,
                           "%s: with \"%s\" the layers have %u bytes a pixel, and a ray carries at "
                           "most %d; name fewer",
                           store->path, layer->name, layers->starts[i + 1], RF_MAX_RAY_LAYER_BYTES);
    }
    return RF_OK;
}

uint32_t rf_ray_layer_bytes(const rf_layer_choice *layers, uint32_t tile, uint32_t level) {
    uint32_t bytes = 0;
    for (uint32_t i = 0; i < layers->count; i++) {
        const rf_map map = rf_chosen_map(layers, i, layers->store->tiles[tile].image);
        bytes += rf_map_tile_extent(&map, tile - map.image->first_tile, level).bytes;
    }
    return bytes;
}

static void measure_image(rf_selection *selection, uint32_t image) {
    rf_map maps[RF_MAX_STREAM_LAYERS];
    for (uint32_t i = 0; i < selection->layers.count; i++)
        maps[i] = rf_chosen_map(&selection->layers, i, image);
    const rf_disk_image *record = &selection->store->images[image];
    for (uint32_t tile = 0, count = rf_image_tile_count(record); tile < count; tile++) {
        for (uint32_t level = 0; level < RF_LEVELS; level++) {
            uint32_t bytes = 0;
            for (uint32_t i = 0; i < selection->layers.count; i++)
                bytes += rf_map_tile_extent(&maps[i], tile, level).bytes;
            selection->largest_layer_read = RF_MAX(selection->largest_layer_read, bytes);
            const uint32_t id = record->first_tile + tile;
            if (selection->levels[level].paged || !rf_tile_items(selection, level, id))
                continue;
            selection->layer_read_bytes[level] += bytes;
            selection->mask_read_bytes[level] += selection->store->tiles[id].mask_bytes;
        }
    }
}

static void measure_page(rf_selection *selection, uint32_t level, uint32_t page) {
    uint32_t bytes = 0;
    for (uint32_t i = 0; i < selection->layers.count; i++)
        bytes += rf_layer_page(selection->store, selection->layers.numbers[i], page)->bytes;
    selection->layer_read_bytes[level] += bytes;
    selection->largest_layer_read = RF_MAX(selection->largest_layer_read, bytes);
}

rf_status rf_ray_layers_measure(rf_selection *selection) {
    if (selection->layers.count == 0)
        return RF_OK;
    RF_TRY(check_width(&selection->layers));
    for (uint32_t i = 0; i < selection->image_count; i++)
        measure_image(selection, selection->images[i]);
    for (uint32_t level = 0; level < RF_COARSE_LEVELS; level++) {
        const rf_level_units *units = &selection->levels[level];
        for (uint32_t i = 0; units->paged && i < units->count; i++)
            measure_page(selection, level, units->ids[i]);
    }
    return RF_OK;
}

/* ---- Tiles ---------------------------------------------------------------------------------- */

/* A tile's level, whose planes are to be joined into whole pixels. */
typedef struct joining {
    const uint8_t *planes;
    size_t pixel_count;
    uint8_t *pixels;
    const uint16_t *usable;
} joining;

/* Joining all pixels vectorises, and a pick then costs one load instead of one for each plane.
 * `bytes` is a constant for the usual sizes. */
RF_INLINED void join_and_pick(joining level, size_t bytes, rf_pick pick, uint8_t *restrict to) {
    const uint8_t *restrict planes = level.planes;
    uint8_t *restrict pixels = level.pixels;
    for (size_t pixel = 0; pixel < level.pixel_count; pixel++)
        for (size_t plane = 0; plane < bytes; plane++)
            pixels[pixel * bytes + plane] = planes[plane * level.pixel_count + pixel];
    for (uint32_t i = 0, number = pick.first; i < pick.count; i++) {
        const size_t pixel = level.usable ? level.usable[number] : number;
        memcpy(to + i * bytes, pixels + pixel * bytes, bytes);
        number += pick.step;
        number -= number >= pick.total ? pick.total : 0;
    }
}

RF_VECTORISED static void copy_picked(joining level, size_t bytes, rf_pick pick, uint8_t *to) {
    if (bytes == 1)
        join_and_pick(level, 1, pick, to);
    else if (bytes == 2)
        join_and_pick(level, 2, pick, to);
    else if (bytes == 3)
        join_and_pick(level, 3, pick, to);
    else if (bytes == 4)
        join_and_pick(level, 4, pick, to);
    else
        join_and_pick(level, bytes, pick, to);
}

rf_status rf_ray_layers_decode_tile(const rf_layer_choice *layers, const rf_decoding *work,
                                    const uint16_t *usable, rf_pick pick, uint8_t *to) {
    const uint32_t tile = work->visit->unit, level = work->visit->level;
    const rf_tile_shape shape = rf_store_tile_shape(layers->store, tile);
    const size_t pixels = rf_pixels_in_level(&shape, level), bytes = rf_chosen_pixel_bytes(layers);
    uint8_t *planes = ((rf_layer_scratch *)work->layer_scratch)->samples;
    for (uint32_t i = 0; i < layers->count; i++) {
        const rf_map map = rf_chosen_map(layers, i, layers->store->tiles[tile].image);
        RF_TRY(rf_map_decode_level(work->coder, &map, tile - map.image->first_tile, level,
                                   work->layers.bytes[i], planes + layers->starts[i] * pixels,
                                   pixels));
    }
    copy_picked((joining){planes, pixels, planes + bytes * pixels, usable}, bytes, pick, to);
    return RF_OK;
}

rf_status rf_ray_layers_write_tile(const rf_selection *selection, const rf_decoding *work,
                                   const uint16_t *usable, rf_pick pick) {
    const rf_layer_choice *layers = &selection->layers;
    if (work->layers.kept)
        memcpy(work->staged_layers, work->layers.kept,
               (size_t)pick.count * rf_chosen_pixel_bytes(layers));
    else if (layers->count)
        return rf_ray_layers_decode_tile(layers, work, usable, pick, work->staged_layers);
    return RF_OK;
}

/* `pixels.to` is where the first layer goes. */
static rf_status gather(const rf_layer_choice *layers, const rf_decoding *work, uint32_t source,
                        rf_gathering pixels) {
    const uint32_t tile = work->sources[source].id;
    pixels.pixel_pitch = rf_chosen_pixel_bytes(layers);
    pixels.plane_pitch = 1;
    for (uint32_t i = 0; i < layers->count; i++) {
        const rf_map map = rf_chosen_map(layers, i, layers->store->tiles[tile].image);
        RF_TRY(rf_map_gather(work->coder, &map, tile - map.image->first_tile,
                             work->layers.bytes[source * layers->count + i], &pixels));
        pixels.to += map.shape.pixel_bytes;
    }
    return RF_OK;
}

rf_status rf_ray_layers_follow_records(const rf_ray_feed *rays, const rf_decoding *work) {
    const rf_selection *selection = rays->feed.selection;
    const uint32_t count = work->visit->count * rays->order->group;
    rf_layer_scratch *scratch = work->layer_scratch;
    for (uint32_t source = 0; selection->layers.count && source < work->source_count; source++) {
        const uint64_t address = rf_address_of(&rays->layout, selection, work->sources[source].id);
        rf_gathering pixels = {
            .positions = scratch->positions, .rows = scratch->rows, .to = work->staged_layers};
        for (size_t row = 0; row < count; row++) {
            const uint32_t *record = (const uint32_t *)work->staged + row * rays->layout.words;
            if (rf_tile_address_of_record(&rays->layout, record) != address)
                continue;
            scratch->positions[pixels.count] = (uint16_t)record[0];
            scratch->rows[pixels.count++] = (uint16_t)row;
        }
        if (pixels.count)
            RF_TRY(gather(&selection->layers, work, source, pixels));
    }
    return RF_OK;
}

/* ---- Pages ---------------------------------------------------------------------------------- */

rf_status rf_ray_layers_open_page(const rf_selection *selection, const rf_decoding *work,
                                  rf_layer_page_reader *reader) {
    const rf_layer_choice *layers = &selection->layers;
    *reader = (rf_layer_page_reader){
        .layers = layers, .level = work->visit->level, .to = work->staged_layers};
    for (uint32_t i = 0; i < layers->count; i++) {
        uint8_t *planes = ((rf_layer_scratch *)work->layer_scratch)->samples +
                          (size_t)layers->starts[i] * RF_TILE_PIXELS;
        const uint32_t layer = layers->numbers[i];
        RF_TRY(rf_layer_page_decode(work->coder, layers->store, layer,
                                    rf_layer_page(layers->store, layer, work->visit->unit),
                                    work->layers.bytes[i], planes, &reader->plane_bytes[i]));
        reader->planes[i] = planes;
    }
    return RF_OK;
}

void rf_ray_layers_next_in_page(rf_layer_page_reader *reader, uint32_t tile, rf_pixel_list pixels) {
    const rf_layer_choice *layers = reader->layers;
    const size_t pitch = rf_chosen_pixel_bytes(layers);
    for (uint32_t i = 0; i < layers->count; i++) {
        for (uint32_t byte = layers->starts[i]; byte < layers->starts[i + 1]; byte++) {
            const uint8_t *restrict plane =
                reader->planes[i] + (byte - layers->starts[i]) * reader->plane_bytes[i];
            uint8_t *restrict to = reader->to + byte;
            for (size_t row = 0; row < pixels.count; row++)
                to[row * pitch] = plane[pixels.listed ? pixels.listed[row] : pixels.first + row];
        }
        reader->planes[i] +=
            rf_layer_page_pixels(layers->store, layers->numbers[i], reader->level, tile);
    }
    reader->to += pixels.count * pitch;
}
