#include "raster.h"

#include <string.h>

/* Where an upright pixel is found in the file: swap x and y, then count from the far sides. */
static const struct {
    bool transposes, from_right, from_bottom;
} turns[9] = {
    [2] = {false, true, false}, [3] = {false, true, true}, [4] = {false, false, true},
    [5] = {true, false, false}, [6] = {true, false, true}, [7] = {true, true, true},
    [8] = {true, true, false},
};

bool orientation_transposes(uint32_t orientation) {
    return turns[orientation].transposes;
}

bool turn_upright(raster *plane, uint32_t orientation) {
    enum { BAND_PX = 64 }; /* so few columns at a time that their source rows stay in the cache */
    if (!orientation)
        return true;
    const bool transposes = turns[orientation].transposes;
    const raster upright = transposes ? raster_like(plane, plane->height, plane->width)
                                      : raster_like(plane, plane->width, plane->height);
    if (!upright.samples)
        return false;
    const size_t bytes = raster_pixel_bytes(plane);
    for (size_t left = 0; left < upright.width; left += BAND_PX) {
        for (size_t y = 0; y < upright.height; y++) {
            for (size_t x = left; x < left + BAND_PX && x < upright.width; x++) {
                size_t column = transposes ? y : x;
                size_t row = transposes ? x : y;
                column = turns[orientation].from_right ? plane->width - 1 - column : column;
                row = turns[orientation].from_bottom ? plane->height - 1 - row : row;
                memcpy((char *)upright.samples + (y * upright.width + x) * bytes,
                       (const char *)plane->samples + (row * plane->width + column) * bytes, bytes);
            }
        }
    }
    return raster_replace(plane, upright);
}
