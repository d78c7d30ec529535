/* A layer may hold labels or unit vectors, so its samples are picked and never blended. */
#include "raster.h"

#include <stdlib.h>
#include <string.h>

/* The layer's pixel under the centre of a stored one. A centre on a border goes the way that it
 * does for depth: to the earlier pixel with --downscale, and else to the later. */
static size_t picked_pixel(const axis_blocks *axis, uint32_t layer_px, uint32_t stored_px,
                           uint64_t stored_pixel) {
    const uint64_t kept_px = (uint64_t)axis->stored_px * axis->block_px;
    return ((2 * stored_pixel + 1) * kept_px * layer_px - (axis->block_px > 1)) /
           (2 * (uint64_t)stored_px * axis->image_px);
}

bool fit_layer(raster *layer, bool channels_first, const block_grid *grid, uint32_t width,
               uint32_t height) {
    const raster from = *layer;
    if (from.width == width && from.height == height)
        return true;
    const raster to = raster_like(&from, width, height);
    size_t *columns = malloc(width * sizeof *columns);
    const bool allocated = to.samples && columns;
    for (size_t x = 0; allocated && x < width; x++)
        columns[x] = picked_pixel(&grid->x, from.width, width, x);

    const size_t planes = channels_first ? from.channels : 1;
    const size_t bytes = raster_pixel_bytes(&from) / planes;
    char *next = to.samples;
    for (size_t plane = 0; allocated && plane < planes; plane++) {
        for (size_t y = 0; y < height; y++) {
            const size_t row = plane * from.height + picked_pixel(&grid->y, from.height, height, y);
            for (size_t x = 0; x < width; x++, next += bytes)
                memcpy(next, (char *)from.samples + (row * from.width + columns[x]) * bytes, bytes);
        }
    }
    free(columns);
    if (!allocated)
        free(to.samples);
    return allocated && raster_replace(layer, to);
}
