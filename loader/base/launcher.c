#include "base/launcher.h"

#include <stdlib.h>
#include <string.h>

#include "base/host.h"
#include "base/portable.h"

/* 0 if the variable is not set. */
static uint64_t number_in(const char *variable) {
    const char *text = getenv(variable);
    return text ? strtoull(text, NULL, 10) : 0;
}

/* srun lists the tasks of all nodes, as in "4(x2),3". A batch script has no such list. */
static uint64_t slurm_ranks(void) {
    uint64_t node = number_in("SLURM_NODEID");
    for (char *rest = getenv("SLURM_STEP_TASKS_PER_NODE"); rest;) {
        const uint64_t tasks = strtoull(rest + (*rest == ','), &rest, 10);
        const uint64_t nodes = strncmp(rest, "(x", 2) == 0 ? strtoull(rest + 2, NULL, 10) : 1;
        if (node < nodes)
            return tasks;
        node -= nodes;
        rest = strchr(rest, ',');
    }
    return 0;
}

/* Open MPI; MPICH and Intel MPI; MVAPICH. */
static uint64_t mpi_ranks(void) {
    return RF_MAX(RF_MAX(number_in("OMPI_COMM_WORLD_LOCAL_SIZE"), number_in("MPI_LOCALNRANKS")),
                  number_in("MV2_COMM_WORLD_LOCAL_SIZE"));
}

uint32_t rf_rank_cores(uint32_t local_ranks) {
    const uint64_t own = rf_cpu_count();
    const uint64_t sharing = local_ranks ? local_ranks : number_in("LOCAL_WORLD_SIZE");
    if (sharing)
        return (uint32_t)(own / sharing);

    /* srun and mpirun may have bound this rank to its part already, so under them the job's cores
     * are divided, and not the rank's own. */
    const uint64_t by_mpirun = mpi_ranks(), ranks = by_mpirun ? by_mpirun : slurm_ranks();
    if (ranks < 2)
        return (uint32_t)own;
    const uint64_t by_slurm = number_in("SLURM_CPUS_ON_NODE");
    const uint64_t all = by_slurm ? RF_MAX(by_slurm, own) : rf_unbound_cpu_count();
    return (uint32_t)RF_MIN(own, all / ranks);
}
