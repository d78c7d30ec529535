/* For arithmetic that is written once and compiled both as C and as CUDA. */
#ifndef RF_BASE_PORTABLE_H
#define RF_BASE_PORTABLE_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __CUDACC__
#define RF_SHARED static __host__ __device__ __forceinline__
#else
#define RF_SHARED static inline __attribute__((unused))
#endif

/* Before a short loop over an array that should stay in registers. */
#if defined(__CUDA_ARCH__)
#define RF_UNROLLED _Pragma("unroll")
#elif defined(__CUDACC__)
#define RF_UNROLLED
#else
#define RF_UNROLLED _Pragma("GCC unroll 8")
#endif

#define RF_MIN(a, b) ((a) < (b) ? (a) : (b))
#define RF_MAX(a, b) ((a) > (b) ? (a) : (b))

RF_SHARED uint64_t rf_divide_up(uint64_t value, uint64_t divisor) {
    return value / divisor + (value % divisor != 0);
}

RF_SHARED uint64_t rf_round_up(uint64_t value, uint64_t multiple) {
    return rf_divide_up(value, multiple) * multiple;
}

/* The bits that it takes to number `count` things. */
RF_SHARED uint32_t rf_bits_for(uint64_t count) {
    uint32_t bits = 0;
    while (((uint64_t)1 << bits) < count)
        bits++;
    return bits;
}

#endif
