/* The optimiser. */
#ifndef TRAIN_ADAM_H
#define TRAIN_ADAM_H

#include "portable.h"

#define ADAM_BETA_1 0.9F
#define ADAM_BETA_2 0.99F

typedef struct __attribute__((aligned(8))) moments {
    float mean, square;
} moments;

typedef struct adam_step {
    float rate; /* with the correction for the moments' bias */
    float gradient_scale;
} adam_step;

/* Uses up the gradient. Table entries that no sample touched stay as they are, which saves most of
 * the memory traffic; so does a parameter whose gradient overflowed half precision. */
SHARED void adam_update(adam_step step, float *parameter, float *gradient, moments *history) {
    float slope = *gradient * step.gradient_scale;
    if (slope == 0)
        return;
    *gradient = 0;
    if (!isfinite(slope))
        return;
    moments next = *history;
    next.mean += (1 - ADAM_BETA_1) * (slope - next.mean);
    next.square += (1 - ADAM_BETA_2) * (slope * slope - next.square);
    *history = next;
    *parameter -= step.rate * next.mean / (sqrtf(next.square) + 1e-15F);
}

#endif
