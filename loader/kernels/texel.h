/* From what a pixel holds to its row of a batch, for both back ends. */
#ifndef RF_KERNELS_TEXEL_H
#define RF_KERNELS_TEXEL_H

#include "base/shuffle.h"
#include "geometry/ray.h"

/* In the units of a batch. */
typedef struct rf_texel {
    rf_vec3 color;
    float alpha, depth;
    bool usable;
} rf_texel;

/* A checked background, with the key of a random one. */
typedef struct rf_backdrop {
    rf_background background;
    uint64_t key;
} rf_backdrop;

/* An 8-bit sample repeats its byte: v * 257 / 65535 is exactly v / 255. For every sample, the two
 * multiplications give the same float as dividing by 65535, and are much faster. */
RF_SHARED float rf_sample_value(uint32_t high, uint32_t low) {
    const float sample = (float)((high & 255) << 8 | (low & 255));
    return sample * (1.0f / 65536) + sample * (float)(1.0 / 65535 - 1.0 / 65536);
}

/* A depth sample in world units. Anything but a positive, finite number means unknown. */
RF_SHARED float rf_scaled_depth(float sample, float scale) {
    const float depth = sample * scale;
    return depth > 0 && depth < INFINITY ? depth : 0;
}

RF_SHARED rf_vec3 rf_backdrop_color(const rf_backdrop *backdrop, uint64_t number) {
    const float *fixed = backdrop->background.color;
    if (backdrop->background.kind != RF_BACKGROUND_RANDOM)
        return rf_vec3_of(fixed[0], fixed[1], fixed[2]);
    const uint64_t random = rf_mix(backdrop->key, number);
    const uint32_t low = (uint32_t)random, high = (uint32_t)(random >> 32);
    return rf_vec3_of(rf_sample_value(low >> 8, low), rf_sample_value(low >> 24, low >> 16),
                      rf_sample_value(high >> 8, high));
}

/* Composites the texel on the backdrop, and writes the backdrop's colour to `behind`. `number`
 * seeds a random backdrop. */
RF_SHARED rf_vec3 rf_composite(const rf_texel *texel, bool is_premultiplied,
                               const rf_backdrop *backdrop, uint64_t number, rf_vec3 *behind) {
    *behind = rf_vec3_of(0, 0, 0);
    if (backdrop->background.kind == RF_BACKGROUND_NONE)
        return texel->color;
    *behind = rf_backdrop_color(backdrop, number);
    return rf_sum(rf_scaled(texel->color, is_premultiplied ? 1 : texel->alpha),
                  rf_scaled(*behind, 1 - texel->alpha));
}

RF_SHARED void rf_write_texel(const rf_batch *batch, size_t row, const rf_texel *texel,
                              bool is_premultiplied, const rf_backdrop *backdrop, uint64_t number) {
    rf_vec3 behind;
    const rf_vec3 color = rf_composite(texel, is_premultiplied, backdrop, number, &behind);
    if (batch->color)
        rf_store_vec3(batch->color, row, color);
    if (batch->alpha)
        batch->alpha[row] = texel->alpha;
    if (batch->depth)
        batch->depth[row] = texel->depth;
    if (batch->background)
        rf_store_vec3(batch->background, row, behind);
    if (batch->mask)
        batch->mask[row] = texel->usable;
}

#endif
