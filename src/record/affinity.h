/* Which CPUs the program and sprof run on. */
#pragma once

#include <sched.h>

#include "base/error.h"
#include "target/tasks.h"

struct own_mask {
    pid_t tid;
    cpu_set_t cpus;
};

/* A zeroed one has changed nothing. */
struct program_affinity {
    cpu_set_t imposed;
    VEC(struct own_mask) own; /* as they were before the first change */
};

MUST_USE struct error *program_affinity_set(struct program_affinity *affinity,
                                            const struct tasks *tasks, const cpu_set_t *cpus);

/* Gives every thread its own mask back, unless it has chosen another since. */
void program_affinity_restore(struct program_affinity *affinity, const struct tasks *tasks);
void program_affinity_deinit(struct program_affinity *affinity);

struct placement {
    cpu_set_t allowed, current;
    int visited_cpu; /* where the main thread is, apart from the others; or -1 */
};

/* Also asks the scheduler to wake this thread on time. Children would inherit both, so call it
 * after the program is forked. */
void placement_init(struct placement *placement);

MUST_USE struct error *placement_allow(struct placement *placement, const cpu_set_t *cpus);

/* Keeps sprof's threads off the CPUs that the program is using, if there are others. */
void placement_avoid(struct placement *placement, const cpu_set_t *busy);

/* Puts this thread alone on one CPU; or, with -1, back with the others. */
void placement_visit(struct placement *placement, int cpu);
