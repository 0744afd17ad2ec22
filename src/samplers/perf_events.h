/* Opens the kernel's CPU clock, or a counter, so that it copies registers and stack into rings.
 * The events are on threads, and are then inherited by what those start; or on whole CPUs. */
#pragma once

#include <sched.h>

#include "base/vec.h"
#include "samplers/counters.h"
#include "samplers/perf_ring.h"

/* Every record has the pid and tid, the time and the event's id, in that order: at the start of
 * a sample and at the end of the others. A sample goes on with its period and the kernel's
 * frames, if the attributes ask for those, and then with registers and stack. */
enum {
    PERF_IDENTITY_SIZE = 24,
    PERF_STACK_BYTES = 65528, /* the most that the kernel allows */
    /* In place of a thread's id: */
    PERF_EVERY_THREAD = -1,
    PERF_NO_THREAD = 0, /* only the rings are made */
};

struct perf_config {
    uint64_t period_ns;
    const struct counter *counter; /* borrowed; or NULL for the clock */
    uint32_t
        stack_bytes; /* a multiple of 8, up to PERF_STACK_BYTES; 0 for sideband records alone */
    bool count_kernel, with_kernel_frames;
    bool follow_children;
    bool start_at_exec;
};

/* What is counted and how often it ticks, for an event that starts disabled. */
struct perf_event_attr perf_tick_attributes(const struct perf_config *config);

struct perf_events {
    struct perf_event_attr attributes;
    uint64_t period_ns;
    VEC(struct perf_ring) rings;
    cpu_set_t cpus; /* those that have a ring, or were refused one */
    VEC(int) fds;
    bool rings_shrunk; /* for want of locked memory */
};

/* Opens the events on a first thread, disabled. These two give 0 or an errno: ESRCH if the thread
 * is gone, ENOMEM if the rings cannot be had. */
int perf_events_init(struct perf_events *events, const struct perf_config *config, pid_t tid);
int perf_events_add_thread(struct perf_events *events, pid_t tid);

/* Closes the events of threads that have ended with all that they started. Gives how many. */
size_t perf_events_close_ended(struct perf_events *events);

/* The CPUs that `tid` may run on now, and that are not in `events->cpus`. */
cpu_set_t perf_events_new_cpus(const struct perf_events *events, pid_t tid);

/* Opens a disabled event for a CPU that has come online. Gives 0 or an errno. */
int perf_events_add_on_cpu(struct perf_events *events, pid_t tid, int cpu);

void perf_events_deinit(struct perf_events *events);

void perf_events_enable(struct perf_events *events, bool enabled);

/* How long one busy CPU takes to fill its ring. */
uint64_t perf_events_fill_time_ns(const struct perf_events *events);

/* All that the kernel has counted so far, in threads that have ended too. */
uint64_t perf_events_count(const struct perf_events *events);
