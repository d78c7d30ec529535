/* All training pixels in device memory, and independent draws from them: the baseline order. */
#ifndef TRAIN_PIXEL_POOL_H
#define TRAIN_PIXEL_POOL_H

#include "portable.h"

#include <rayfeed.h>

typedef struct pool_image {
    uint64_t first_pixel;
    uint32_t width;
} pool_image;

/* A pixel is RGB or RGBA, low bytes first, then a byte of mask if the pool has one. */
typedef struct pixel_pool {
    uint8_t *pixels;
    pool_image *images;
    uint64_t pixel_count;
    uint32_t image_count;
    uint32_t channels, sample_bytes;
    bool has_mask;
    uint64_t key;
} pixel_pool;

SHARED uint32_t pool_pixel_bytes(const pixel_pool *pool) {
    return pool->channels * pool->sample_bytes + pool->has_mask;
}

SHARED float pool_sample(const pixel_pool *pool, const uint8_t *pixel, size_t channel) {
    if (pool->sample_bytes == 1)
        return (float)pixel[channel] / 255;
    return (float)(pixel[2 * channel] | pixel[2 * channel + 1] << 8) / 65535;
}

SHARED uint32_t pool_image_of(const pixel_pool *pool, uint64_t index) {
    uint32_t low = 0, high = pool->image_count;
    while (high - low > 1) {
        uint32_t middle = (low + high) / 2;
        if (pool->images[middle].first_pixel <= index)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* Writes image, pixel, colour and alpha of draw `number` to a row. The pool has a usable pixel. */
SHARED void pool_draw(const pixel_pool *pool, uint64_t number, const rf_batch *batch, size_t row) {
    uint32_t pixel_bytes = pool_pixel_bytes(pool);
    uint64_t key = splitmix64(pool->key, number), attempt = 0, index;
    const uint8_t *pixel;
    do {
        index = splitmix64(key, attempt++) % pool->pixel_count;
        pixel = &pool->pixels[index * pixel_bytes];
    } while (pool->has_mask && !pixel[pixel_bytes - 1]);

    uint32_t image = pool_image_of(pool, index);
    uint32_t within = (uint32_t)(index - pool->images[image].first_pixel);
    batch->image[row] = image;
    batch->pixel[2 * row] = within % pool->images[image].width;
    batch->pixel[2 * row + 1] = within / pool->images[image].width;
    for (size_t c = 0; c < 3; c++)
        batch->color[3 * row + c] = pool_sample(pool, pixel, c);
    batch->alpha[row] = pool->channels == 4 ? pool_sample(pool, pixel, 3) : 1;
}

#endif
