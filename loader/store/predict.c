#include "store/predict.h"

#include <string.h>

/* Inlined so that `sign` is a constant and each loop becomes a few vector instructions. */
#define SPECIALISED static inline __attribute__((always_inline))

SPECIALISED uint8_t mean_of(uint8_t a, uint8_t b) {
    return (uint8_t)((a + b + 1) >> 1);
}

SPECIALISED uint8_t lesser(uint8_t a, uint8_t b) {
    return a < b ? a : b;
}

SPECIALISED uint8_t greater(uint8_t a, uint8_t b) {
    return a > b ? a : b;
}

SPECIALISED void add_means(uint8_t *restrict values, const uint8_t *a, const uint8_t *b,
                           size_t count, int sign) {
    for (size_t i = 0; i < count; i++)
        values[i] = (uint8_t)(values[i] + sign * mean_of(a[i], b[i]));
}

/* The offset of a lattice row's known columns: in `known` if it is a known row, else in `added`. */
static size_t row_offset(const rf_level_shape *shape, size_t row) {
    return row / 2 * shape->x.known;
}

static bool is_known_row(const rf_level_shape *shape, size_t row) {
    return (row & 1) == shape->y.leads;
}

/* The offset in `added` of a lattice row's added columns. */
static size_t columns_offset(const rf_level_shape *shape, size_t row) {
    return (size_t)shape->y.added * shape->x.known + row * shape->x.added;
}

/* At an edge the one neighbour stands for both. With none, the prediction is zero. */
SPECIALISED void predict_rows(const rf_level_shape *shape, const uint8_t *known, uint8_t *added,
                              int sign) {
    const size_t width = shape->x.known, leads = shape->y.leads;
    for (size_t i = 0; shape->y.known && i < shape->y.added; i++) {
        const size_t above = i < leads ? 0 : i - leads;
        const size_t below = RF_MIN(i + 1 - leads, shape->y.known - 1);
        add_means(added + i * width, known + above * width, known + below * width, width, sign);
    }
}

/* The mean of left and right, moved as far as the pixel above is from its own such mean, but never
 * past either neighbour. That follows an edge down the picture. Every step stays within a byte. */
SPECIALISED void add_followed_means(uint8_t *restrict values, const uint8_t *beside,
                                    const uint8_t *restrict above, const uint8_t *beside_above,
                                    size_t count, int sign) {
    for (size_t i = 0; i < count; i++) {
        const uint8_t left = beside[i], right = beside[i + 1];
        const uint8_t mean = mean_of(left, right);
        const uint8_t mean_above = mean_of(beside_above[i], beside_above[i + 1]);
        const uint8_t rise =
            lesser(greater(above[i], mean_above) - mean_above, greater(left, right) - mean);
        const uint8_t fall =
            lesser(mean_above - lesser(above[i], mean_above), mean - lesser(left, right));
        values[i] = (uint8_t)(values[i] + sign * (mean + rise - fall));
    }
}

static const uint8_t *known_columns(const rf_level_shape *shape, const uint8_t *known,
                                    const uint8_t *added, size_t row) {
    return (is_known_row(shape, row) ? known : added) + row_offset(shape, row);
}

/* A row needs the values of the one above, so subtracting runs from the bottom up. */
SPECIALISED void predict_columns(const rf_level_shape *shape, const uint8_t *known, uint8_t *added,
                                 int sign) {
    const size_t width = shape->x.known, leads = shape->x.leads;
    for (size_t i = 0; width && i < shape->y.count; i++) {
        const size_t row = sign > 0 ? i : shape->y.count - 1 - i;
        const uint8_t *beside = known_columns(shape, known, added, row), *last = beside + width - 1;
        uint8_t *values = added + columns_offset(shape, row);
        if (leads)
            add_means(values, beside, beside, 1, sign);
        if (row == 0)
            add_means(values + leads, beside, beside + 1, width - 1, sign);
        else
            add_followed_means(values + leads, beside, values + leads - shape->x.added,
                               known_columns(shape, known, added, row - 1), width - 1, sign);
        if (leads + width == shape->x.added)
            add_means(values + shape->x.added - 1, last, last, 1, sign);
    }
}

void rf_subtract_prediction(const rf_level_shape *shape, const uint8_t *known, uint8_t *added) {
    predict_columns(shape, known, added, -1);
    predict_rows(shape, known, added, -1);
}

void rf_add_prediction(const rf_level_shape *shape, const uint8_t *known, uint8_t *added) {
    predict_rows(shape, known, added, 1);
    predict_columns(shape, known, added, 1);
}

static void unzip(const uint8_t *restrict row, uint8_t *restrict even, uint8_t *restrict odd,
                  size_t count) {
    for (size_t i = 0; i < count / 2; i++) {
        even[i] = row[2 * i];
        odd[i] = row[2 * i + 1];
    }
    if (count & 1)
        even[count / 2] = row[count - 1];
}

static void zip(uint8_t *restrict row, const uint8_t *even, const uint8_t *odd, size_t count) {
    for (size_t i = 0; i < count / 2; i++) {
        row[2 * i] = even[i];
        row[2 * i + 1] = odd[i];
    }
    if (count & 1)
        row[count - 1] = even[count / 2];
}

void rf_lattice_split(const rf_level_shape *shape, const uint8_t *lattice, uint8_t *known,
                      uint8_t *added) {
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

void rf_lattice_merge(const rf_level_shape *shape, const uint8_t *known, const uint8_t *added,
                      uint8_t *lattice) {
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

SPECIALISED void add_green(uint8_t *const planes[RF_PLANES], size_t count, int sign) {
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

void rf_subtract_green(uint8_t *const planes[RF_PLANES], size_t count) {
    add_green(planes, count, -1);
}

void rf_add_green(uint8_t *const planes[RF_PLANES], size_t count) {
    add_green(planes, count, 1);
}
