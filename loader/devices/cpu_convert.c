#include "devices/cpu_convert.h"

#include "base/vectorised.h"

/* `step` and `as_bytes` are constants at each call, so that the loops vectorise. */
RF_INLINED void put_run(const uint8_t *restrict red, const uint8_t *restrict green,
                        const uint8_t *restrict blue, size_t count, void *restrict first,
                        size_t step, size_t channel_pitch, bool as_bytes) {
    uint8_t *bytes = first;
    float *floats = first;
    for (size_t i = 0; as_bytes && i < count; i++) {
        bytes[i * step] = red[i];
        bytes[i * step + channel_pitch] = green[i];
        bytes[i * step + 2 * channel_pitch] = blue[i];
    }
    for (size_t i = 0; !as_bytes && i < count; i++) {
        floats[i * step] = (float)red[i] / 255;
        floats[i * step + channel_pitch] = (float)green[i] / 255;
        floats[i * step + 2 * channel_pitch] = (float)blue[i] / 255;
    }
}

/* The pixels of row `y` from `x` on, which lie in one tile. */
RF_VECTORISED static void convert_run(const rf_convert_pixels_args *args, uint32_t x, uint32_t y,
                                      uint32_t count) {
    const rf_canvas *canvas = &args->canvas;
    const uint32_t(*planes)[4] = args->mosaic.layout.color;
    const uint8_t *pixel = args->mosaic.slots + rf_locate_in_tiles(&args->mosaic, x, y).pixel;
    const uint8_t *red = pixel + planes[0][0], *green = pixel + planes[1][0],
                  *blue = pixel + planes[2][0];
    const size_t index = rf_color_index(canvas, rf_canvas_row(canvas, x, y), 0),
                 pitch = rf_color_index(canvas, 0, 1);
    if (canvas->as_bytes && canvas->channels_first)
        put_run(red, green, blue, count, (uint8_t *)canvas->batch.color + index, 1, pitch, true);
    else if (canvas->as_bytes)
        put_run(red, green, blue, count, (uint8_t *)canvas->batch.color + index, 3, 1, true);
    else if (canvas->channels_first)
        put_run(red, green, blue, count, canvas->batch.color + index, 1, pitch, false);
    else
        put_run(red, green, blue, count, canvas->batch.color + index, 3, 1, false);
}

static void convert_color(const rf_convert_pixels_args *args) {
    const rf_rect piece = args->piece;
    for (uint32_t y = piece.y; y < piece.y + piece.height; y++) {
        for (uint32_t x = piece.x, end; x < piece.x + piece.width; x = end) {
            end = RF_MIN((x / RF_SLOT_SIDE + 1) * RF_SLOT_SIDE, piece.x + piece.width);
            convert_run(args, x, y, end - x);
        }
    }
}

void rf_cpu_convert_pixels(const rf_convert_pixels_args *args, uint64_t stroke_count) {
    rf_convert_pixels_args rest = *args;
    const rf_batch *batch = &rest.canvas.batch;
    if (batch->color && rf_color_is_plain(args)) {
        convert_color(args);
        rest.canvas.batch.color = NULL;
    }
    if (batch->color || batch->alpha || batch->depth || batch->background || batch->mask)
        for (uint64_t index = 0; index < stroke_count; index++)
            rf_convert_pixels_kernel(&rest, index);
}
