#include "codecs/levels/predict.h"

#include <string.h>

#include "base/vectorised.h"

RF_INLINED uint8_t mean_of(uint8_t a, uint8_t b) {
    return (uint8_t)((a + b + 1) >> 1);
}

RF_INLINED uint8_t lesser(uint8_t a, uint8_t b) {
    return a < b ? a : b;
}

RF_INLINED uint8_t greater(uint8_t a, uint8_t b) {
    return a > b ? a : b;
}

RF_INLINED void add_means(uint8_t *restrict values, const uint8_t *a, const uint8_t *b,
                          size_t count, int sign) {
    for (size_t i = 0; i < count; i++)
        values[i] = (uint8_t)(values[i] + sign * mean_of(a[i], b[i]));
}

/* The offset of a lattice row's known columns: in `known` if it is a known row, else in `added`. */
RF_INLINED size_t row_offset(const rf_level_shape *shape, size_t row) {
    return row / 2 * shape->x.known;
}

RF_INLINED bool is_known_row(const rf_level_shape *shape, size_t row) {
    return (row & 1) == shape->y.leads;
}

/* The offset in `added` of a lattice row's added columns. */
RF_INLINED size_t columns_offset(const rf_level_shape *shape, size_t row) {
    return (size_t)shape->y.added * shape->x.known + row * shape->x.added;
}

/* At an edge the one neighbour stands for both. With none, the prediction is zero. */
RF_INLINED void predict_rows(const rf_level_shape *shape, const uint8_t *known, uint8_t *added,
                             int sign) {
    const size_t width = shape->x.known, leads = shape->y.leads;
    if (shape->y.known == 0)
        return;
    const size_t between = (shape->y.known - 1) * width;
    if (leads)
        add_means(added, known, known, width, sign);
    add_means(added + leads * width, known, known + width, between, sign);
    if (leads + shape->y.known == shape->y.added)
        add_means(added + leads * width + between, known + between, known + between, width, sign);
}

/* Predicts a pixel as the mean of its left and right neighbours, plus the error that this
 * prediction made for the pixel above, clamped to lie between the neighbours. That follows vertical
 * edges. Every step stays within a byte. */
RF_INLINED uint8_t followed_mean(const uint8_t *beside, uint8_t above,
                                 const uint8_t *beside_above) {
    const uint8_t left = beside[0], right = beside[1], mean = mean_of(left, right);
    const uint8_t mean_above = mean_of(beside_above[0], beside_above[1]);
    const uint8_t rise =
        lesser(greater(above, mean_above) - mean_above, greater(left, right) - mean);
    const uint8_t fall = lesser(mean_above - lesser(above, mean_above), mean - lesser(left, right));
    return (uint8_t)(mean + rise - fall);
}

/* Rows are one short of a power of two, and a scalar loop for the rest would take most of the time.
 * So the last vector reaches past the row, and adds zero there. */
RF_INLINED void add_followed_means(uint8_t *values, const uint8_t *beside, const uint8_t *above,
                                   const uint8_t *beside_above, size_t count, int sign) {
    for (size_t first = 0; first < count; first += RF_VECTOR_BYTES) {
        const uint8_t within = (uint8_t)RF_MIN(count - first, RF_VECTOR_BYTES);
        uint8_t means[RF_VECTOR_BYTES];
        for (uint8_t i = 0; i < RF_VECTOR_BYTES; i++) {
            const uint8_t mean =
                followed_mean(beside + first + i, above[first + i], beside_above + first + i);
            means[i] = i < within ? mean : 0;
        }
#pragma GCC unroll 1 /* or it is unrolled before it is vectorised */
        for (size_t i = 0; i < RF_VECTOR_BYTES; i++)
            values[first + i] = (uint8_t)(values[first + i] + sign * means[i]);
    }
}

RF_INLINED const uint8_t *known_columns(const rf_level_shape *shape, const uint8_t *known,
                                        const uint8_t *added, size_t row) {
    return (is_known_row(shape, row) ? known : added) + row_offset(shape, row);
}

/* An added column at an edge of the tile has one neighbour. */
RF_INLINED void predict_edge(const rf_level_shape *shape, const uint8_t *known, uint8_t *added,
                             size_t column, size_t neighbour, int sign) {
    for (size_t row = 0; row < shape->y.count; row++) {
        uint8_t *value = added + columns_offset(shape, row) + column;
        *value = (uint8_t)(*value + sign * known_columns(shape, known, added, row)[neighbour]);
    }
}

/* A row needs the values of the one above, so subtracting runs from the bottom up. The edges have
 * their own loop, since a vector that is loaded right after a store of one of its bytes stalls. */
