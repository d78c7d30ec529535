#include "stream/region.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "geometry/box.h"
#include "geometry/sight.h"
#include "stream/kind.h"
#include "stream/patches/fits.h"

/* So many images share one rf_sight, and thus its cache of probes. */
#define IMAGES_PER_ITERATION 256

typedef struct narrowing {
    rf_selection *selection;
    const rf_box *region;
    const rf_world *world;
} narrowing;

/* A tile's patches reach past it, and a hit on any of their pixels counts. */
static bool may_hit(const rf_selection *selection, rf_sight *sight, uint32_t tile) {
    const rf_camera *camera = &rf_tile_image(selection->store, tile)->camera;
    const rf_tile_shape shape = rf_store_tile_shape(selection->store, tile);
    const uint32_t x = shape.column * RF_TILE_SIDE, y = shape.row * RF_TILE_SIDE;
    const uint32_t side = RF_TILE_SIDE + selection->patch_size - 1;
    const rf_rect pixels = {x, y, RF_MIN(side, camera->width - x),
                            RF_MIN(side, camera->height - y)};
    return rf_usable_pixels(selection, tile) && rf_sight_may_hit(sight, pixels);
}

/* Tiles come in ascending order, so marking a neighbour never overwrites RF_TILE_TAKEN. */
static void take_tile(rf_selection *selection, uint32_t tile) {
    const rf_patch_tiles needed = rf_patch_tiles_of(selection, tile, selection->patch_size > 1);
    for (uint32_t i = 1; i < needed.count; i++)
        selection->tile_use[needed.ids[i]] = RF_TILE_REACHED;
    selection->tile_use[tile] = RF_TILE_TAKEN;
}

/* False if it takes nothing of the image. A view comes whole or not at all. */
static bool narrow_image(rf_selection *selection, rf_sight *sight, const rf_disk_image *image) {
    const uint32_t count = rf_image_tile_count(image);
    bool any = false;
    for (uint32_t tile = image->first_tile; tile < image->first_tile + count; tile++) {
        if (!may_hit(selection, sight, tile))
            continue;
        if (selection->kind->gives == RF_GIVES_VIEWS) {
            memset(&selection->tile_use[image->first_tile], RF_TILE_TAKEN, count);
            return true;
        }
        take_tile(selection, tile);
        any = true;
    }
    return any;
}

static rf_status narrow_images(void *context, size_t iteration) {
    const narrowing *work = context;
    rf_selection *selection = work->selection;
    rf_sight *sight = rf_sight_create(work->region);
    if (!sight)
        return RF_OUT_OF_MEMORY("the region");
    const size_t end =
        RF_MIN((iteration + 1) * IMAGES_PER_ITERATION, selection->store->image_count);
    for (size_t i = iteration * IMAGES_PER_ITERATION; i < end; i++) {
        const rf_disk_image *image = &selection->store->images[i];
        if (selection->number_of_image[i] == RF_NOT_CHOSEN)
            continue;
        rf_sight_set_camera(sight, &image->camera, work->world);
        if (!narrow_image(selection, sight, image))
            selection->number_of_image[i] = RF_NOT_CHOSEN;
    }
    free(sight);
    return RF_OK;
}

rf_status rf_selection_narrow(rf_selection *selection, const rf_box *region, const rf_world *world,
                              uint32_t threads) {
    const rf_store *store = selection->store;
    if (rf_box_check(region) != RF_OK)
        return RF_FAIL(RF_ERROR_ARGUMENT, "region: %s", rf_last_error());
    selection->tile_use = calloc(store->tile_count, sizeof *selection->tile_use);
    if (!selection->tile_use)
        return RF_OUT_OF_MEMORY("the region");
    narrowing work = {selection, region, world};
    RF_TRY(rf_parallel_for(rf_divide_up(store->image_count, IMAGES_PER_ITERATION), threads,
                           narrow_images, &work));
    if (!memchr(selection->tile_use, RF_TILE_TAKEN, store->tile_count))
        return RF_FAIL(RF_ERROR_ARGUMENT,
                       "%s: no usable pixel of the chosen images sees the region from (%g, %g, %g) "
                       "to (%g, %g, %g); give the box in the coordinates of the stream's rays, "
                       "after any world transform",
                       store->path, region->min[0], region->min[1], region->min[2], region->max[0],
                       region->max[1], region->max[2]);

    /* Adding 0 turns -0 into +0, so that both give the same hash. */
    rf_box box;
    for (int axis = 0; axis < 3; axis++) {
        box.min[axis] = region->min[axis] + 0.0F;
        box.max[axis] = region->max[axis] + 0.0F;
    }
    selection->region_hash =
        rf_hash(selection->tile_use, store->tile_count, rf_hash(&box, sizeof box, 0));
    return RF_OK;
}
