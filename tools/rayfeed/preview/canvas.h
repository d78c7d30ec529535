/* Drawing on 8-bit RGB pixels. The centre of the first pixel is (0.5, 0.5). */
#ifndef RAYFEED_PREVIEW_CANVAS_H
#define RAYFEED_PREVIEW_CANVAS_H

#include <stddef.h>
#include <stdint.h>

typedef struct rgb {
    uint8_t red, green, blue;
} rgb;

typedef struct point {
    double x, y;
} point;

typedef struct segment {
    point from, to;
} segment;

/* A window on pixels that it does not own. What is drawn outside it is dropped. */
typedef struct canvas {
    rgb *pixels;
    int width, height;
    int stride; /* pixels from one row to the next */
} canvas;

/* The part of a rectangle that lies inside `whole`. `x` and `y` are not negative. */
canvas canvas_part(canvas whole, int x, int y, int width, int height);

void canvas_fill(canvas target, rgb color);
void canvas_blend(canvas target, int x, int y, rgb color, double opacity);

/* Anti-aliased, with round ends. Segments that overlap do not add up. */
void canvas_stroke(canvas target, const segment *segments, size_t count, double width, rgb color,
                   double opacity);
void canvas_disc(canvas target, point center, double radius, rgb color, double opacity);

/* `from` at share 0, `to` at 1. */
rgb rgb_mix(rgb from, rgb to, double share);

#endif
