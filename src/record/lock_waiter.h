/* What locks.c and deadlocks.c know of a thread that waits on a futex. */
#pragma once

#include "record/locks.h"
#include "samplers/futexes.h"

/* As of the thread's last poll that found it blocked. It may have run since. */
struct lock_waiter {
    bool is_waiting; /* on a futex that may be a lock's */
    struct futex_wait futex;
    pid_t holder_tid; /* or 0 */
    unsigned misfits; /* readings in a row in which the bytes were no lock's */

    uint64_t serial; /* of the journal that has these ids */
    uint32_t stack, lock;
    uint64_t seen_ns;

    uint64_t checked_ns;  /* when a cycle was last looked for; at first, when the wait began */
    uint64_t cycle_stamp; /* of the one that was found then, or 0 */
    uint64_t reported_serial;
};

/* NULL if it has never been seen to wait. */
struct lock_waiter *lock_waiter_find(const struct thread *thread);

/* deadlocks.c: call when a waiter has just been seen. */
void deadlocks_check(struct locks *locks, struct thread *thread, uint64_t now_ns);
