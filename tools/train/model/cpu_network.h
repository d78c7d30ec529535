/* The network's entries in cpu_kernels. */
#ifndef TRAIN_CPU_NETWORK_H
#define TRAIN_CPU_NETWORK_H

#include "kernels.h"

int cpu_densities(const field *f, size_t count, float *densities);
int cpu_shade(const field *f, const marched_rays *rays);
int cpu_shade_backward(const field *f, const marched_rays *rays);

#endif
