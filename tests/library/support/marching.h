/* Marching rays from the host, and bringing their samples back. */
#ifndef TESTS_MARCHING_H
#define TESTS_MARCHING_H

#include "grids.h"

/* Rays in host memory. `near` and `far` may be NULL. */
typedef struct {
    float *origin, *direction, *near, *far;
    size_t count;
    uint64_t first_number;
} host_rays;

typedef struct {
    float t_start, t_end, position[3];
} sample;

/* The samples of ray i are samples[first[i] .. first[i + 1]). */
typedef struct {
    sample *samples;
    size_t *first;
    size_t ray_count, sample_count, invalid_rays;
} sample_list;

/* Unit rays through the box, from inside it and from up to `reach` box sizes from its centre. */
host_rays random_rays(const rf_box *box, size_t count, double reach);
void free_host_rays(host_rays *rays);
rf_rays upload_rays(rf_device device, const host_rays *rays);
void release_rays(rf_device device, const rf_rays *rays);

rf_march_options steps_of(float step_size);
rf_marcher *open_marcher(rf_device device, size_t max_rays);

/* Every array, each with a guard. */
rf_samples guarded_samples(rf_device device, size_t capacity, size_t rows);
void release_samples(rf_device device, const rf_samples *samples, size_t rows);

/* Appends what a call gave for the rows from `first_row` on, and checks how it is packed. */
void collect_samples(sample_list *list, rf_device device, const rf_samples *samples,
                     size_t first_row, const rf_march_result *result);

/* In one call, which must take all rays. */
sample_list march(const test_grid *grid, const host_rays *rays, rf_march_options options);

size_t samples_of_ray(const sample_list *list, size_t ray);

/* Bit for bit, `found` must be the samples of `expected` from ray `first_ray` on. */
void assert_same_samples(const sample_list *found, const sample_list *expected, size_t first_ray);
void free_samples(sample_list *list);

#endif
