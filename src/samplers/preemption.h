/* Moves the calling thread to the CPU of one of the program's. That one cannot run meanwhile, so
 * what is found out about it still holds when it is asked to stop. */
#pragma once

#include <sched.h>

#include "target/tasks.h"

/* A zeroed one has not begun. */
struct preemption {
    cpu_set_t home;
    bool has_moved;
};

enum preemption_outcome {
    PREEMPTION_MADE,
    PREEMPTION_NEEDLESS, /* the thread is asleep, or gone */
    PREEMPTION_MISSED,   /* it has gone to another CPU meanwhile */
    /* Its CPU is not allowed, or it is a real-time thread and would not yield. */
    PREEMPTION_FORBIDDEN,
};

/* It also sets the thread's `cpu`. Call it again to follow the thread, which an idle CPU may take
 * over at any time. End it whatever the outcome. */
enum preemption_outcome preemption_try(struct preemption *preemption, struct thread *thread,
                                       const cpu_set_t *allowed);
void preemption_end(const struct preemption *preemption);
