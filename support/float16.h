/* IEEE 754 half-precision numbers, held as their 16 bits, for C and CUDA. */
#ifndef RAYFEED_SUPPORT_FLOAT16_H
#define RAYFEED_SUPPORT_FLOAT16_H

#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define HALF_INLINE static __host__ __device__ __forceinline__
#else
#define HALF_INLINE static inline __attribute__((unused))
#endif

/* Exact, since a float holds every half. */
HALF_INLINE float half_to_float(uint16_t number) {
    const uint32_t exponent = number >> 10 & 31, fraction = number & 1023;
    const uint32_t bits = (exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13;
    float value;
    memcpy(&value, &bits, sizeof value);
    if (exponent == 0)
        value = (float)fraction / (1 << 24);
    return number >> 15 ? -value : value;
}

/* Rounds to the nearest half, and a tie to the even one. From 65,520 up it gives infinity. */
HALF_INLINE uint16_t half_from_float(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    const uint32_t sign = bits >> 16 & 0x8000, magnitude = bits & 0x7fffffff;
    const uint32_t exponent = magnitude >> 23;
    if (magnitude > 0x7f800000) /* NaN */
        return (uint16_t)(sign | 0x7e00);
    if (exponent > 142)
        return (uint16_t)(sign | 0x7c00);
    if (exponent < 102)
        return (uint16_t)sign;
    const int is_subnormal = exponent < 113;
    const uint32_t dropped_bits = is_subnormal ? 126 - exponent : 13;
    const uint32_t wide =
        is_subnormal ? (magnitude & 0x7fffff) | 0x800000 : magnitude - (112 << 23);
    const uint32_t rounding = (1U << (dropped_bits - 1)) - 1 + (wide >> dropped_bits & 1);
    return (uint16_t)(sign | (wide + rounding) >> dropped_bits);
}

#endif
