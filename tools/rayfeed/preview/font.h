/* A small font of pen strokes. Characters that it lacks appear as question marks. */
#ifndef RAYFEED_PREVIEW_FONT_H
#define RAYFEED_PREVIEW_FONT_H

#include "canvas.h"

/* `start` is the left end of the baseline, and `size` the height of a capital, in pixels.
 * Returns the x at which the text ends. */
double font_draw(canvas target, point start, double size, rgb color, const char *text);

double font_width(double size, const char *text);

#endif
