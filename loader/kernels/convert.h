/* The kernel that turns decoded tiles into a view that is neither resized nor undistorted. */
#ifndef RF_KERNELS_CONVERT_H
#define RF_KERNELS_CONVERT_H

#include "kernels/canvas.h"
#include "kernels/mosaic.h"

#define RF_CONVERT_STROKE 8

typedef struct rf_convert_pixels_args {
    rf_mosaic mosaic;
    rf_rect piece;
    rf_canvas canvas;
} rf_convert_pixels_args;

/* Writes of colour are coalesced by dividing a row's samples, not its pixels, among the threads. A
 * thread takes one sample from each third of the row. */
RF_SHARED void rf_convert_third(const rf_convert_pixels_args *args, rf_stroke stroke,
                                uint32_t third) {
    const rf_canvas *canvas = &args->canvas;
    const uint32_t sample = third * args->piece.width + stroke.x - args->piece.x;
    const uint32_t x = canvas->channels_first ? stroke.x : args->piece.x + sample / 3;
    const uint32_t channel = canvas->channels_first ? third : sample % 3;
    const uint32_t first = rf_color_index(canvas, rf_canvas_row(canvas, x, stroke.top), channel);
    const uint32_t pitch = rf_color_index(canvas, canvas->rect.width, 0);
    const uint32_t count = stroke.bottom - stroke.top;
    const rf_location location = rf_locate_in_tiles(&args->mosaic, x, stroke.top);
    const uint8_t *bytes =
        args->mosaic.slots + location.pixel + args->mosaic.layout.color[channel][0];
    /* All are read before any is written, so that the reads overlap. */
    uint32_t samples[RF_CONVERT_STROKE];
    for (uint32_t i = 0; i < RF_CONVERT_STROKE; i++)
        samples[i] = i < count ? bytes[(size_t)i * location.pitch] : 0;
    for (uint32_t i = 0; i < RF_CONVERT_STROKE; i++)
        if (i < count)
            rf_put_sample(canvas, canvas->batch.color, first + i * pitch,
                          rf_sample_value(samples[i], samples[i]));
}

/* Whether each colour sample is just one stored byte, with no background to composite on. */
RF_SHARED bool rf_color_is_plain(const rf_convert_pixels_args *args) {
    const rf_slot_layout *layout = &args->mosaic.layout;
    return layout->color_type == RF_SAMPLE_U8 && !args->canvas.batch.background &&
           (!layout->has_alpha || args->canvas.backdrop.background.kind == RF_BACKGROUND_NONE);
}

RF_SHARED void rf_convert_pixels_kernel(const rf_convert_pixels_args *args, uint64_t index) {
    const rf_mosaic *mosaic = &args->mosaic;
    const rf_canvas *canvas = &args->canvas;
    const rf_batch *batch = &canvas->batch;
    const rf_stroke stroke = rf_stroke_at(args->piece, RF_CONVERT_STROKE, index);
    const bool is_plain = rf_color_is_plain(args);
    if (is_plain && batch->color)
        for (uint32_t third = 0; third < 3; third++)
            rf_convert_third(args, stroke, third);
    if (is_plain && !batch->alpha && !batch->depth && !batch->mask)
        return;
    rf_location location = rf_locate_in_tiles(mosaic, stroke.x, stroke.top);
    for (uint32_t y = stroke.top; y < stroke.bottom;
         y++, location = rf_location_moved(location, 0, 1)) {
        const rf_texel texel = rf_texel_at(mosaic, location);
        if (is_plain)
            rf_paint_all_but_color(canvas, rf_canvas_row(canvas, stroke.x, y), &texel,
                                   rf_vec3_of(0, 0, 0));
        else
            rf_paint(canvas, stroke.x, y, &texel);
    }
}

#endif
