/* What a pinhole camera sees of the terrain. */
#ifndef RAYFEED_SURVEY_RENDER_H
#define RAYFEED_SURVEY_RENDER_H

#include "terrain.h"

#include <rayfeed.h>

typedef struct extent {
    vec3 min, max;
} extent;

#define EXTENT_EMPTY ((extent){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}})

extent extent_join(extent a, extent b);

vec3 pixel_direction(const rf_camera *camera, uint32_t x, uint32_t y);

/* Fills rgb[height][width][3], and returns a box around the ground in view. */
extent render_view(const terrain *land, const rf_camera *camera, uint8_t *rgb);

#endif
