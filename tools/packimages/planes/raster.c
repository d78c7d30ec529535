#include "raster.h"

#include "float16.h"

#include <stdlib.h>

raster raster_like(const raster *like, uint32_t width, uint32_t height) {
    raster made = {width, height, like->channels, like->bits, NULL, like->floats};
    made.samples = calloc(raster_pixels(&made), raster_pixel_bytes(&made));
    return made;
}

bool raster_replace(raster *plane, raster replacement) {
    free(plane->samples);
    *plane = replacement;
    return true;
}

bool widen_halves(raster *plane) {
    if (!plane->floats || plane->bits != 16)
        return true;
    const raster layout = {.channels = plane->channels, .bits = 32, .floats = true};
    const raster wide = raster_like(&layout, plane->width, plane->height);
    for (size_t i = 0; wide.samples && i < raster_pixels(plane) * plane->channels; i++)
        ((float *)wide.samples)[i] = half_to_float(((const uint16_t *)plane->samples)[i]);
    return wide.samples && raster_replace(plane, wide);
}
