/* For arithmetic that is written once and compiled both as C and as CUDA. */
#ifndef TRAIN_PORTABLE_H
#define TRAIN_PORTABLE_H

#include "splitmix64.h"

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __CUDACC__
#define SHARED static __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#else
#define SHARED static inline __attribute__((unused))
#define UNROLL _Pragma("GCC unroll 8")
#endif

/* A NaN becomes `low`, so that it never reaches an index. */
SHARED float clamp(float value, float low, float high) {
    return value > low ? (value < high ? value : high) : low;
}

/* From 0 to below 1. */
SHARED float random_fraction(uint64_t key, uint64_t index) {
    return (float)(splitmix64(key, index) >> 40) / (1 << 24);
}

/* splitmix64(seed, use) is the key for one use of the run's seed. */
enum { RANDOM_WEIGHTS, RANDOM_BACKGROUNDS, RANDOM_PIXELS };

#endif
