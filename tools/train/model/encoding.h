/* Positions to features: the multiresolution hash encoding of Instant NGP. */
#ifndef TRAIN_ENCODING_H
#define TRAIN_ENCODING_H

#include "portable.h"

enum { LEVELS = 16, CORNERS = 8 };

/* A table entry, and what one level says of one point. */
typedef struct __attribute__((aligned(8))) feature {
    float x, y;
} feature;

typedef struct encoding_level {
    float cells_per_unit;
    uint32_t side[3];     /* lattice points on each axis */
    uint32_t hash_mask;   /* 0 if every lattice point has an entry of its own */
    uint32_t first_entry; /* in the table of all levels */
} encoding_level;

typedef struct encoding {
    float half_side[3]; /* of the scene's box, whose centre is the origin */
    bool unbounded;     /* all space beyond the box is contracted into one twice as large */
    encoding_level levels[LEVELS];
} encoding;

/* A point's offset from the low corner of the encoded space. */
SHARED void encoding_offset(const encoding *e, const float point[3], float offset[3]) {
    float reach = 1, shrink = 1;
    if (e->unbounded) {
        float norm = 1;
        UNROLL
        for (int axis = 0; axis < 3; axis++)
            norm = clamp(fabsf(point[axis]) / e->half_side[axis], norm, INFINITY);
        reach = 2;
        shrink = (2 - 1 / norm) / norm;
    }
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        float half = reach * e->half_side[axis];
        offset[axis] = clamp(point[axis] * shrink + half, 0, 2 * half);
    }
}

/* The table entries around a point, with their trilinear weights. */
typedef struct corners {
    uint32_t entry[CORNERS];
    float weight[CORNERS];
} corners;

SHARED corners encoding_corners(const encoding *e, uint32_t level_index, const float point[3]) {
    const encoding_level *level = &e->levels[level_index];
    float offset[3], within[3];
    uint32_t cell[3];
    encoding_offset(e, point, offset);
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        float place = offset[axis] * level->cells_per_unit;
        cell[axis] = (uint32_t)(int32_t)place;
        within[axis] = place - (float)cell[axis];
    }

    corners around;
    UNROLL
    for (uint32_t i = 0; i < CORNERS; i++) {
        uint32_t x = cell[0] + (i & 1), y = cell[1] + (i >> 1 & 1), z = cell[2] + (i >> 2);
        uint32_t entry = level->hash_mask
                             ? (x ^ y * 2654435761U ^ z * 805459861U) & level->hash_mask
                             : x + level->side[0] * (y + level->side[1] * z);
        around.entry[i] = level->first_entry + entry;
        around.weight[i] = (i & 1 ? within[0] : 1 - within[0]) *
                           (i & 2 ? within[1] : 1 - within[1]) *
                           (i & 4 ? within[2] : 1 - within[2]);
    }
    return around;
}

SHARED feature encode(const encoding *e, const feature *table, uint32_t level,
                      const float point[3]) {
    corners around = encoding_corners(e, level, point);
    feature sum = {0, 0};
    UNROLL
    for (int i = 0; i < CORNERS; i++) {
        feature entry = table[around.entry[i]];
        sum.x += around.weight[i] * entry.x;
        sum.y += around.weight[i] * entry.y;
    }
    return sum;
}

#endif
