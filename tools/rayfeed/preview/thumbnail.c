#include "thumbnail.h"

#include "alloc.h"
#include "layer_samples.h"
#include "store_access.h"
#include "theme.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

/* Whole tiles of a store, so that none is decoded twice. */
enum { BLOCK_WIDTH = 2048, BLOCK_HEIGHT = 256 };

/* More samples along a side of a thumbnail's pixel would not show. */
enum { ENOUGH_SAMPLES = 4 };

static const double TINT_OPACITY = 0.55;

/* Sums over the samples in one pixel of the thumbnail. */
typedef struct cell {
    float color[3]; /* weighted by alpha */
    float alpha, ignored, samples;
} cell;

typedef struct reduction {
    rf_image image;
    rf_pixels block;
    cell *cells;
    uint32_t width, height; /* in cells; no more than the image has pixels */
    uint32_t step;          /* pixels from one sample to the next */
} reduction;

/* From 0 to 1. Floats are clipped, and a NaN becomes 0. */
static float value_at(const reduction *work, size_t index) {
    const float value = cli_sample_value(cli_color_type(&work->image), work->block.color, index);
    const float white = work->image.bits == 8 ? 255.0F : 65535.0F;
    return work->image.is_float ? fminf(fmaxf(value, 0), 1) : value / white;
}

/* Floats are linear light, and the page is sRGB. */
static float color_at(const reduction *work, size_t index, float alpha) {
    float value = value_at(work, index);
    if (!work->image.is_float)
        return value;
    if (work->image.is_premultiplied && alpha > 0)
        value = fminf(value / alpha, 1);
    return value <= 0.0031308F ? 12.92F * value : 1.055F * powf(value, 1 / 2.4F) - 0.055F;
}

static void add_sample(const reduction *work, size_t pixel, cell *sums) {
    const size_t channels = work->image.channels;
    const float alpha = channels % 2 ? 1 : value_at(work, (pixel + 1) * channels - 1);
    for (size_t i = 0; i < 3; i++)
        sums->color[i] += alpha * color_at(work, pixel * channels + (channels >= 3 ? i : 0), alpha);
    sums->alpha += alpha;
    sums->ignored += (float)!work->block.mask[pixel];
    sums->samples++;
}

static void add_block(const reduction *work, const rf_rect *rect) {
    const rf_camera *camera = &work->image.camera;
    for (uint32_t y = 0; y < rect->height; y += work->step) {
        cell *row =
            &work->cells[(size_t)((rect->y + y) * work->height / camera->height) * work->width];
        for (uint32_t x = 0; x < rect->width; x += work->step)
            add_sample(work, (size_t)y * rect->width + x,
                       &row[(rect->x + x) * work->width / camera->width]);
    }
}

static int add_image(const reduction *work, const rf_store *store, uint32_t index) {
    const rf_camera *camera = &work->image.camera;
    for (uint32_t y = 0; y < camera->height; y += BLOCK_HEIGHT) {
        for (uint32_t x = 0; x < camera->width; x += BLOCK_WIDTH) {
            const rf_rect rect = {x, y, MIN(BLOCK_WIDTH, camera->width - x),
                                  MIN(BLOCK_HEIGHT, camera->height - y)};
            if (cli_check(rf_store_read_pixels(store, index, &rect, &work->block)))
                return CLI_FAILED;
            add_block(work, &rect);
        }
    }
    return CLI_OK;
}

static rgb color_of(const cell *sums, rgb behind) {
    const double factor = sums->alpha > 0 ? 255 / sums->alpha : 0;
    const rgb color = {(uint8_t)lround(factor * sums->color[0]),
                       (uint8_t)lround(factor * sums->color[1]),
                       (uint8_t)lround(factor * sums->color[2])};
    return rgb_mix(rgb_mix(behind, color, sums->alpha / sums->samples), IGNORED_COLOR,
                   TINT_OPACITY * sums->ignored / sums->samples);
}

static void paint(canvas target, const reduction *work) {
    for (int y = 0; y < target.height; y++) {
        const cell *row =
            &work->cells[(size_t)y * work->height / (size_t)target.height * work->width];
        for (int x = 0; x < target.width; x++) {
            const cell *sums = &row[(size_t)x * work->width / (size_t)target.width];
            canvas_blend(target, x, y, color_of(sums, checker_color(x, y)), 1);
        }
    }
}

int thumbnail_draw(canvas target, const rf_store *store, uint32_t index) {
    reduction work = {.image = store_image(store, index), .block = RF_INIT(rf_pixels)};
    const rf_camera *camera = &work.image.camera;
    work.width = MIN(camera->width, (uint32_t)target.width);
    work.height = MIN(camera->height, (uint32_t)target.height);
    /* The step is odd, so that it does not alias with a pattern of alternating pixels. */
    work.step = MIN(camera->width / work.width, camera->height / work.height) / ENOUGH_SAMPLES | 1;
    work.cells = allocate((size_t)work.width * work.height, sizeof(cell));
    const size_t block_pixels =
        (size_t)MIN(camera->width, BLOCK_WIDTH) * MIN(camera->height, BLOCK_HEIGHT);
    work.block.color = allocate(block_pixels, work.image.channels * work.image.bits / 8);
    work.block.mask = allocate(block_pixels, 1);

    const int status = add_image(&work, store, index);
    if (status == CLI_OK)
        paint(target, &work);
    free(work.cells);
    free(work.block.color);
    free(work.block.mask);
    return status;
}
