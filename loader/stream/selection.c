#include "stream/selection.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/hash.h"
#include "store/task.h"
#include "stream/kind.h"
#include "stream/region.h"

static const uint16_t *items_by_level(const rf_selection *selection, uint32_t tile) {
    return selection->tile_patches ? selection->tile_patches[tile]
                                   : selection->store->tiles[tile].count[selection->coverage];
}

uint32_t rf_usable_pixels(const rf_selection *selection, uint32_t tile) {
    uint32_t pixels = 0;
    for (uint32_t level = 0; level < RF_LEVELS; level++)
        pixels += selection->store->tiles[tile].count[selection->coverage][level];
    return pixels;
}

static rf_tile_use use_of(const rf_selection *selection, uint32_t tile) {
    if (selection->tile_use)
        return selection->tile_use[tile];
    const uint32_t number = selection->number_of_image[selection->store->tiles[tile].image];
    return number == RF_NOT_CHOSEN ? RF_TILE_LEFT_OUT : RF_TILE_TAKEN;
}

uint32_t rf_tile_items(const rf_selection *selection, uint32_t level, uint32_t tile) {
    return use_of(selection, tile) == RF_TILE_TAKEN ? items_by_level(selection, tile)[level] : 0;
}

uint32_t rf_unit_items(const rf_selection *selection, uint32_t level, uint32_t unit) {
    return selection->levels[level].paged ? selection->page_items[unit]
                                          : rf_tile_items(selection, level, unit);
}

/* Sets number_of_image to 0 for the chosen images. list_tiles numbers them later. */
static rf_status mark_images(rf_selection *selection, const rf_stream_options *options) {
    static const char *const split_names[] = {"train", "val", "test", "all"};
    const rf_store *store = selection->store;
    if ((uint32_t)options->split > RF_SPLIT_ALL)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%d is no split; give an rf_split", (int)options->split);
    if (!options->images != !options->image_count)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: the list of images is empty; set both images and "
                       "image_count, or neither",
                       store->path);

    bool any = options->images != NULL;
    for (uint32_t i = 0; i < store->image_count; i++) {
        const bool in_split =
            options->split == RF_SPLIT_ALL || store->images[i].split == options->split;
        selection->number_of_image[i] = !options->images && in_split ? 0 : RF_NOT_CHOSEN;
        any |= in_split;
    }
    if (!any)
        return RF_FAIL(RF_ERROR_ARGUMENT, "%s: the %s split has no images; choose another split",
                       store->path, split_names[options->split]);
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

static void add_tile(rf_selection *selection, uint32_t tile) {
    const rf_tile_use use = use_of(selection, tile);
    if (use == RF_TILE_LEFT_OUT)
        return;
    if (use == RF_TILE_TAKEN)
        selection->tiles[selection->tile_count++] = tile;
    selection->has_masks |= selection->store->tiles[tile].mask_bytes != 0;
    const rf_tile_parts parts = rf_tile_parts_of(selection->store, tile, RF_LEVELS - 1);
    selection->tile_bytes.host_bytes += parts.host_bytes;
    selection->tile_bytes.device_bytes += rf_padded_part_bytes(parts);
    selection->largest_device_part =
        RF_MAX(selection->largest_device_part, rf_padded_part_bytes(parts));
}

/* Numbers the chosen images, and lists their tiles. */
static rf_status list_tiles(rf_selection *selection) {
    const rf_store *store = selection->store;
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
        selection->most_image_tiles =
            RF_MAX(selection->most_image_tiles, rf_image_tile_count(image));
        selection->most_rows = RF_MAX(selection->most_rows, rf_tiles_across(image->camera.height));
        for (uint32_t tile = 0, tiles = rf_image_tile_count(image); tile < tiles; tile++)
            add_tile(selection, image->first_tile + tile);
    }
    return RF_OK;
}

static rf_status choose_layers(rf_selection *selection, const rf_stream_options *options) {
    RF_TRY(rf_layer_choice_init(&selection->layers, selection->store, options->layers,
                                options->layer_count));
    for (uint32_t i = 0; i < selection->image_count; i++)
        RF_TRY(rf_layer_choice_require(&selection->layers, selection->images[i]));
    return RF_OK;
}

/* A batch has times in single precision, in which a clock's seconds since 1970 come in steps of
 * 128. Rounding must stay below half of the mean step from one image to the next. */
