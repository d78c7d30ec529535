#include "devices/cpu_map.h"

#include "base/vectorised.h"

/* `bytes` is a constant at each call, and so is `pitch` where samples are neighbours. */
RF_INLINED void join_row(const uint8_t *restrict from, size_t plane_bytes, uint32_t bytes,
                         size_t count, uint8_t *restrict to, size_t pitch) {
    for (size_t x = 0; x < count; x++) {
        uint32_t word = 0;
        for (uint32_t byte = 0; byte < bytes; byte++)
            word |= (uint32_t)from[byte * plane_bytes + x] << 8 * byte;
        memcpy(to + x * pitch, &word, bytes);
    }
}

/* Planes that are neighbours in the array go together, up to four at a time. */
RF_VECTORISED static void copy_row(const rf_map_pixels_args *args, const uint8_t *from,
                                   size_t plane_bytes, const rf_slab_shape *slab, size_t count,
                                   uint8_t *pixel) {
    const size_t pitch = args->strides.pixel;
    for (uint32_t plane = 0, bytes; plane < slab->plane_count; plane += bytes) {
        bytes =
            args->channels_first || slab->plane_count - plane < 4 ? args->shape.sample_bytes : 4;
        const uint8_t *first = from + plane * plane_bytes;
        uint8_t *to =
            pixel + rf_plane_start(&args->shape, args->strides, slab->first_plane + plane);
        if (bytes == 1)
            join_row(first, plane_bytes, 1, count, to, pitch);
        else if (bytes == 2 && pitch == 2)
            join_row(first, plane_bytes, 2, count, to, 2);
        else if (bytes == 2)
            join_row(first, plane_bytes, 2, count, to, pitch);
        else
            join_row(first, plane_bytes, 4, count, to, pitch);
    }
}

/* All of a tile's slabs write a row before any goes on, while that row is in the cache. */
static void copy_tile(const rf_map_pixels_args *args, uint32_t first_in_run) {
    const uint32_t tile = (args->run.first + first_in_run) / args->shape.tile_slabs;
    const rf_rect part = args->part;
    rf_slab_shape slab = {.rect = rf_map_tile_rect(&args->shape,
                                                   args->tiles.x + tile % args->tiles.width,
                                                   args->tiles.y + tile / args->tiles.width)};
    const rf_rect rect = slab.rect;
    const size_t plane_bytes = (size_t)rect.width * rect.height;
    const uint32_t left = RF_MAX(rect.x, part.x);
    const uint32_t right = RF_MIN(rect.x + rect.width, part.x + part.width);
    const uint32_t bottom = RF_MIN(rect.y + rect.height, part.y + part.height);
    for (size_t y = RF_MAX(rect.y, part.y); y < bottom && left < right; y++) {
        const size_t row = (y - args->rect.y) * args->rect.width + left - args->rect.x;
        for (uint32_t i = 0; i < args->slab_count; i++) {
            slab.first_plane = (args->first_slab + i) * args->shape.slab_planes;
            slab.plane_count = rf_slab_plane_count(&args->shape, slab.first_plane);
            const uint8_t *planes =
                rf_slab_in_run(&args->run, first_in_run + i, slab.plane_count * plane_bytes);
            copy_row(args, planes + (y - rect.y) * rect.width + left - rect.x, plane_bytes, &slab,
                     right - left, args->samples + row * args->strides.pixel);
        }
    }
}

void rf_cpu_map_pixels(const rf_map_pixels_args *args, uint64_t count) {
    for (uint64_t index = 0; args->resamples && index < count; index++)
        rf_map_pixels_kernel(args, index);
    for (uint32_t first = 0; !args->resamples && first < args->run.count; first += args->slab_count)
        copy_tile(args, first);
}
