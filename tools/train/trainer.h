/* All that training and evaluation work with. Functions return a CLI status. */
#ifndef TRAIN_TRAINER_H
#define TRAIN_TRAINER_H

#include "model/model.h"
#include "scene.h"
#include "uniform.h"

typedef struct trainer {
    const settings *settings;
    const scene *world;
    rf_device device;
    model model;

    rf_stream *stream;     /* the rays come from here, */
    uniform_order uniform; /* or from here if it is NULL */
    rf_grid *grid;
    rf_marcher *marcher;
    rf_batch batch; /* with room for max_rays */
    size_t max_rays;
    rf_samples samples;
    float *densities; /* [samples.capacity], for grid updates */

    uint64_t rays_seen, samples_seen;
    double seconds;
} trainer;

/* Allocates all that training will need. Close it even if opening fails. */
int trainer_open(trainer *t, const settings *s, const scene *world);
void trainer_close(trainer *t);

int train(trainer *t);

/* The mean PSNR of the scene's test views on white, or NaN if it has none. Writes the renders. */
int evaluate(trainer *t, double *psnr);

#endif
