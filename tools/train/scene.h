/* A store's views, and the space to train in. */
#ifndef TRAIN_SCENE_H
#define TRAIN_SCENE_H

#include "settings.h"

typedef struct scene {
    rf_store *store;
    uint32_t train_count, test_count;
    uint32_t *train_images, *test_images; /* indices in the store */
    rf_camera *cameras;                   /* of the training images */

    bool unbounded;
    double bounds[2][3];    /* in the dataset's coordinates */
    double transform[3][4]; /* centres them, with their longest side from -1 to 1 */
    rf_grid_options grid;
    rf_march_options march;
    float damping_distance; /* for the model's objective */
} scene;

/* Returns a CLI status. Close it even if opening fails. */
int scene_open(scene *world, const settings *s);
void scene_close(scene *world);

#endif
