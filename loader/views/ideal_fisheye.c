/* Trying every pixel would take milliseconds. So whole stretches are ruled out by interval
 * arithmetic, which stays exact where the lens's polynomial folds. */
#include "views/ideal_fisheye.h"

#define SLACK_PX 0.01 /* for rounding */

typedef struct interval {
    double low, high;
} interval;

static interval product(interval a, interval b) {
    const double p = a.low * b.low, q = a.low * b.high, r = a.high * b.low, s = a.high * b.high;
    return (interval){RF_MIN(RF_MIN(p, q), RF_MIN(r, s)), RF_MAX(RF_MAX(p, q), RF_MAX(r, s))};
}

static interval square(interval a) {
    const interval all = product(a, a);
    return (interval){RF_MAX(all.low, 0), all.high};
}

static interval plus(interval a, double b) {
    return (interval){a.low + b, a.high + b};
}

static interval normalized(uint32_t first, uint32_t count, double centre, double focal) {
    return (interval){(first - centre) / focal, (first + count - 1 - centre) / focal};
}

static bool may_be_inside(interval distorted, double focal, double centre, uint32_t side) {
    return distorted.high * focal + centre > -SLACK_PX &&
           distorted.low * focal + centre < side - 1 + SLACK_PX;
}

static bool may_land_inside(const rf_warp *warp, rf_rect part, uint32_t width, uint32_t height) {
    const interval x = normalized(part.x, part.width, warp->view_centre.x, warp->view_focal.x);
    const interval y = normalized(part.y, part.height, warp->view_centre.y, warp->view_focal.y);
    const interval s = {square(x).low + square(y).low, square(x).high + square(y).high};
    interval gain = {0, 0};
    for (int term = 3; term >= 0; term--)
        gain = product(plus(gain, warp->radial[term]), s);
    gain = plus(gain, 1);
    return may_be_inside(product(x, gain), warp->image_focal.x, warp->image_centre.x, width) &&
           may_be_inside(product(y, gain), warp->image_focal.y, warp->image_centre.y, height);
}

static bool any_lands_inside(const rf_warp *warp, rf_rect all, uint32_t width, uint32_t height) {
    rf_rect pending[34] = {all}; /* one for each halving of two sides of 16 bits */
    for (uint32_t count = 1; count > 0;) {
        const rf_rect part = pending[--count];
        const uint32_t left = part.width / 2, top = part.height / 2;
        if (rf_is_well_inside(rf_warp_point(warp, part.x + left, part.y + top), width, height))
            return true;
        if (left + top == 0 || !may_land_inside(warp, part, width, height))
            continue;
        if (left >= top) {
            pending[count++] = (rf_rect){part.x, part.y, left, part.height};
            pending[count++] = (rf_rect){part.x + left, part.y, part.width - left, part.height};
        } else {
            pending[count++] = (rf_rect){part.x, part.y, part.width, top};
            pending[count++] = (rf_rect){part.x, part.y + top, part.width, part.height - top};
        }
    }
    return false;
}

/* Counts the rows or columns from one edge in which no pixel lands inside the image, by exponential
 * search. */
static uint32_t empty_lines(const rf_warp *warp, uint32_t width, uint32_t height, bool are_rows,
                            bool from_end) {
    const uint32_t length = are_rows ? height : width;
    uint32_t empty = 0;
    bool found = false;
    for (uint32_t step = 1; step > 0 && empty < length; step = found ? step / 2 : step * 2) {
        const uint32_t count = RF_MIN(step, length - empty);
        const uint32_t first = from_end ? length - empty - count : empty;
        const rf_rect lines =
            are_rows ? (rf_rect){0, first, width, count} : (rf_rect){first, 0, count, height};
        if (any_lands_inside(warp, lines, width, height))
            found = true;
        else
            empty += count;
    }
    return empty;
}

rf_rect rf_ideal_fisheye_rect(const rf_warp *warp, uint32_t width, uint32_t height) {
    const uint32_t left = empty_lines(warp, width, height, false, false);
    if (left == width)
        return (rf_rect){0};
    const uint32_t top = empty_lines(warp, width, height, true, false);
    return (rf_rect){left, top, width - left - empty_lines(warp, width, height, false, true),
                     height - top - empty_lines(warp, width, height, true, true)};
}
