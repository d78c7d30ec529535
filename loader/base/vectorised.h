/* Loops over bytes are plain C in shapes that compilers vectorise. On x86-64, a function that is
 * marked RF_VECTORISED is also compiled for AVX2, and the dynamic loader picks the one that the
 * processor has. What it calls must be RF_INLINED to get the same. */
#ifndef RF_BASE_VECTORISED_H
#define RF_BASE_VECTORISED_H

#include <stdint.h>
#include <string.h>

/* ThreadSanitizer would instrument the ifunc resolver, which runs before the sanitizer is set
 * up. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) &&                            \
    !defined(__SANITIZE_THREAD__) && !defined(RF_PORTABLE)
#define RF_VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define RF_VECTORISED
#endif

#define RF_INLINED static inline __attribute__((always_inline))

/* Some loops take whole vectors of this size, and so touch up to that much past their arrays. */
#define RF_VECTOR_BYTES 32

/* Packs eight bytes that are 0 or 1 into bits. The multiplication gathers them in its top byte. */
RF_INLINED uint8_t rf_bits_of_flags(const uint8_t flags[8]) {
    uint64_t word;
    memcpy(&word, flags, sizeof word);
    return (uint8_t)(word * UINT64_C(0x0102040810204080) >> 56);
}

#endif
