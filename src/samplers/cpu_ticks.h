/* A perf event on each online CPU, whose ticks run a BPF program. */
#pragma once

#include <linux/perf_event.h>

#include "base/vec.h"

/* Set the first two members, and zero the rest. */
struct cpu_ticks {
    struct perf_event_attr attributes;
    int program_fd; /* borrowed */
    bool is_on;
    VEC(int) fds; /* by CPU; or -1 */
};

/* Opens the events that are missing. Gives 0, or the errno of the first that failed. */
int cpu_ticks_follow_cpus(struct cpu_ticks *ticks);

void cpu_ticks_enable(struct cpu_ticks *ticks, bool is_on);
void cpu_ticks_deinit(struct cpu_ticks *ticks);
