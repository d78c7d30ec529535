#include "raster.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static axis_blocks make_axis(uint32_t image_px, uint32_t downscale) {
    uint32_t block_px = downscale < image_px ? downscale : image_px;
    return (axis_blocks){image_px, block_px, image_px / block_px};
}

block_grid make_block_grid(uint32_t width, uint32_t height, uint32_t downscale) {
    return (block_grid){make_axis(width, downscale), make_axis(height, downscale)};
}

static bool has_stored_size(const raster *plane, const block_grid *grid) {
    return grid->x.block_px * grid->y.block_px == 1 && plane->width == grid->x.stored_px &&
           plane->height == grid->y.stored_px;
}

static uint32_t rounded_ratio(uint64_t sum, uint64_t weight) {
    return (uint32_t)((sum + weight / 2) / weight);
}

/* ---- Colour --------------------------------------------------------------------------------- */

/* One row of blocks, summed down each column of samples. */
typedef struct column_sums {
    uint32_t *plain;
    uint64_t *times_alpha;
} column_sums;

static void sum_columns(raster color, size_t top, size_t rows, column_sums sums) {
    const size_t length = (size_t)color.width * color.channels;
    memset(sums.plain, 0, length * sizeof *sums.plain);
    memset(sums.times_alpha, 0, length * sizeof *sums.times_alpha);
    for (size_t start = top * length; start < (top + rows) * length; start += length) {
        for (size_t i = 0; i < length; i++)
            sums.plain[i] += raster_get(&color, start + i);
        for (size_t i = 0; raster_has_alpha(&color) && i < length; i += color.channels) {
            const uint64_t alpha = raster_get(&color, start + i + color.channels - 1);
            for (size_t channel = 0; channel + 1 < color.channels; channel++)
                sums.times_alpha[i + channel] += alpha * raster_get(&color, start + i + channel);
        }
    }
}

/* A block that is wholly transparent keeps its plain average, for trainers that drop alpha. */
static void average_blocks(column_sums sums, const block_grid *grid, raster to, size_t y) {
    const size_t step = (size_t)grid->x.block_px * to.channels;
    const uint32_t area = grid->x.block_px * grid->y.block_px;
    for (size_t x = 0; x < to.width; x++) {
        uint64_t alpha = 0;
        for (size_t channel = to.channels; channel-- > 0;) {
            uint64_t sum = 0;
            for (size_t i = x * step + channel; i < (x + 1) * step; i += to.channels)
                sum += alpha ? sums.times_alpha[i] : sums.plain[i];
            raster_set(&to, (y * to.width + x) * to.channels + channel,
                       rounded_ratio(sum, alpha ? alpha : area));
            if (raster_has_alpha(&to) && channel == to.channels - 1)
                alpha = sum;
        }
    }
}

bool downscale_color(raster *color, const block_grid *grid) {
    if (has_stored_size(color, grid))
        return true;
    const size_t length = (size_t)color->width * color->channels;
    const column_sums sums = {malloc(length * sizeof(uint32_t)), malloc(length * sizeof(uint64_t))};
    const raster small = raster_like(color, grid->x.stored_px, grid->y.stored_px);
    const bool allocated = sums.plain && sums.times_alpha && small.samples;
    for (size_t y = 0; allocated && y < small.height; y++) {
        sum_columns(*color, y * grid->y.block_px, grid->y.block_px, sums);
        average_blocks(sums, grid, small, y);
    }
    free(sums.plain);
    free(sums.times_alpha);
    if (!allocated)
        free(small.samples);
    return allocated && raster_replace(color, small);
}

/* ---- Companions ----------------------------------------------------------------------------- */

/* A run of the image's pixels along an axis, mapped onto a companion. `from` and `to` count in
 * 1/image_px of a companion's pixel, so that they are integers. */
typedef struct span {
    uint32_t from, to;
    uint32_t first, end; /* the companion's pixels that it overlaps */
} span;

static span span_of(const axis_blocks *axis, uint32_t companion_px, uint32_t start,
                    uint32_t count) {
    const uint32_t from = start * companion_px, to = (start + count) * companion_px;
    return (span){from, to, from / axis->image_px, (to - 1) / axis->image_px + 1};
}

static uint64_t overlap(span range, const axis_blocks *axis, uint32_t companion_pixel) {
    const uint32_t from = companion_pixel * axis->image_px, to = from + axis->image_px;
    return (to < range.to ? to : range.to) - (from > range.from ? from : range.from);
}

