/* A hash-grid NeRF on the CPU or a GPU. Functions return a CLI status; arrays are on the device. */
#ifndef TRAIN_MODEL_H
#define TRAIN_MODEL_H

#include "kernels.h"

typedef struct model_options {
    rf_device device; /* RF_DEVICE_CPU or RF_DEVICE_CUDA_AT(n) */
    float half_side[3];
    bool unbounded;
    float step_size;        /* between samples; it sets the initial density */
    float damping_distance; /* see objective */
    uint32_t resolution;    /* of the finest level, for a cube of the same volume */
    uint32_t table_bits;    /* a level has at most 2^table_bits entries */
    uint32_t capacity;      /* the most samples in one call, and the most training rays */
    uint64_t seed;
} model_options;

typedef struct model {
    rf_device device;
    const kernels *run;
    field field;
    float *errors; /* [capacity], each training ray's squared error */
    objective goal;
    uint32_t updates;
} model;

const kernels *kernels_for(rf_device device);

/* Close it even if opening fails. */
int model_open(model *m, const model_options *options);
void model_close(model *m);

int model_densities(model *m, const float *points, size_t count, float *densities);

/* Writes each ray's colour on white to its row of `colors`. */
int model_render(model *m, const marched_rays *rays, float *colors);

/* Adds the gradient of the rays' summed squared error to the field's. */
int model_backward(model *m, const marched_rays *rays);

/* The summed squared error that model_backward has just found for these rays. Blocks. */
int model_error(const model *m, const marched_rays *rays, double *error);

/* One step of Adam, with the gradient of `ray_count` rays. */
int model_update(model *m, float learning_rate, size_t ray_count);

#endif
