#include "target/rank.h"

#include "base/text.h"
#include "target/procfs.h"

struct rank rank_read(pid_t pid)
{
    /* mpirun inside a Slurm job has both, and Slurm's then counts its daemons. */
    static const char *const names[] = {
        "OMPI_COMM_WORLD_RANK=", "PMIX_RANK=", "PMI_RANK=", "SLURM_PROCID="};
    size_t size = 0;
    AUTO_FREE char *variables = procfs_read_all(&size, "%d/environ", pid);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        for (size_t at = 0; at < size; at += strlen(variables + at) + 1) {
            if (!text_starts_with(variables + at, names[i]))
                continue;
            const char *digits = variables + at + strlen(names[i]);
            char *end;
            unsigned long rank = strtoul(digits, &end, 10);
            if (end > digits && !*end && rank < INT32_MAX)
                return (struct rank){.number = rank + 1, .level = i};
        }
    }
    return (struct rank){0};
}
