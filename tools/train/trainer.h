/* All that training and evaluation work with. Functions return a CLI status. */
#ifndef TRAIN_TRAINER_H
#define TRAIN_TRAINER_H

#include "model/model.h"
#include "scene.h"
#include "uniform.h"

/* Test views are rendered in blocks that match the store's tiles, so that each is decoded once. */
enum { BLOCK_SIDE_PX = 256, BLOCK_RAYS = BLOCK_SIDE_PX * BLOCK_SIDE_PX };

typedef struct trainer {
    const settings *settings;
    const scene *world;
    rf_device device;
    model model;

    rf_stream *stream;     /* the rays come from here, */
    uniform_order uniform; /* or from here if it is NULL */
    rf_grid *grid;
    rf_marcher *marcher;
    rf_batch batch;  /* with room for max_rays, and for a block */
    size_t max_rays; /* in a step */
    rf_samples samples;
    float *densities; /* [samples.capacity], for grid updates */

    uint64_t rays_seen, samples_seen;
    double seconds;
} trainer;

/* Allocates all that training will need. Close it even if opening fails. */
int trainer_open(trainer *t, const settings *s, const scene *world);
void trainer_close(trainer *t);

int train(trainer *t);

/* Sums over the views that were scored. */
typedef struct score {
    uint32_t views;
    double psnr_sum;
    uint64_t scored_pixels, usable_pixels; /* they differ if --test-size thinned out a view */
} score;

/* Scores the scene's test views on white, and writes their renders. */
int evaluate(trainer *t, score *total);

#endif
