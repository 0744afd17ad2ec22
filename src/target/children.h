/* What wait(2) tells of sprof's children, and of the threads that it has seized with ptrace. */
#pragma once

#include <sys/wait.h>

#include "target/tasks.h"

/* Leaving a stop's status unread keeps a signal that is about to be delivered, even if sprof dies.
 */
#define WAIT_TO_READ (WEXITED | WNOHANG | __WALL)
#define WAIT_TO_PEEK (WAIT_TO_READ | WNOWAIT)

struct children {
    struct tasks *tasks;
    pid_t program;   /* the one that sprof launched, or 0 */
    int exit_status; /* the program's, as a shell reports it; -1 until it has been reaped */
    bool has_tracer; /* a sampler answers the stops */
};

/* The next stop or exit, if there is one now. It comes again until it has been answered. */
bool children_peek(siginfo_t *event);

static inline bool child_event_is_stop(const siginfo_t *event)
{
    return event->si_code == CLD_TRAPPED;
}

/* Answers an exit. */
void children_reap(struct children *children, const siginfo_t *event);

/* Call after SIGCHLD, once the samplers have had their turn. */
void children_answer_rest(struct children *children);
