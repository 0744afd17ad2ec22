/* Moves the calling thread to the CPU of one of the program's. That one cannot run meanwhile, so
 * what is found out about it still holds when it is asked to stop. */
#pragma once

#include <sched.h>

#include "target/tasks.h"

struct preemption {
    cpu_set_t home;
    bool has_moved;
};

enum preemption_outcome {
    PREEMPTION_MADE,
    PREEMPTION_MISSED,    /* the thread has gone elsewhere, or to sleep */
    PREEMPTION_FORBIDDEN, /* its CPU is not allowed, or it is a real-time thread and would not yield
                           */
};

/* It also sets the thread's `cpu`. End it whatever the outcome. */
enum preemption_outcome preemption_begin(struct preemption *preemption, struct thread *thread,
                                         const cpu_set_t *allowed);
void preemption_end(const struct preemption *preemption);
