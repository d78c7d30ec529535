/* The trainer's work on a device. Each function returns a CLI status, and on a GPU queues its work
 * on the default stream, where the library's calls go too. */
#ifndef TRAIN_KERNELS_H
#define TRAIN_KERNELS_H

#include "adam.h"
#include "composite.h"
#include "encoding.h"
#include "pixel_pool.h"

/* A radiance field, with room to work on `capacity` samples. The arrays are on the device. */
typedef struct field {
    encoding encoding;
    float initial_density;
    size_t capacity;
    size_t parameter_count;
    float *parameters, *gradients; /* the network's WEIGHTS, then the encoding's table */
    moments *history;
    feature *features, *feature_gradients; /* [LEVELS][capacity] */
    radiance *shaded, *shaded_gradients;   /* [capacity] */
} field;

SHARED feature *table_in(float *parameters) {
    return (feature *)(parameters + WEIGHTS);
}

/* No count is zero. */
typedef struct kernels {
    /* Makes the device current and loads the code. */
    int (*start)(rf_device device);
    int (*wait)(void);
    int (*clear)(void *memory, size_t bytes);

    /* Forward: points to `features`, and those to densities or to `shaded`. */
    int (*encode)(const field *f, const float *points, size_t count);
    int (*densities)(const field *f, size_t count, float *densities);
    int (*shade)(const field *f, const marched_rays *rays);
    int (*render)(const field *f, const marched_rays *rays, float *colors);

    /* Backward: to `shaded_gradients`, to `feature_gradients`, and adding to `gradients`. */
    int (*compare)(const field *f, const marched_rays *rays, objective goal, float *errors);
    int (*shade_backward)(const field *f, const marched_rays *rays);
    int (*encode_backward)(const field *f, const float *points, size_t count);
    int (*update)(const field *f, adam_step step);

    int (*draw_pixels)(const pixel_pool *pool, uint64_t first_number, size_t count,
                       const rf_batch *batch);
} kernels;

#ifdef __cplusplus
extern "C" {
#endif
extern const kernels cpu_kernels, cuda_kernels;
#ifdef __cplusplus
}
#endif

#endif
