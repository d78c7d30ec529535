/* The kernel that works out which stored pixels make each resized one, and by how much. The order
 * of its operations in double precision is what gives Pillow's weights to the last bit. */
#ifndef RF_KERNELS_WEIGHTS_H
#define RF_KERNELS_WEIGHTS_H

#include "base/portable.h"
#include "rayfeed.h"

#define RF_WEIGHT_BITS 22

/* The stored columns or rows that make one of the resized image. */
typedef struct rf_span {
    uint32_t first, end;
    uint32_t centre; /* the one under its centre */
} rf_span;

/* One direction of a resize, and the part of it that is wanted. */
typedef struct rf_resize_axis {
    uint32_t stored, resized; /* the lengths */
    rf_filter filter;
    uint32_t first, count;
    rf_span *spans;   /* [count] */
    int32_t *weights; /* [rf_most_taps][count] */
} rf_resize_axis;

typedef struct rf_resize_weights_args {
    rf_resize_axis across, down;
} rf_resize_weights_args;

RF_SHARED double rf_axis_scale(const rf_resize_axis *axis) {
    return (double)axis->stored / axis->resized;
}

/* A filter widens by the scale when the image shrinks, and keeps its size when it grows. */
RF_SHARED double rf_filter_stretch(const rf_resize_axis *axis) {
    return RF_MAX(rf_axis_scale(axis), 1.0);
}

RF_SHARED double rf_filter_reach(const rf_resize_axis *axis) {
    const double radius = axis->filter == RF_FILTER_BOX        ? 0.5
                          : axis->filter == RF_FILTER_BILINEAR ? 1
                          : axis->filter == RF_FILTER_BICUBIC  ? 2
                                                               : 3;
    return radius * rf_filter_stretch(axis);
}

RF_SHARED uint32_t rf_most_taps(const rf_resize_axis *axis) {
    return RF_MIN((uint32_t)(2 * rf_filter_reach(axis)) + 2, axis->stored);
}

RF_SHARED rf_span rf_span_of(const rf_resize_axis *axis, uint32_t at) {
    const double centre = (at + 0.5) * rf_axis_scale(axis), reach = rf_filter_reach(axis);
    const uint32_t first = (uint32_t)RF_MAX((int32_t)(centre - reach + 0.5), 0);
    const uint32_t end = RF_MIN((uint32_t)(centre + reach + 0.5), axis->stored);
    const rf_span span = {first, RF_MAX(end, first + 1),
                          (at * axis->stored + axis->stored / 2) / axis->resized};
    return span;
}

/* sin(pi x) / (pi x). The library's sine rounds differently on a GPU, so this sums the series, from
 * the nearest whole number. */
RF_SHARED double rf_sinc(double x) {
    const double whole = rint(x), angle = (x - whole) * 3.14159265358979323846;
    const double square = angle * angle;
    double series = 1.0 / 51090942171709440000.0;
    series = 1.0 / 121645100408832000.0 - square * series;
    series = 1.0 / 355687428096000.0 - square * series;
    series = 1.0 / 1307674368000.0 - square * series;
    series = 1.0 / 6227020800.0 - square * series;
    series = 1.0 / 39916800.0 - square * series;
    series = 1.0 / 362880.0 - square * series;
    series = 1.0 / 5040.0 - square * series;
    series = 1.0 / 120.0 - square * series;
    series = 1.0 / 6.0 - square * series;
    series = 1 - square * series;
    return whole == 0 ? series : ((int32_t)whole & 1 ? whole - x : x - whole) * series / x;
}

RF_SHARED double rf_filter_at(rf_filter filter, double offset) {
    const double x = fabs(offset);
    switch (filter) {
    case RF_FILTER_BOX:
        return offset > -0.5 && offset <= 0.5;
    case RF_FILTER_BILINEAR:
        return x < 1 ? 1 - x : 0;
    case RF_FILTER_LANCZOS:
        return x < 3 ? rf_sinc(x) * rf_sinc(x * (1.0 / 3)) : 0;
    default: /* Keys's cubic, with a = -0.5 */
        return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
    }
}

RF_SHARED void rf_weigh_span(const rf_resize_axis *axis, uint32_t index) {
    const rf_span span = rf_span_of(axis, axis->first + index);
    const double centre = (axis->first + index + 0.5) * rf_axis_scale(axis);
    const double step = 1 / rf_filter_stretch(axis);
    double total = 0;
    for (uint32_t at = span.first; at < span.end; at++)
        total += rf_filter_at(axis->filter, (at - centre + 0.5) * step);
    for (uint32_t at = span.first; at < span.end; at++) {
        const double value = rf_filter_at(axis->filter, (at - centre + 0.5) * step);
        const double weight = (total != 0 ? value / total : value) * (1 << RF_WEIGHT_BITS);
        axis->weights[(at - span.first) * axis->count + index] =
            (int32_t)(weight < 0 ? weight - 0.5 : weight + 0.5);
    }
    axis->spans[index] = span;
}

RF_SHARED void rf_resize_weights_kernel(const rf_resize_weights_args *args, uint64_t index) {
    const bool is_across = index < args->across.count;
    rf_weigh_span(is_across ? &args->across : &args->down,
                  (uint32_t)index - (is_across ? 0 : args->across.count));
}

#endif
