/* Says why the program's threads were queued for a CPU: for a quota, for other processes, or for
 * each other. */
#pragma once

#include <sched.h>

#include "base/notes.h"
#include "target/cgroup.h"
#include "target/procfs.h"

/* A zeroed one has not been started. */
struct contention {
    uint64_t start_ns;
    time_list idle_ns; /* of each CPU, at the start */
    struct cpu_quota quota;
    uint64_t throttled_ns; /* by that quota, at the start */
};

/* For the start of each results file. */
void contention_start(struct contention *contention, pid_t program, uint64_t now_ns);
void contention_deinit(struct contention *contention);

/* Since the start. */
struct cpu_demand {
    cpu_set_t cpus; /* that the program may use */
    uint64_t runnable_ns;
    uint64_t sampled_cpu_ns; /* the program's, while it was sampled */
    uint64_t cpu_ns, profiler_cpu_ns;
};

/* Adds a note if the runnable time is notable. */
void contention_explain(const struct contention *contention, const struct cpu_demand *demand,
                        uint64_t now_ns, const struct notes *notes);
