/* Volume rendering of one ray, and the gradient of its squared error. */
#ifndef TRAIN_COMPOSITE_H
#define TRAIN_COMPOSITE_H

#include "network.h"

#include <rayfeed.h>

/* Samples behind this transmittance are hidden: they give no colour and get no gradient. */
#define HIDDEN 1e-4F

/* Rows of a batch, with the samples that marching gave them. */
typedef struct marched_rays {
    rf_batch batch;
    rf_samples samples;
    size_t first, count;
    size_t sample_count;
    uint64_t first_number; /* of row 0, among all the rays of the run */
} marched_rays;

typedef struct objective {
    uint64_t background_key;
    /* Nearer than this, gradients shrink with the square of the distance. Rays crowd together in
     * front of a camera, and would otherwise grow floaters there. 0 for exact gradients. */
    float damping_distance;
} objective;

SHARED float over(float color, float alpha, float background) {
    return alpha * color + (1 - alpha) * background;
}

/* Returns the index after the ray's last visible sample. */
SHARED int64_t composite(const rf_samples *samples, const radiance *shaded, size_t row,
                         const float background[3], float color[3]) {
    int64_t i = samples->packed_info[2 * row], end = i + samples->packed_info[2 * row + 1];
    float transmittance = 1, sum[3] = {0, 0, 0};
    for (; i < end && transmittance > HIDDEN; i++) {
        radiance here = shaded[i];
        float passed = expf(-here.density * (samples->t_end[i] - samples->t_start[i]));
        for (int c = 0; c < 3; c++)
            sum[c] += transmittance * (1 - passed) * here.color[c];
        transmittance *= passed;
    }
    for (int c = 0; c < 3; c++)
        color[c] = sum[c] + transmittance * background[c];
    return i;
}

SHARED void render_ray(const marched_rays *rays, const radiance *shaded, size_t row,
                       float *colors) {
    const float white[3] = {1, 1, 1};
    composite(&rays->samples, shaded, row, white, &colors[3 * row]);
}

/* Returns the squared error, and writes its gradient for each visible sample. Pixel and render go
 * on the same random background, so that the model can match alpha only by its own opacity. */
SHARED float compare_ray(const marched_rays *rays, const radiance *shaded, size_t row,
                         objective goal, radiance *gradients) {
    const rf_samples *samples = &rays->samples;
    float background[3], behind[3], error[3];
    for (int c = 0; c < 3; c++)
        background[c] = random_fraction(goal.background_key, 3 * (rays->first_number + row) + c);
    int64_t end = composite(samples, shaded, row, background, behind);
    for (int c = 0; c < 3; c++)
        error[c] =
            behind[c] - over(rays->batch.color[3 * row + c], rays->batch.alpha[row], background[c]);

    float transmittance = 1;
    for (int64_t i = samples->packed_info[2 * row]; i < end; i++) {
        radiance here = shaded[i], gradient = {{0, 0, 0}, 0};
        float thickness = here.density * (samples->t_end[i] - samples->t_start[i]);
        float passed = expf(-thickness), weight = transmittance * (1 - passed);
        float t = samples->t_end[i];
        float nearness = t < goal.damping_distance ? t / goal.damping_distance : 1;
        transmittance *= passed;
        for (int c = 0; c < 3; c++) {
            float color = here.color[c], slope = 2 * error[c] * nearness * nearness;
            behind[c] -= weight * color;
            gradient.color[c] = slope * weight * color * (1 - color);
            gradient.density += slope * thickness * (transmittance * color - behind[c]);
        }
        gradients[i] = gradient;
    }
    return error[0] * error[0] + error[1] * error[1] + error[2] * error[2];
}

#endif
