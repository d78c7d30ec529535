/* The steps for colour, when its samples are floats. A NaN or an infinity stays one, so that the
 * store leaves out every pixel that it has gone into. */
#include "raster.h"

#include "float16.h"

#include <stdlib.h>

static float get(const raster *plane, size_t index) {
    return plane->bits == 16 ? half_to_float(((const uint16_t *)plane->samples)[index])
                             : ((const float *)plane->samples)[index];
}

static void set(const raster *plane, size_t index, float value) {
    if (plane->bits == 16)
        ((uint16_t *)plane->samples)[index] = half_from_float(value);
    else
        ((float *)plane->samples)[index] = value;
}

bool add_float_alpha(raster *color, bool premultiplied, const raster *silhouette) {
    const raster from = *color;
    const uint32_t colors = from.channels < 3 ? 1 : 3;
    const raster layout = {.channels = colors + 1, .bits = from.bits, .floats = true};
    const raster to = raster_like(&layout, from.width, from.height);
    if (!to.samples)
        return false;
    for (size_t i = 0; i < raster_pixels(&to); i++) {
        const float shape = (float)raster_get(silhouette, i) / (float)raster_white(silhouette);
        const float own = raster_has_alpha(&from) ? get(&from, i * from.channels + colors) : shape;
        const float kept = premultiplied && shape < own ? shape / own : 1;
        for (size_t channel = 0; channel < colors; channel++)
            set(&to, i * to.channels + channel, kept * get(&from, i * from.channels + channel));
        set(&to, i * to.channels + colors, shape < own ? shape : own);
    }
    return raster_replace(color, to);
}

static void average_block(const raster *from, bool weighted, const block_grid *grid,
                          const raster *to, size_t x, size_t y) {
    const size_t last = from->channels - 1;
    double plain[4] = {0}, times_alpha[4] = {0};
    for (size_t row = y * grid->y.block_px; row < (y + 1) * grid->y.block_px; row++) {
        for (size_t column = x * grid->x.block_px; column < (x + 1) * grid->x.block_px; column++) {
            const size_t start = (row * from->width + column) * from->channels;
            for (size_t i = 0; i <= last; i++) {
                plain[i] += get(from, start + i);
                times_alpha[i] += (double)get(from, start + i) * get(from, start + last);
            }
        }
    }
    const double area = grid->x.block_px * grid->y.block_px;
    for (size_t i = 0; i <= last; i++)
        set(to, (y * to->width + x) * to->channels + i,
            (float)(weighted && i < last && plain[last] > 0 ? times_alpha[i] / plain[last]
                                                            : plain[i] / area));
}

bool downscale_float_color(raster *color, bool premultiplied, const block_grid *grid) {
    if (grid->x.block_px * grid->y.block_px == 1)
        return true;
    const raster small = raster_like(color, grid->x.stored_px, grid->y.stored_px);
    for (size_t y = 0; small.samples && y < small.height; y++)
        for (size_t x = 0; x < small.width; x++)
            average_block(color, raster_has_alpha(color) && !premultiplied, grid, &small, x, y);
    return small.samples && raster_replace(color, small);
}
