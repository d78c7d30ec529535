/* For kernels whose threads work as a team, with memory that they share and barriers. On a GPU a
 * team is a thread block, and each of its threads is a lane. On the CPU it is one thread. */
#ifndef RF_KERNELS_TEAM_H
#define RF_KERNELS_TEAM_H

#include <string.h>

#include "base/portable.h"

#ifdef __CUDACC__
#define RF_TEAM static __device__ __forceinline__
#define RF_LANE threadIdx.x
#define RF_LANES blockDim.x
#define RF_ROLLED _Pragma("unroll 1") /* unrolling takes registers, and lowers occupancy */
#else
#define RF_TEAM static inline __attribute__((always_inline, unused))
#define RF_LANE 0U
#define RF_LANES 1U
#define RF_ROLLED
#endif

/* A loop whose iterations are shared among the lanes, in any order. */
#define RF_TEAM_FOR(index, count)                                                                  \
    RF_ROLLED for (uint32_t index = RF_LANE; (index) < (count); (index) += RF_LANES)

/* A pair of nested loops, for a team that forms rows of `width` lanes. Those rows share the
 * iterations of the outer loop, and the lanes of a row those of the inner one. */
#define RF_LANES_IN_ROW(width) RF_MIN(RF_LANES, width)
#define RF_TEAM_FOR_ROW(index, count, width)                                                       \
    RF_ROLLED for (uint32_t index = RF_LANE / RF_LANES_IN_ROW(width); (index) < (count);           \
                   (index) += RF_LANES / RF_LANES_IN_ROW(width))
#define RF_TEAM_FOR_COLUMN(index, count, width)                                                    \
    RF_ROLLED for (uint32_t index = RF_LANE % RF_LANES_IN_ROW(width); (index) < (count);           \
                   (index) += RF_LANES_IN_ROW(width))

/* For an array with an element for each of a lane's iterations of an inner loop of at most `width`:
 * its size, and the element for iteration `index`. */
#ifdef __CUDACC__
#define RF_LANE_ARRAY_SIZE(width) 1
#define RF_LANE_ARRAY_INDEX(index) 0
#else
#define RF_LANE_ARRAY_SIZE(width) (width)
#define RF_LANE_ARRAY_INDEX(index) (index)
#endif

/* Tells a GPU's compiler how many lanes the launch has, so that a short loop becomes an `if`. */
RF_TEAM void rf_team_assume_lanes(uint32_t lanes) {
#ifdef __CUDACC__
    __builtin_assume(RF_LANES == lanes && RF_LANE < lanes);
#else
    (void)lanes;
#endif
}

/* Zeroes memory whose address and size are multiples of 4. */
RF_TEAM void rf_team_clear(void *memory, size_t bytes) {
#ifdef __CUDACC__
    RF_TEAM_FOR(i, bytes / sizeof(uint32_t)) {
        ((uint32_t *)memory)[i] = 0;
    }
#else
    memset(memory, 0, bytes);
#endif
}

/* Writes eight bytes at a multiple of 8. A GPU's memcpy would write them one by one. */
RF_TEAM void rf_team_store_aligned(uint8_t *to, uint64_t bytes) {
#ifdef __CUDACC__
    *(uint64_t *)to = bytes;
#else
    memcpy(to, &bytes, sizeof bytes);
#endif
}

/* Waits for every lane, whose writes are then visible to all. */
RF_TEAM void rf_team_sync(void) {
#ifdef __CUDACC__
    __syncthreads();
#endif
}

#endif
