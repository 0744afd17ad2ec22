/* Samples threads that make many system calls, from their own CPUs.
 *
 * A stop from another CPU takes microseconds to arrive, and lands at any call that returns
 * meanwhile; so it never sees the code that follows a call. And /proc does not tell a thread that
 * runs from one that is queued, mostly in the call that it was woken from. So sprof sleeps on such
 * a thread's CPU. Its timer interrupts whatever runs there, and the scheduler's stamps tell which
 * thread that was. */
#pragma once

#include "target/procfs.h"

struct engine;
struct watch;

/* Of one thread. */
struct visit {
    double call_share; /* of its latest samples, those in system calls */
    bool is_wanted;
    struct sched_times seen; /* its counts at the last visit to its CPU */
    uint64_t ran_ns;         /* when those last showed that it had run */
};

struct visits {
    VEC(struct watch *) wanted;
    bool are_impossible;    /* this kernel does not give the stamps */
    int cpu;                /* to be on, or -1 */
    unsigned cpu_count;     /* of those that take turns */
    unsigned visits_left;   /* in this CPU's turn */
    uint64_t due_ns;        /* NEVER until the next has been planned */
    uint64_t last_ns;       /* when the one before was due */
    uint64_t own_queued_ns; /* sprof's, as it went to sleep */
    double late_share;      /* of the latest visits that found a thread */
    size_t next_candidate;
};

void visits_init(struct visits *visits);
void visits_deinit(struct visits *visits);

/* Learns from a stop whether its thread needs visits. */
void visits_see_stop(struct engine *engine, struct watch *watch, bool is_in_call);

/* Whether visits sample the thread now, so that polls must not. */
bool visits_cover(const struct engine *engine, const struct watch *watch);

/* Call first on waking. If a visit is due, it samples the thread that sprof has displaced. */
void visits_run(struct engine *engine);

/* Call before sleeping. Chooses the CPU, and gives the time of the next visit, or NEVER. */
uint64_t visits_plan(struct engine *engine);

/* For a thread that is about to be freed. */
void visits_remove(struct visits *visits, struct watch *watch);
