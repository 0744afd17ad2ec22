/* A process's rank in a parallel job, which launchers put in its environment. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* A zeroed one is no rank. */
struct rank {
    uint64_t number; /* plus one */
    /* How many better variables the process lacks. A launcher may have a rank from an outer one, as
     * mpirun has from Slurm. So in one job, only the ranks with the lowest level count. */
    uint64_t level;
};

/* None if the process has ended. */
struct rank rank_read(pid_t pid);
