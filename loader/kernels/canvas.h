/* The arrays of a view as its kernels write them, in any layout and type. */
#ifndef RF_KERNELS_CANVAS_H
#define RF_KERNELS_CANVAS_H

#include "kernels/texel.h"

typedef struct rf_canvas {
    rf_batch batch;
    rf_rect rect; /* of the whole view: what the batch holds */
    rf_backdrop backdrop;
    bool channels_first, as_bytes, is_premultiplied;
    bool narrows_mask; /* the batch's mask already says which pixels have a ray */
} rf_canvas;

RF_SHARED uint32_t rf_canvas_row(const rf_canvas *canvas, uint32_t x, uint32_t y) {
    return (y - canvas->rect.y) * canvas->rect.width + x - canvas->rect.x;
}

/* A view has at most 2^30 pixels, so the index fits 32 bits. */
RF_SHARED uint32_t rf_color_index(const rf_canvas *canvas, uint32_t row, uint32_t channel) {
    return canvas->channels_first ? channel * canvas->rect.width * canvas->rect.height + row
                                  : 3 * row + channel;
}

RF_SHARED void rf_put_sample(const rf_canvas *canvas, float *array, uint32_t index, float value) {
    if (canvas->as_bytes)
        ((uint8_t *)array)[index] = (uint8_t)(RF_MIN(RF_MAX(value, 0), 1) * 255 + 0.5f);
    else
        array[index] = value;
}

RF_SHARED void rf_paint_all_but_color(const rf_canvas *canvas, uint32_t row, const rf_texel *texel,
                                      rf_vec3 behind) {
    const rf_batch *batch = &canvas->batch;
    if (batch->alpha)
        rf_put_sample(canvas, batch->alpha, row, texel->alpha);
    if (batch->depth)
        batch->depth[row] = texel->depth;
    if (batch->background)
        rf_store_vec3(batch->background, row, behind);
    if (batch->mask)
        batch->mask[row] = texel->usable && (!canvas->narrows_mask || batch->mask[row]);
}

RF_SHARED void rf_paint(const rf_canvas *canvas, uint32_t x, uint32_t y, const rf_texel *texel) {
    const uint32_t row = rf_canvas_row(canvas, x, y);
    rf_vec3 behind;
    const rf_vec3 color =
        rf_composite(texel, canvas->is_premultiplied, &canvas->backdrop, row, &behind);
    if (canvas->batch.color) {
        rf_put_sample(canvas, canvas->batch.color, rf_color_index(canvas, row, 0), color.x);
        rf_put_sample(canvas, canvas->batch.color, rf_color_index(canvas, row, 1), color.y);
        rf_put_sample(canvas, canvas->batch.color, rf_color_index(canvas, row, 2), color.z);
    }
    rf_paint_all_but_color(canvas, row, texel, behind);
}

/* The pixels that one thread writes: part of a column, which ends at a multiple of the stroke
 * height. So a stroke lies in one tile, and the thread's setup serves several pixels. */
typedef struct rf_stroke {
    uint32_t x, top, bottom;
} rf_stroke;

RF_SHARED uint64_t rf_stroke_count(rf_rect piece, uint32_t height) {
    return piece.width * (rf_divide_up(piece.y + piece.height, height) - piece.y / height);
}

RF_SHARED rf_stroke rf_stroke_at(rf_rect piece, uint32_t height, uint64_t index) {
    const uint32_t top = (piece.y / height + (uint32_t)index / piece.width) * height;
    const rf_stroke stroke = {piece.x + (uint32_t)index % piece.width, RF_MAX(top, piece.y),
                              RF_MIN(top + height, piece.y + piece.height)};
    return stroke;
}

#endif