static rf_status check_times(const rf_selection *selection) {
    const rf_store *store = selection->store;
    double first = INFINITY, last = -INFINITY, rounding = 0;
    for (uint32_t i = 0; i < selection->image_count; i++) {
        RF_TRY(rf_store_require_time(store, selection->images[i]));
        const double time = store->images[selection->images[i]].time;
        first = fmin(first, time);
        last = fmax(last, time);
        rounding = fmax(rounding, fabs(time) > FLT_MAX ? INFINITY : fabs(time - (float)time));
    }
    if (isinf(rounding) || (last > first && rounding > (last - first) / selection->image_count / 2))
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: the images' times run from %.17g to %.17g, which a batch's 32-bit "
                       "floats cannot tell apart; pack times that count from the first image, or "
                       "look them up by the field `image`",
                       store->path, first, last);
    return RF_OK;
}

rf_status rf_selection_init(rf_selection *selection, const rf_store *store,
                            const rf_stream_kind *kind, const rf_stream_options *options,
                            const rf_world *world) {
    *selection = (rf_selection){
        .store = store,
        .kind = kind,
        .coverage = options->disregard_mask ? RF_COVER_WITH_RAY : RF_COVER_USABLE,
        .images = malloc(store->image_count * sizeof(uint32_t)),
        .number_of_image = malloc(store->image_count * sizeof(uint32_t)),
        .tiles = malloc(store->tile_count * sizeof(uint32_t)),
        .patch_size = RF_MAX(options->patch_size, 1),
    };
    if (!selection->images || !selection->number_of_image || !selection->tiles)
        return RF_OUT_OF_MEMORY("the stream's index");
    RF_TRY(mark_images(selection, options));
    if (options->region)
        RF_TRY(rf_selection_narrow(selection, options->region, world, options->threads));
    RF_TRY(list_tiles(selection));
    RF_TRY(choose_layers(selection, options));
    return options->with_time ? check_times(selection) : RF_OK;
}

void rf_selection_free(rf_selection *selection) {
    for (uint32_t level = 0; level < RF_COARSE_LEVELS; level++)
        if (selection->levels[level].paged)
            free(selection->levels[level].ids);
    free(selection->images);
    free(selection->tile_patches);
    free(selection->lineup.units.ids);
    free(selection->lineup.places_before);
    free(selection->number_of_image);
    free(selection->tiles);
    free(selection->tile_use);
    free(selection->page_items);
}

static void add_unit(rf_selection *selection, uint32_t level, uint32_t tile, uint32_t pixels,
                     uint32_t items) {
    rf_level_units *units = &selection->levels[level];
    rf_source sources[RF_VISIT_SOURCES];
    const rf_visit visit = {.level = level, .unit = tile};
    for (uint32_t i = selection->kind->list_sources(selection, &visit, sources); i-- > 0;) {
        units->bytes.host_bytes += sources[i].parts.host_bytes;
        units->bytes.device_bytes += sources[i].parts.device_bytes;
    }
    units->device_pixels += sources[0].parts.device_bytes ? pixels : 0;
    units->filled_count++;
    units->largest_tile = RF_MAX(units->largest_tile, items);
    units->items += items;
    selection->epoch_length += items;
}

void rf_selection_count_items(rf_selection *selection) {
    for (uint32_t level = 0; level < RF_LEVELS; level++)
        selection->levels[level] =
            (rf_level_units){.count = selection->tile_count, .ids = selection->tiles};
    for (uint32_t i = 0; i < selection->tile_count; i++) {
        const uint32_t tile = selection->tiles[i];
        const rf_tile_shape shape = rf_store_tile_shape(selection->store, tile);
        const uint16_t *items = items_by_level(selection, tile);
        for (uint32_t level = 0; level < RF_LEVELS; level++)
            if (items[level])
                add_unit(selection, level, tile, shape.width * shape.height, items[level]);
    }
}

rf_status rf_selection_count_pixels(rf_selection *selection) {
    rf_selection_count_items(selection);
    if (selection->epoch_length == 0)
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: the chosen images have no usable pixel; check that the masks are not "
                       "inverted",
                       selection->store->path);
    return RF_OK;
}

void rf_selection_set_hash(rf_selection *selection, uint64_t variant) {
    selection->hash =
        rf_hash(selection->number_of_image, selection->store->image_count * sizeof(uint32_t),
                (variant << 8 | selection->coverage) + selection->region_hash);
}

uint64_t rf_selection_bytes(const rf_selection *selection) {
    const rf_store *store = selection->store;
    const uint64_t for_patches =
        store->tile_count * sizeof *selection->tile_patches +
        selection->tile_count * (sizeof(uint32_t) + RF_PLACE_KINDS * sizeof(uint64_t));
    return sizeof(uint32_t) * (2 * (uint64_t)store->image_count + store->tile_count +
                               (uint64_t)store->page_count * (1 + RF_COARSE_LEVELS)) +
           (selection->tile_patches ? for_patches : 0) +
           (selection->tile_use ? store->tile_count : 0);
}
