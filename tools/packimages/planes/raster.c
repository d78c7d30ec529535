#include "raster.h"

#include <stdlib.h>

raster raster_like(const raster *like, uint32_t width, uint32_t height) {
    raster made = {width, height, like->channels, like->bits, NULL};
    made.samples = calloc(raster_pixels(&made), raster_pixel_bytes(&made));
    return made;
}

bool raster_replace(raster *plane, raster replacement) {
    free(plane->samples);
    *plane = replacement;
    return true;
}
