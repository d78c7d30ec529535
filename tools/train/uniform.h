/* The baseline that a stream is measured against: every training pixel in device memory, and each
 * ray drawn independently among the usable ones. Functions return a CLI status. */
#ifndef TRAIN_UNIFORM_H
#define TRAIN_UNIFORM_H

#include "model/pixel_pool.h"
#include "scene.h"

typedef struct uniform_order {
    rf_device device;
    pixel_pool pool;
    rf_rig *rig;
    uint64_t position; /* the number of the next ray */
    size_t max_rays, fitted_before;
} uniform_order;

/* Decodes the training images on all cores. Close it even if opening fails. */
int uniform_open(uniform_order *order, const settings *s, const scene *world, size_t max_rays);
void uniform_close(uniform_order *order);

/* What rf_stream_march does for a stream. The batch needs `image` and `pixel` too. */
int uniform_march(uniform_order *order, rf_marcher *marcher, const rf_grid *grid,
                  const rf_march_options *options, const rf_batch *batch, const rf_samples *samples,
                  rf_march_result *result);

#endif
