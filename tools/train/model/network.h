/* The network's shape: two layers from features to density, and three more to colour.
 *
 * A sample's activations are one row, in which each layer's outputs follow its inputs:
 *
 *     features 32 | hidden 64 | geometry 16, view 16 | hidden 64 | hidden 64 | colour 16
 *
 * The first geometry column is the log of the density. Three colour columns are used; the rest pad
 * the layer to whole 16x16 tiles. The backward pass replaces each activation with its gradient. */
#ifndef TRAIN_NETWORK_H
#define TRAIN_NETWORK_H

#include "portable.h"

enum { DENSITY_LAYERS = 2, LAYERS = 5, WIDEST_LAYER = 64, WEIGHTS = 10240, VIEW_TERMS = 16 };
enum { DENSITY_COLUMN = 96, VIEW_COLUMN = 112, COLOR_COLUMN = 256, COLUMNS = 272 };

typedef struct layer {
    int first_column;
    int inputs, outputs;
    int first_weight; /* of its matrix, [inputs][outputs] */
    bool rectified;   /* a ReLU follows */
} layer;

SHARED layer layer_at(int index) {
    const layer layers[LAYERS] = {{0, 32, 64, 0, true},
                                  {32, 64, 16, 2048, false},
                                  {96, 32, 64, 3072, true},
                                  {128, 64, 64, 5120, true},
                                  {192, 64, 16, 9216, false}};
    return layers[index];
}

SHARED layer layer_of_weight(int weight) {
    layer found = layer_at(0);
    UNROLL
    for (int index = 1; index < LAYERS; index++)
        if (layer_at(index).first_weight <= weight)
            found = layer_at(index);
    return found;
}

/* What the network says of a sample. Its gradient has the same form, but is taken with respect to
 * the network's outputs, before the two functions below. */
typedef struct __attribute__((aligned(16))) radiance {
    float color[3];
    float density;
} radiance;

SHARED float output_color(float output) {
    return 1 / (1 + expf(-output));
}

SHARED float output_density(float output, float initial_density) {
    return initial_density * expf(clamp(output, -30, 15));
}

/* The real spherical harmonics up to degree 3, of a unit vector. */
SHARED void view_terms(const float direction[3], float terms[VIEW_TERMS]) {
    float x = direction[0], y = direction[1], z = direction[2];
    float xx = x * x, yy = y * y, zz = z * z;
    terms[0] = 0.282095F;
    terms[1] = 0.488603F * y;
    terms[2] = 0.488603F * z;
    terms[3] = 0.488603F * x;
    terms[4] = 1.092548F * x * y;
    terms[5] = 1.092548F * y * z;
    terms[6] = 0.315392F * (3 * zz - 1);
    terms[7] = 1.092548F * x * z;
    terms[8] = 0.546274F * (xx - yy);
    terms[9] = 0.590044F * y * (3 * xx - yy);
    terms[10] = 2.890611F * x * y * z;
    terms[11] = 0.457046F * y * (5 * zz - 1);
    terms[12] = 0.373176F * z * (5 * zz - 3);
    terms[13] = 0.457046F * x * (5 * zz - 1);
    terms[14] = 1.445306F * z * (xx - yy);
    terms[15] = 0.590044F * x * (xx - 3 * yy);
}

#endif
