/* What a ptrace stop can do to a thread: avoided where that can be seen coming, and learnt from
 * where it cannot. What is known of a thread ends when its program does. */
#pragma once

#include "samplers/sites.h"
#include "samplers/transfers.h"
#include "target/proc_host.h"

enum stop_advice {
    STOP_FREELY,
    /* It could enter a call between this look and the stop, so preempt it and look again. With the
     * first, it may be stopped even where that is forbidden. */
    STOP_BEST_PREEMPTED,
    STOP_ONLY_PREEMPTED,
    STOP_NOT_NOW,
    STOP_NEVER, /* a note says why */
};

struct advice {
    enum stop_advice stop;
    /* With STOP_NOT_NOW, the call that the thread may be in; or NULL. It is valid until a sample is
     * delivered, or the next call here. */
    const struct site *site;
    bool is_submitting; /* it or another of its process is in io_uring_enter, at an unknown stack */
};

/* Looks at a running thread, without disturbing it. */
struct advice caution_look(struct proc_host *host, struct thread *thread, uint64_t now_ns);

/* Whether the next one can ever say yes. */
bool caution_has_calls_at_risk(struct thread *thread);

/* The quickest look: whether the thread may be in a call that a stop would end early for good. */
bool caution_forbids_stop(struct thread *thread);

/* No sample before that time. */
void caution_hold_off(struct thread *thread, uint64_t until_ns);

/* For a thread that could be stopped only when preempted, which is forbidden. */
void caution_see_forbidden_preemption(struct proc_host *host, struct thread *thread,
                                      uint64_t now_ns);

/* These two unwind, so call them once the sample has brought the thread's mappings up to date. */
void caution_learn_from_wait(struct proc_host *host, struct thread *thread,
                             const struct blocked_call *call);
void caution_learn_from_stop(struct proc_host *host, struct thread *thread,
                             const struct stopped_thread *state, const struct stack_copy *stack,
                             enum shortfall shortfall);
