/* The kernel that copies a layer's samples from decoded slabs into the array of a view. It takes
 * the sample under each pixel's centre, so nothing is ever blended. */
#ifndef RF_KERNELS_MAP_PIXELS_H
#define RF_KERNELS_MAP_PIXELS_H

#include "format/map.h"
#include "kernels/remap.h"

/* Some slabs of a map in a ring of slots, each at the end of its slot. The view needs the slabs of
 * `tiles`, which are listed tile after tile and row by row; these are a run of that list. */
typedef struct rf_slab_run {
    const uint8_t *slots;
    uint32_t slot_bytes, slot_count, first_slot;
    uint32_t first, count;
} rf_slab_run;

RF_SHARED const uint8_t *rf_slab_in_run(const rf_slab_run *run, uint32_t index, size_t bytes) {
    const size_t slot = (run->first_slot + index) % run->slot_count;
    return run->slots + (slot + 1) * run->slot_bytes - bytes;
}

typedef struct rf_map_pixels_args {
    rf_map_shape shape;
    rf_rect tiles;
    rf_slab_run run;
    uint32_t first_slab, slab_count; /* those of each tile that the run may hold */

    bool resamples; /* otherwise a pixel of the view is a sample of the map */
    /* How it is resampled. Its mosaic has only the size of the resized image. */
    rf_remap_pixels_args view;

    rf_rect part, rect; /* of the view: what to visit, and what the array holds */
    uint8_t *samples;
    bool channels_first;
    rf_sample_strides strides;
} rf_map_pixels_args;

/* Maps a pixel of the view to the stored pixel under its centre, as for depth. False if there is
 * none. */
RF_SHARED bool rf_find_stored_pixel(const rf_map_pixels_args *args, uint32_t *x, uint32_t *y) {
    const rf_view_pixels_args *view = &args->view.view;
    if (view->undistort) {
        float u = (float)*x + 0.5f, v = (float)*y + 0.5f;
        if (!rf_stored_point(view, &u, &v))
            return false;
        *x = RF_MIN((uint32_t)u, view->mosaic.width - 1);
        *y = RF_MIN((uint32_t)v, view->mosaic.height - 1);
    } else {
        if (args->view.warp.kind != RF_NO_WARP) {
            const rf_point point = rf_warp_point(&args->view.warp, *x, *y);
            *x = rf_nearest_tap(rf_remap_steps(point.x, args->view.width));
            *y = rf_nearest_tap(rf_remap_steps(point.y, args->view.height));
            if (*x >= args->view.width || *y >= args->view.height)
                return false;
        }
        *x = *x * view->block.width + view->block.width / 2;
        *y = *y * view->block.height + view->block.height / 2;
    }
    *x = rf_into_tiles(rf_sample_under(*x, view->mosaic.width, args->shape.width), args->tiles.x,
                       args->tiles.width, args->shape.width);
    *y = rf_into_tiles(rf_sample_under(*y, view->mosaic.height, args->shape.height), args->tiles.y,
                       args->tiles.height, args->shape.height);
    return true;
}

/* Without `from`, the samples are 0. */
RF_SHARED void rf_join_planes(const rf_map_pixels_args *args, const uint8_t *from,
                              size_t plane_bytes, uint32_t plane_count, uint8_t *to) {
    const uint32_t bytes = args->shape.sample_bytes;
    for (uint32_t plane = 0; plane < plane_count; plane += bytes, to += args->strides.channel) {
        uint32_t sample = 0;
        for (uint32_t byte = 0; from && byte < bytes; byte++)
            sample |= (uint32_t)from[(plane + byte) * plane_bytes] << 8 * byte;
        if (bytes == 4)
            *(uint32_t *)to = sample;
        else if (bytes == 2)
            *(uint16_t *)to = (uint16_t)sample;
        else
            *to = (uint8_t)sample;
    }
}

/* A thread copies what one slab has of one pixel. Neighbours write neighbouring samples. */
RF_SHARED void rf_map_pixels_kernel(const rf_map_pixels_args *args, uint64_t index) {
    const rf_map_shape *shape = &args->shape;
    const uint32_t pixels = args->part.width * args->part.height;
    const uint32_t divisor = args->channels_first ? pixels : args->slab_count;
    const uint32_t slow = (uint32_t)(index / divisor), fast = (uint32_t)(index % divisor);
    const uint32_t pixel = args->channels_first ? fast : slow;
    const uint32_t slab = args->first_slab + (args->channels_first ? slow : fast);
    uint32_t x = args->part.x + pixel % args->part.width;
    uint32_t y = args->part.y + pixel / args->part.width;

    const uint32_t first_plane = slab * shape->slab_planes;
    const uint32_t plane_count = rf_slab_plane_count(shape, first_plane);
    const size_t row = (size_t)(y - args->rect.y) * args->rect.width + x - args->rect.x;
    uint8_t *to = args->samples + row * args->strides.pixel +
                  rf_plane_start(shape, args->strides, first_plane);
    if (args->resamples && !rf_find_stored_pixel(args, &x, &y)) {
        rf_join_planes(args, NULL, 0, plane_count, to);
        return;
    }

    const uint32_t tile_x = rf_sample_under(x, shape->width, shape->grid_width) / RF_TILE_SIDE;
    const uint32_t tile_y = rf_sample_under(y, shape->height, shape->grid_height) / RF_TILE_SIDE;
    const uint32_t tile = (tile_y - args->tiles.y) * args->tiles.width + tile_x - args->tiles.x;
    const uint32_t in_run = tile * shape->tile_slabs + slab - args->run.first;
    if (in_run >= args->run.count)
        return;
    const rf_rect rect = rf_map_tile_rect(shape, tile_x, tile_y);
    const size_t plane_bytes = (size_t)rect.width * rect.height;
    const uint8_t *planes = rf_slab_in_run(&args->run, in_run, plane_count * plane_bytes);
    rf_join_planes(args, planes + ((y - rect.y) * rect.width + x - rect.x), plane_bytes,
                   plane_count, to);
}

#endif
