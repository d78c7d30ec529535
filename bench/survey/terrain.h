/* Endless hilly country, in metres with z up. A point has the same colour from every side. */
#ifndef RAYFEED_SURVEY_TERRAIN_H
#define RAYFEED_SURVEY_TERRAIN_H

#include "vec3.h"

#include <stdint.h>

/* No slope is steep enough to hide ground from a ray within this angle of straight down. */
#define TERRAIN_MAX_RAY_DEGREES 53.0

typedef struct terrain terrain;

/* All that varies slowly over the ground, so that it may be interpolated over half a metre. */
typedef struct ground {
    float x, y;
    float cover;    /* decides what grows here */
    float light[3]; /* a factor on red, green and blue */
} ground;

/* The finest texture is about `pixel_metres` across. Release the result with free(). */
terrain *terrain_make(uint64_t seed, double pixel_metres);

double terrain_height(const terrain *land, double x, double y);

/* Where a ray meets the ground. A good guess at the height of that point saves time. */
vec3 terrain_intersect(const terrain *land, vec3 origin, vec3 direction, double height_guess);

ground terrain_ground(const terrain *land, vec3 point);

static inline ground ground_between(const ground *from, const ground *to, float share) {
    ground mixed = {
        .x = from->x + share * (to->x - from->x),
        .y = from->y + share * (to->y - from->y),
        .cover = from->cover + share * (to->cover - from->cover),
    };
    for (int channel = 0; channel < 3; channel++)
        mixed.light[channel] =
            from->light[channel] + share * (to->light[channel] - from->light[channel]);
    return mixed;
}

/* Which of about a dozen kinds of land has this cover. */
uint8_t terrain_kind_of_cover(float cover);

/* Adds the fine texture to `count` spots, and writes their colours. */
void terrain_paint(const terrain *land, const ground *spots, uint32_t count, uint8_t *rgb);

#endif