RF_INLINED void predict_columns(const rf_level_shape *shape, const uint8_t *known, uint8_t *added,
                                int sign) {
    const size_t width = shape->x.known, leads = shape->x.leads;
    if (width == 0)
        return;
    for (size_t i = 0; i < shape->y.count; i++) {
        const size_t row = sign > 0 ? i : shape->y.count - 1 - i;
        const uint8_t *beside = known_columns(shape, known, added, row);
        uint8_t *values = added + columns_offset(shape, row) + leads;
        if (row == 0)
            add_means(values, beside, beside + 1, width - 1, sign);
        else
            add_followed_means(values, beside, values - shape->x.added,
                               known_columns(shape, known, added, row - 1), width - 1, sign);
    }
    if (leads)
        predict_edge(shape, known, added, 0, 0, sign);
    if (leads + width == shape->x.added)
        predict_edge(shape, known, added, shape->x.added - 1, width - 1, sign);
}

/* These copy the shape, so that the compiler knows that the stores of bytes do not alias it. */
RF_VECTORISED void rf_subtract_prediction(const rf_level_shape *level, const uint8_t *known,
                                          uint8_t *added) {
    const rf_level_shape own = *level, *shape = &own;
    predict_columns(shape, known, added, -1);
    predict_rows(shape, known, added, -1);
}

RF_VECTORISED void rf_add_prediction(const rf_level_shape *level, const uint8_t *known,
                                     uint8_t *added) {
    const rf_level_shape own = *level, *shape = &own;
    predict_rows(shape, known, added, 1);
    predict_columns(shape, known, added, 1);
}

RF_INLINED void unzip(const uint8_t *restrict row, uint8_t *restrict even, uint8_t *restrict odd,
                      size_t count) {
    for (size_t i = 0; i < count / 2; i++) {
        even[i] = row[2 * i];
        odd[i] = row[2 * i + 1];
    }
    if (count & 1)
        even[count / 2] = row[count - 1];
}

RF_INLINED void zip(uint8_t *restrict row, const uint8_t *even, const uint8_t *odd, size_t count) {
    for (size_t i = 0; i < count / 2; i++) {
        row[2 * i] = even[i];
        row[2 * i + 1] = odd[i];
    }
    if (count & 1)
        row[count - 1] = even[count / 2];
}

RF_VECTORISED void rf_lattice_split(const rf_level_shape *level, const uint8_t *lattice,
                                    uint8_t *known, uint8_t *added) {
    const rf_level_shape own = *level, *shape = &own;
    if (shape->x.known == 0) {
        memcpy(added, lattice, shape->pixels);
        return;
    }
    for (size_t row = 0; row < shape->y.count; row++, lattice += shape->x.count) {
        uint8_t *old = (is_known_row(shape, row) ? known : added) + row_offset(shape, row);
        uint8_t *new = added + columns_offset(shape, row);
        unzip(lattice, shape->x.leads ? new : old, shape->x.leads ? old : new, shape->x.count);
    }
}

RF_VECTORISED void rf_lattice_merge(const rf_level_shape *level, const uint8_t *known,
                                    const uint8_t *added, uint8_t *lattice) {
    const rf_level_shape own = *level, *shape = &own;
    if (shape->x.known == 0) {
        memcpy(lattice, added, shape->pixels);
        return;
    }
    for (size_t row = 0; row < shape->y.count; row++, lattice += shape->x.count) {
        const uint8_t *old = (is_known_row(shape, row) ? known : added) + row_offset(shape, row);
        const uint8_t *new = added + columns_offset(shape, row);
        zip(lattice, shape->x.leads ? new : old, shape->x.leads ? old : new, shape->x.count);
    }
}

RF_INLINED void add_green(uint8_t *const planes[RF_PLANES], size_t count, int sign) {
    for (int byte = 0; byte <= RF_PLANE_LOW; byte += RF_PLANE_LOW) {
        const uint8_t *restrict green = planes[byte + RF_PLANE_GREEN];
        uint8_t *restrict red = planes[byte + RF_PLANE_RED];
        uint8_t *restrict blue = planes[byte + RF_PLANE_BLUE];
        if (!red)
            continue;
        for (size_t i = 0; i < count; i++) {
            red[i] = (uint8_t)(red[i] + sign * green[i] + 128);
            blue[i] = (uint8_t)(blue[i] + sign * green[i] + 128);
        }
    }
}

RF_VECTORISED void rf_subtract_green(uint8_t *const planes[RF_PLANES], size_t count) {
    add_green(planes, count, -1);
}

RF_VECTORISED void rf_add_green(uint8_t *const planes[RF_PLANES], size_t count) {
    add_green(planes, count, 1);
}
