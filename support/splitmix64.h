/* SplitMix64, for C and CUDA. Ray orders and stores depend on it, so its results never change. */
#ifndef RAYFEED_SUPPORT_SPLITMIX64_H
#define RAYFEED_SUPPORT_SPLITMIX64_H

#include <stdint.h>

/* The generator adds this to its state for each output. */
#define SPLITMIX64_INCREMENT 0x9e3779b97f4a7c15ULL

#ifdef __CUDACC__
#define SPLITMIX64_INLINE static __host__ __device__ __forceinline__
#else
#define SPLITMIX64_INLINE static inline __attribute__((unused))
#endif

/* Output number `index` for a seed. With no state to carry, any thread can compute any output. */
SPLITMIX64_INLINE uint64_t splitmix64(uint64_t seed, uint64_t index) {
    uint64_t bits = seed + (index + 1) * SPLITMIX64_INCREMENT;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9ULL;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebULL;
    return bits ^ (bits >> 31);
}

#endif
