/* The built-in scene: a spiral of marbles around a beach ball, on a round chequered table.
 * It fits a box of ±1.5 with z up, and a point has the same colour from every side. */
#ifndef RAYFEED_DEMO_SCENE_H
#define RAYFEED_DEMO_SCENE_H

#include "vec3.h"

#include <stdbool.h>

enum { SCENE_BALLS = 12 };

typedef struct ball {
    vec3 center;
    double radius;
    vec3 color;
} ball;

typedef struct scene {
    ball balls[SCENE_BALLS]; /* the beach ball first */
} scene;

scene scene_make(void);

/* Whether a ray from above the table hits anything, and if so its display colour in 0..1.
 * `direction` has unit length. */
bool scene_trace(const scene *world, vec3 origin, vec3 direction, vec3 *color);

#endif
