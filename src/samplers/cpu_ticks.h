/* A perf event on each online CPU, whose ticks run a BPF program. */
#pragma once

#include <linux/perf_event.h>
#include <sched.h>
#include <stdint.h>

#include "base/vec.h"

struct cpu_tick {
    int fd;              /* or -1 */
    uint64_t enabled_ns; /* for how long it had been enabled at the last check */
};

/* Set the first two members, and zero the rest. */
struct cpu_ticks {
    struct perf_event_attr attributes;
    int program_fd; /* borrowed */
    bool is_on;
    VEC(struct cpu_tick) cpus;
};

/* Opens the events that are missing, or have ended, and adds their CPUs to `opened`. Gives 0, or
 * the errno of the first that failed. */
int cpu_ticks_follow_cpus(struct cpu_ticks *ticks, cpu_set_t *opened);

void cpu_ticks_enable(struct cpu_ticks *ticks, bool is_on);
void cpu_ticks_deinit(struct cpu_ticks *ticks);
