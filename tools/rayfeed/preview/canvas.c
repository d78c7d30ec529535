#include "canvas.h"

#include <math.h>

/* NaN becomes `low`. */
static double clamp(double value, double low, double high) {
    return fmin(fmax(value, low), high);
}

static rgb *pixel_at(canvas target, int x, int y) {
    return target.pixels + (ptrdiff_t)y * target.stride + x;
}

canvas canvas_part(canvas whole, int x, int y, int width, int height) {
    if (x >= whole.width || y >= whole.height)
        return (canvas){0};
    return (canvas){pixel_at(whole, x, y), (int)clamp(width, 0, whole.width - x),
                    (int)clamp(height, 0, whole.height - y), whole.stride};
}

void canvas_fill(canvas target, rgb color) {
    for (int y = 0; y < target.height; y++)
        for (int x = 0; x < target.width; x++)
            *pixel_at(target, x, y) = color;
}

static uint8_t mix(uint8_t from, uint8_t to, double share) {
    return (uint8_t)lround(from + (to - from) * share);
}

rgb rgb_mix(rgb from, rgb to, double share) {
    return (rgb){mix(from.red, to.red, share), mix(from.green, to.green, share),
                 mix(from.blue, to.blue, share)};
}

void canvas_blend(canvas target, int x, int y, rgb color, double opacity) {
    if (x >= 0 && x < target.width && y >= 0 && y < target.height)
        *pixel_at(target, x, y) = rgb_mix(*pixel_at(target, x, y), color, opacity);
}

static double squared_distance(point at, const segment *line) {
    const point along = {line->to.x - line->from.x, line->to.y - line->from.y};
    const point offset = {at.x - line->from.x, at.y - line->from.y};
    const double squared_length = along.x * along.x + along.y * along.y;
    const double projection = offset.x * along.x + offset.y * along.y;
    const double share = projection <= 0                ? 0
                         : projection >= squared_length ? 1
                                                        : projection / squared_length;
    const point miss = {offset.x - share * along.x, offset.y - share * along.y};
    return miss.x * miss.x + miss.y * miss.y;
}

void canvas_stroke(canvas target, const segment *segments, size_t count, double width, rgb color,
                   double opacity) {
    const double reach = width / 2 + 0.5;
    point low = {INFINITY, INFINITY};
    point high = {-INFINITY, -INFINITY};
    for (const segment *line = segments; line < segments + count; line++) {
        low.x = fmin(low.x, fmin(line->from.x, line->to.x));
        low.y = fmin(low.y, fmin(line->from.y, line->to.y));
        high.x = fmax(high.x, fmax(line->from.x, line->to.x));
        high.y = fmax(high.y, fmax(line->from.y, line->to.y));
    }
    const int left = (int)clamp(low.x - reach, 0, target.width);
    const int right = (int)clamp(high.x + reach + 1, 0, target.width);
    const int top = (int)clamp(low.y - reach, 0, target.height);
    const int bottom = (int)clamp(high.y + reach + 1, 0, target.height);
    for (int y = top; y < bottom; y++) {
        for (int x = left; x < right; x++) {
            double nearest = reach * reach;
            for (size_t i = 0; i < count; i++) {
                const double distance = squared_distance((point){x + 0.5, y + 0.5}, &segments[i]);
                nearest = distance < nearest ? distance : nearest;
            }
            if (nearest < reach * reach)
                canvas_blend(target, x, y, color, opacity * fmin(reach - sqrt(nearest), 1));
        }
    }
}

void canvas_disc(canvas target, point center, double radius, rgb color, double opacity) {
    canvas_stroke(target, &(segment){center, center}, 1, 2 * radius, color, opacity);
}
