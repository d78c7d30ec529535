#include "views/layers.h"

#include <stdlib.h>

#include "base/error.h"
#include "store/layer_tile.h"
#include "views/pieces.h"
#include "views/render.h"

#define SLOTS_ON_HOST 64

static bool is_cropped(const rf_framing *framing) {
    return framing->rect.width != framing->whole.width ||
           framing->rect.height != framing->whole.height;
}

static rf_rect rect_of(const rf_map *map, const rf_framing *framing) {
    return rf_map_has_image_size(map) ? framing->rect
                                      : (rf_rect){0, 0, map->shape.width, map->shape.height};
}

rf_view_layer rf_view_layer_of(const rf_layer_choice *layers, uint32_t index, uint32_t image,
                               const rf_framing *framing) {
    rf_view_layer layer = {.map = rf_chosen_map(layers, index, image)};
    const rf_map_shape *shape = &layer.map.shape;
    layer.rect = rect_of(&layer.map, framing);
    layer.tiles = rf_map_has_image_size(&layer.map) && is_cropped(framing)
                      ? rf_framing_tiles(framing, framing->rect)
                      : (rf_rect){0, 0, rf_map_tiles_across(shape), rf_map_tiles_down(shape)};
    layer.slab_count = layer.tiles.width * layer.tiles.height * shape->tile_slabs;
    return layer;
}

uint32_t rf_view_layer_slab(const rf_view_layer *layer, uint32_t index) {
    const rf_map_shape *shape = &layer->map.shape;
    const uint32_t tile = index / shape->tile_slabs;
    const uint32_t column = layer->tiles.x + tile % layer->tiles.width;
    const uint32_t row = layer->tiles.y + tile / layer->tiles.width;
    return (row * rf_map_tiles_across(shape) + column) * shape->tile_slabs +
           index % shape->tile_slabs;
}

rf_status rf_view_layers_check(const rf_layer_choice *layers, uint32_t image, bool crops,
                               bool undistorts) {
    for (uint32_t i = 0; (crops || undistorts) && i < layers->count; i++) {
        const rf_map map = rf_chosen_map(layers, i, image);
        if (!rf_map_has_image_size(&map))
            return RF_FAIL(
                RF_ERROR_ARGUMENT,
                "%s: image %s: the layer \"%s\" is %ux%u, and smaller than the image, so "
                "it cannot be %s with it; take it with views that are not, or store it "
                "at %ux%u",
                map.store->path, rf_image_name(map.store, map.image), rf_map_name(&map),
                map.shape.width, map.shape.height, undistorts ? "undistorted" : "cropped",
                map.image->camera.width, map.image->camera.height);
    }
    return RF_OK;
}

rf_status rf_view_layers_check_batch(const rf_layer_choice *layers, uint32_t image,
                                     const rf_framing *framing, const rf_batch *batch) {
    RF_TRY(rf_view_layers_check(layers, image, is_cropped(framing), framing->undistort));
    uint64_t pixels[RF_MAX_STREAM_LAYERS] = {0};
    for (uint32_t i = 0; i < layers->count; i++) {
        const rf_map map = rf_chosen_map(layers, i, image);
        const rf_rect rect = rect_of(&map, framing);
        pixels[i] = (uint64_t)rect.width * rect.height;
    }
    return rf_layer_choice_check_batch(layers, batch, pixels);
}

/* A run is whole tiles, or lies within one. */
uint32_t rf_view_layer_run_length(const rf_view_layer *layer, uint32_t first, uint32_t most) {
    const uint32_t tile_slabs = layer->map.shape.tile_slabs;
    return most < tile_slabs ? RF_MIN(most, tile_slabs - first % tile_slabs)
                             : RF_MIN(most / tile_slabs * tile_slabs, layer->slab_count - first);
}

/* The samples in the layer's rectangle that the run's tiles may hold. */
static rf_rect reach_of(const rf_view_layer *layer, const rf_slab_run *run) {
    const rf_map_shape *shape = &layer->map.shape;
    const rf_rect all = layer->rect;
    const rf_rect first = rf_slab_shape_of(shape, rf_view_layer_slab(layer, run->first)).rect;
    const rf_rect last =
        rf_slab_shape_of(shape, rf_view_layer_slab(layer, run->first + run->count - 1)).rect;
    const uint32_t row_slabs = layer->tiles.width * shape->tile_slabs;
    const bool is_one_row = run->first / row_slabs == (run->first + run->count - 1) / row_slabs;
    const uint32_t left = RF_MAX(is_one_row ? first.x : 0, all.x), top = RF_MAX(first.y, all.y);
    const uint32_t right =
        RF_MIN(is_one_row ? last.x + last.width : shape->width, all.x + all.width);
    const uint32_t bottom = RF_MIN(last.y + last.height, all.y + all.height);
    return (rf_rect){left, top, right - left, bottom - top};
}