bool fit_silhouette(raster *silhouette, const block_grid *grid) {
    const raster from = *silhouette;
    if (from.width == grid->x.image_px && from.height == grid->y.image_px)
        return true;
    const raster to = raster_like(&from, grid->x.image_px, grid->y.image_px);
    if (!to.samples)
        return false;
    for (uint32_t y = 0; y < to.height; y++) {
        const span rows = span_of(&grid->y, from.height, y, 1);
        for (uint32_t x = 0; x < to.width; x++) {
            const span columns = span_of(&grid->x, from.width, x, 1);
            uint64_t sum = 0;
            for (uint32_t row = rows.first; row < rows.end; row++)
                for (uint32_t column = columns.first; column < columns.end; column++)
                    sum += overlap(rows, &grid->y, row) * overlap(columns, &grid->x, column) *
                           raster_get(&from, (size_t)row * from.width + column);
            raster_set(&to, (size_t)y * to.width + x, rounded_ratio(sum, raster_pixels(&from)));
        }
    }
    return raster_replace(silhouette, to);
}

bool fit_mask(raster *mask, const block_grid *grid) {
    const raster from = *mask;
    if (has_stored_size(&from, grid))
        return true;
    const raster to = raster_like(&from, grid->x.stored_px, grid->y.stored_px);
    if (!to.samples)
        return false;
    for (uint32_t y = 0; y < to.height; y++) {
        const span rows = span_of(&grid->y, from.height, y * grid->y.block_px, grid->y.block_px);
        for (uint32_t x = 0; x < to.width; x++) {
            const span columns =
                span_of(&grid->x, from.width, x * grid->x.block_px, grid->x.block_px);
            uint8_t kept = UINT8_MAX;
            for (size_t row = rows.first; row < rows.end; row++)
                for (size_t column = columns.first; column < columns.end; column++)
                    kept &= ((const uint8_t *)from.samples)[row * from.width + column];
            raster_set(&to, (size_t)y * to.width + x, kept);
        }
    }
    return raster_replace(mask, to);
}

/* The square of the distance from the image's middle to the farthest pixel centre of a block. */
static double squared_reach(const axis_blocks *axis, uint32_t block) {
    const double middle = (block + 0.5) * axis->block_px - axis->image_px / 2.0;
    const double reach = fabs(middle) + (axis->block_px - 1) / 2.0;
    return reach * reach;
}

bool keep_circle(raster *mask, const block_grid *grid, double radius_px) {
    if (!mask->samples) {
        *mask =
            raster_like(&(raster){.channels = 1, .bits = 8}, grid->x.stored_px, grid->y.stored_px);
        if (!mask->samples)
            return false;
        memset(mask->samples, UINT8_MAX, raster_pixels(mask));
    }
    for (uint32_t y = 0; y < mask->height; y++) {
        const double room = radius_px * radius_px - squared_reach(&grid->y, y);
        for (uint32_t x = 0; x < mask->width; x++)
            if (squared_reach(&grid->x, x) > room)
                raster_set(mask, (size_t)y * mask->width + x, 0);
    }
    return true;
}

static size_t nearest_pixel(const axis_blocks *axis, uint32_t companion_px, size_t image_pixel) {
    return (2 * image_pixel + 1) * companion_px / (2 * (size_t)axis->image_px);
}

static bool is_known(const raster *depth, size_t index, float unknown_value) {
    const float value =
        depth->floats ? ((const float *)depth->samples)[index] : (float)raster_get(depth, index);
    return value > 0 && isfinite(value) && value != unknown_value;
}

/* The index of a block's depth sample, or SIZE_MAX if none is known. */
static size_t central_depth(const raster *depth, const block_grid *grid, size_t x, size_t y,
                            float unknown_value) {
    const int width = (int)grid->x.block_px, height = (int)grid->y.block_px;
    size_t best = SIZE_MAX;
    int best_distance = INT32_MAX;
    for (int down = 0; down < height; down++) {
        const size_t row = nearest_pixel(&grid->y, depth->height, y * height + down);
        for (int across = 0; across < width; across++) {
            const int dx = 2 * across + 1 - width, dy = 2 * down + 1 - height;
            if (dx * dx + dy * dy >= best_distance)
                continue;
            const size_t index =
                row * depth->width + nearest_pixel(&grid->x, depth->width, x * width + across);
            if (is_known(depth, index, unknown_value)) {
                best = index;
                best_distance = dx * dx + dy * dy;
            }
        }
    }
    return best;
}

bool fit_depth(raster *depth, const block_grid *grid, float unknown_value) {
    if (!widen_halves(depth))
        return false;
    const raster to = raster_like(depth, grid->x.stored_px, grid->y.stored_px);
    if (!to.samples)
        return false;
    const size_t bytes = raster_pixel_bytes(depth);
    for (size_t y = 0; y < to.height; y++) {
        for (size_t x = 0; x < to.width; x++) {
            const size_t index = central_depth(depth, grid, x, y, unknown_value);
            if (index != SIZE_MAX)
                memcpy((char *)to.samples + (y * to.width + x) * bytes,
                       (const char *)depth->samples + index * bytes, bytes);
        }
    }
    return raster_replace(depth, to);
}
