/* Opens the kernel's CPU clock on threads, so that it copies registers and stack into rings.
 * Threads and children that they start later inherit it. */
#pragma once

#include <sched.h>

#include "base/vec.h"
#include "samplers/perf_ring.h"

/* Every record has the pid and tid, the time and the event's id, in that order: at the start of
 * a sample and at the end of the others. A sample goes on with registers and stack. */
enum {
    PERF_IDENTITY_SIZE = 24,
    PERF_STACK_BYTES = 65528, /* the most that the kernel allows */
};

struct perf_config {
    uint64_t period_ns;
    uint32_t stack_bytes; /* a multiple of 8, up to PERF_STACK_BYTES */
    bool count_kernel;
    bool follow_children;
    bool start_at_exec;
};

struct perf_events {
    struct perf_event_attr attributes;
    VEC(struct perf_ring) rings;
    cpu_set_t cpus; /* those that have a ring, or were refused one */
    VEC(int) fds;
    bool rings_shrunk; /* for want of locked memory */
};

/* Opens the events on a first thread, disabled. These give 0 or an errno: ESRCH if the thread is
 * gone, ENOMEM if the rings cannot be had. */
int perf_events_init(struct perf_events *events, const struct perf_config *config, pid_t tid);
int perf_events_add_thread(struct perf_events *events, pid_t tid);

/* The CPUs that `tid` may run on now, and that are not in `events->cpus`. */
cpu_set_t perf_events_new_cpus(const struct perf_events *events, pid_t tid);

/* Opens a disabled event for a CPU that has come online. Gives 0 or an errno. */
int perf_events_add_on_cpu(struct perf_events *events, pid_t tid, int cpu);

void perf_events_deinit(struct perf_events *events);

void perf_events_enable(struct perf_events *events, bool enabled);

/* How long one busy CPU takes to fill its ring. */
uint64_t perf_events_fill_time_ns(const struct perf_events *events);
