/* Opens the kernel's CPU clock on threads, so that it copies registers and stack into rings.
 * Threads and children that they start later inherit it. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "engine/perf_ring.h"

/* Every record has the pid and tid, the time and the event's id, in that order: at the start of
 * a sample and at the end of the others. A sample goes on with registers and stack. */
enum {
    PERF_IDENTITY_SIZE = 24,
    PERF_STACK_BYTES = 65528, /* the most that the kernel allows */
};

struct perf_config {
    uint64_t period_ns;
    bool count_kernel;
    bool follow_children;
    bool start_at_exec;
};

struct perf_events {
    struct perf_event_attr attributes;
    VEC(struct perf_ring) rings;
    VEC(int) fds;
    /* The events opened on one thread, and those inherited from them, are one source. */
    struct map sources; /* by event id */
    uint64_t source_count;
    bool rings_shrunk; /* for want of locked memory */
};

/* Opens the events on a first thread, disabled. These give 0 or an errno: ESRCH if the thread is
 * gone, ENOMEM if the rings cannot be had. */
int perf_events_init(struct perf_events *events, const struct perf_config *config, pid_t tid);
int perf_events_add_thread(struct perf_events *events, pid_t tid);
void perf_events_deinit(struct perf_events *events);

void perf_events_enable(struct perf_events *events, bool enabled);

/* How long one busy CPU takes to fill its ring. */
uint64_t perf_events_fill_time_ns(const struct perf_events *events);