rf_status rf_view_layer_render(const rf_view_layer *layer, const rf_framing *framing,
                               const rf_slab_run *run, void *samples, const rf_target *target,
                               void *queue) {
    const rf_map_shape *shape = &layer->map.shape;
    const rf_mosaic resized = {.width = framing->resized.width, .height = framing->resized.height};
    const bool resamples =
        rf_map_has_image_size(&layer->map) &&
        (rf_framing_resizes(framing) || rf_framing_downscales(framing) || framing->undistort);
    const rf_map_pixels_args args = {
        .shape = *shape,
        .tiles = layer->tiles,
        .run = *run,
        .first_slab = run->first % shape->tile_slabs,
        .slab_count = RF_MIN(run->count, shape->tile_slabs),
        .resamples = resamples,
        .view = rf_remap_args_of(framing, &resized),
        .part = resamples ? layer->rect : reach_of(layer, run),
        .rect = layer->rect,
        .samples = samples,
        .channels_first = framing->style.layout == RF_CHANNELS_FIRST,
        .strides = rf_strides_of(shape, framing->style.layout,
                                 (size_t)layer->rect.width * layer->rect.height)};
    return target->backend->run(rf_map_pixels_id, &args,
                                (uint64_t)args.part.width * args.part.height * args.slab_count,
                                queue);
}

/* ---- Outside any stream --------------------------------------------------------------------- */

typedef struct reading {
    const rf_framing *framing;
    rf_coder *coder;
    rf_buffer bytes, slots, staged;
} reading;

static rf_status render_on_host(reading *work, const rf_view_layer *layer, void *samples) {
    rf_slab_run run = {.slot_bytes = RF_SLAB_BYTES,
                       .slot_count = RF_MIN(layer->slab_count, SLOTS_ON_HOST)};
    RF_TRY(rf_buffer_reserve(&work->slots, (size_t)run.slot_count * run.slot_bytes));
    run.slots = work->slots.data;
    for (; run.first < layer->slab_count; run.first += run.count) {
        run.count = rf_view_layer_run_length(layer, run.first, run.slot_count);
        for (uint32_t i = 0; i < run.count; i++) {
            const uint32_t number = rf_view_layer_slab(layer, run.first + i);
            const rf_slab_shape slab = rf_slab_shape_of(&layer->map.shape, number);
            uint8_t *slot_end = work->slots.data + (i + 1) * (size_t)run.slot_bytes;
            RF_TRY(rf_map_read_slab(work->coder, &layer->map, number, &work->bytes,
                                    slot_end - rf_slab_bytes(&slab)));
        }
        RF_TRY(rf_view_layer_render(layer, work->framing, &run, samples, &rf_cpu_target, NULL));
    }
    return RF_OK;
}

static rf_status read_layer(reading *work, const rf_view_layer *layer, void *samples,
                            const rf_target *target, void *queue) {
    if (!work->coder)
        RF_TRY(rf_coder_create(RF_SLAB_CODER_PLANES, &work->coder));
    if (target->id == RF_DEVICE_CPU)
        return render_on_host(work, layer, samples);
    const size_t bytes =
        (size_t)layer->rect.width * layer->rect.height * layer->map.shape.pixel_bytes;
    RF_TRY(rf_buffer_reserve(&work->staged, bytes));
    RF_TRY(render_on_host(work, layer, work->staged.data));
    return rf_device_copy(target->id, samples, work->staged.data, bytes, queue);
}

rf_status rf_view_layers_read(const rf_layer_choice *layers, uint32_t image,
                              const rf_framing *framing, const rf_batch *batch,
                              const rf_target *target, void *queue) {
    reading work = {.framing = framing};
    rf_status status = RF_OK;
    for (uint32_t i = 0; status == RF_OK && i < layers->count; i++) {
        if (!rf_batch_layer(batch, i))
            continue;
        const rf_view_layer layer = rf_view_layer_of(layers, i, image, framing);
        status = read_layer(&work, &layer, rf_batch_layer(batch, i), target, queue);
    }
    rf_coder_free(work.coder);
    rf_buffer_free(&work.bytes);
    rf_buffer_free(&work.slots);
    rf_buffer_free(&work.staged);
    return status;
}
