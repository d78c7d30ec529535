/* For kernels whose threads work as a team, with memory that they share and barriers. On a GPU a
 * team is a thread block, and each of its threads is a lane. On the CPU it is one thread. */
#ifndef RF_KERNELS_TEAM_H
#define RF_KERNELS_TEAM_H

#include "base/portable.h"

#ifdef __CUDACC__
#define RF_TEAM static __device__ __forceinline__
#define RF_LANE threadIdx.x
#define RF_LANES blockDim.x
#else
#define RF_TEAM static inline __attribute__((always_inline, unused))
#define RF_LANE 0U
#define RF_LANES 1U
#endif

/* A loop whose turns are shared among the lanes, in any order. */
#define RF_TEAM_FOR(index, count)                                                                  \
    for (uint32_t index = RF_LANE; (index) < (count); (index) += RF_LANES)

/* Waits for every lane, whose writes are then visible to all. */
RF_TEAM void rf_team_sync(void) {
#ifdef __CUDACC__
    __syncthreads();
#endif
}

#endif
