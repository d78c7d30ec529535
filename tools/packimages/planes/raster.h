/* Samples in memory, and the steps that take them from a file's layout to the store's.
 * Steps work in place. Those that return false have run out of memory and changed nothing. */
#ifndef PACKIMAGES_RASTER_H
#define PACKIMAGES_RASTER_H

#include "decoders/image.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct raster {
    uint32_t width, height, channels, bits; /* as in image_header */
    void *samples;
    bool floats; /* of 16 or 32 bits; otherwise the samples are unsigned */
} raster;

static inline raster raster_of(const image_header *header, void *samples) {
    return (raster){header->width, header->height, header->channels,
                    header->bits,  samples,        header->kind != SAMPLES_UNSIGNED};
}

static inline size_t raster_pixels(const raster *plane) {
    return (size_t)plane->width * plane->height;
}

static inline size_t raster_pixel_bytes(const raster *plane) {
    return (size_t)plane->channels * plane->bits / 8;
}

static inline bool raster_has_alpha(const raster *plane) {
    return plane->channels % 2 == 0;
}

/* These three are for unsigned samples. */
static inline uint32_t raster_white(const raster *plane) {
    return plane->bits == 8 ? UINT8_MAX : UINT16_MAX;
}

static inline uint32_t raster_get(const raster *plane, size_t index) {
    return plane->bits == 8 ? ((const uint8_t *)plane->samples)[index]
                            : ((const uint16_t *)plane->samples)[index];
}

static inline void raster_set(const raster *plane, size_t index, uint32_t value) {
    if (plane->bits == 8)
        ((uint8_t *)plane->samples)[index] = (uint8_t)value;
    else
        ((uint16_t *)plane->samples)[index] = (uint16_t)value;
}

/* Zeroed, with the channels and samples of `like`. Without memory its samples are NULL. */
raster raster_like(const raster *like, uint32_t width, uint32_t height);

/* Frees a plane's samples and puts another in its place. Returns true. */
bool raster_replace(raster *plane, raster replacement);

/* Makes floats of 16 bits ones of 32, and leaves other samples as they are. */
bool widen_halves(raster *plane);

/* ---- Orientation ---------------------------------------------------------------------------- */

/* Whether turning by an EXIF orientation swaps width and height. */
bool orientation_transposes(uint32_t orientation);

bool turn_upright(raster *plane, uint32_t orientation);

/* ---- Masks and silhouettes ------------------------------------------------------------------ */

/* Leaves one channel of 8 bits: 255 where the picture is white, or if `inverted` black, else 0. */
void reduce_to_mask(raster *picture, bool lossy, bool inverted);

/* Leaves one channel, of 8 or 16 bits, with any soft edges. */
void reduce_to_silhouette(raster *picture, bool lossy, bool inverted);

/* Rounds a silhouette as add_alpha does for colour of 8 bits. */
void narrow_to_8_bits(raster *silhouette);

/* Makes a silhouette of the same size the alpha. Of two alphas, the lesser counts. */
bool add_alpha(raster *color, const raster *silhouette);

/* The same for colour in floats. Premultiplied colours are scaled down with their alpha. */
bool add_float_alpha(raster *color, bool premultiplied, const raster *silhouette);

/* ---- Resampling ----------------------------------------------------------------------------- */

/* How one axis of an image maps to the store: each stored pixel is a block of the image's. What
 * is left after the last whole block is dropped. */
typedef struct axis_blocks {
    uint32_t image_px, block_px, stored_px;
} axis_blocks;

typedef struct block_grid {
    axis_blocks x, y;
} block_grid;

block_grid make_block_grid(uint32_t width, uint32_t height, uint32_t downscale);

/* Averages each block, with colour weighted by alpha. */
bool downscale_color(raster *color, const block_grid *grid);
bool downscale_float_color(raster *color, bool premultiplied, const block_grid *grid);

/* The planes of these four cover the image, at any resolution. */

/* To the image's own size, by area average. */
bool fit_silhouette(raster *silhouette, const block_grid *grid);

/* A block is ignored if any ignored pixel overlaps it. */
bool fit_mask(raster *mask, const block_grid *grid);

/* A block takes the known depth that is nearest to its centre. Depths that are not positive and
 * finite become 0, as do those that equal `unknown_value`. */
bool fit_depth(raster *depth, const block_grid *grid, float unknown_value);

/* To the given size, which covers the grid's whole blocks. Each pixel takes the one under its
 * centre. With `channels_first`, the samples lie plane by plane. */
bool fit_layer(raster *layer, bool channels_first, const block_grid *grid, uint32_t width,
               uint32_t height);

/* Ignores the blocks with a pixel whose centre is outside a circle around the image's middle.
 * `mask` is one from fit_mask, or has no samples yet. */
bool keep_circle(raster *mask, const block_grid *grid, double radius_px);

#endif
