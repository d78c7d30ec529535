/* How a node's cores are shared among the ranks that torchrun, srun or mpirun started on it. */
#ifndef RF_BASE_LAUNCHER_H
#define RF_BASE_LAUNCHER_H

#include <stdint.h>

/* This rank's part of the cores, which may be 0. With `local_ranks` at 0 it asks the launcher. */
uint32_t rf_rank_cores(uint32_t local_ranks);

#endif
