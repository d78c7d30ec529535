/* The ray kernel, for both back ends: draws rays from one segment of the ring. */
#ifndef RF_KERNELS_DRAW_H
#define RF_KERNELS_DRAW_H

#include "base/shuffle.h"
#include "kernels/record.h"

#define RF_MAX_DRAW_RAYS (1U << 30)

/* The ring's second array has, for each record, the bytes of all layers end to end. */
typedef struct rf_drawn_layers {
    const uint8_t *ring;
    uint32_t count; /* 0 if the batch takes none */
    uint8_t starts[RF_MAX_STREAM_LAYERS + 1];
    uint8_t *arrays[RF_MAX_STREAM_LAYERS]; /* the batch's, or NULL */
} rf_drawn_layers;

typedef struct rf_draw {
    const uint32_t *ring;
    const rf_device_camera *cameras;
    const float *times; /* by the same numbers, if the stream has them */
    rf_record_layout layout;
    uint32_t group;     /* the records of a patch, which stay together; or 1 */
    uint32_t capacity;  /* of the ring, in groups */
    uint32_t start;     /* where the segment starts in the ring; it may wrap around */
    rf_shuffle shuffle; /* of the segment's groups */
    uint64_t key;
    uint64_t begin;        /* the number of the segment's first ray */
    uint32_t first, count; /* of the rays to draw, counted from `begin` */
    size_t row;            /* of the batch, for the first of them */
    rf_backdrop backdrop;
    rf_batch batch;
    rf_drawn_layers layers;
} rf_draw;

/* Only a resident share is drawn past the segment's end. It is then shuffled again with a new
 * key. */
RF_SHARED const uint32_t *rf_drawn_record(const rf_draw *draw, uint32_t ray) {
    uint32_t index = draw->first + ray, member = 0;
    if (draw->group > 1) {
        member = index % draw->group;
        index /= draw->group;
    }
    uint64_t begin = draw->begin;
    if (index >= draw->shuffle.count) {
        begin += index - index % draw->shuffle.count;
        index %= draw->shuffle.count;
    }
    uint32_t item = draw->start + rf_shuffle_at(&draw->shuffle, rf_mix(draw->key, begin), index);
    item -= item >= draw->capacity ? draw->capacity : 0;
    return draw->ring + ((size_t)item * draw->group + member) * draw->layout.words;
}

RF_SHARED void rf_write_layers(const rf_drawn_layers *layers, size_t record, size_t row) {
    const uint8_t *from = layers->ring + record * layers->starts[layers->count];
    for (uint32_t layer = 0; layer < layers->count; layer++) {
        const uint32_t start = layers->starts[layer], bytes = layers->starts[layer + 1] - start;
        uint8_t *array = layers->arrays[layer];
        for (uint32_t byte = 0; array && byte < bytes; byte++)
            array[row * bytes + byte] = from[start + byte];
    }
}

RF_SHARED void rf_write_drawn(const rf_draw *draw, uint32_t ray, const uint32_t *record) {
    const size_t row = draw->row + ray;
    bool is_premultiplied;
    const rf_texel texel = rf_expand_record(&draw->layout, record, draw->cameras, draw->times,
                                            &draw->batch, row, &is_premultiplied);
    if (draw->layers.count)
        rf_write_layers(&draw->layers, (size_t)(record - draw->ring) / draw->layout.words, row);
    rf_write_texel(&draw->batch, row, &texel, is_premultiplied, &draw->backdrop,
                   draw->begin + draw->first + ray);
}

#endif
