/* What a futex wait is for, and who holds that lock. The owner is read from the target's memory,
 * and is given only where the call, the code that made it and those bytes all fit one kind of lock.
 */
#pragma once

#include "interpreters/interpreters.h"
#include "spr/format.h"
#include "target/tasks.h"

struct futex_wait {
    uint64_t word; /* its address */
    uint32_t value;
    int command;
    bool is_shared, is_timed;
    bool is_by_libc;     /* and not by other code, through syscall() */
    bool may_have_owner; /* so it is worth reading the lock */
    /* Unless NULL, the word lies in this one's own lock, which is at that address. */
    const struct interpreter *interpreter;
    uint64_t interpreter_lock;
};

/* False unless the call waits on a futex. */
bool futex_wait_of(const struct process *process, const struct blocked_call *call,
                   struct futex_wait *wait);

/* Notes in `wait` if it is for the lock of the waiter's interpreter, which may be NULL. */
bool futex_wait_is_for_interpreter(const struct thread *waiter,
                                   const struct interpreter *interpreter, struct futex_wait *wait);

/* Whether the thread is still, or again, in a wait on that word. */
bool futex_wait_goes_on(const struct futex_wait *wait, const struct blocked_call *call);

/* Whether it waits for a thread to end. */
bool futex_wait_is_join(const struct tasks *tasks, struct thread *waiter,
                        const struct futex_wait *wait);

/* Whether it looks like a wait on one of glibc's conditions. */
bool futex_wait_is_on_condition(const struct thread *waiter, const struct futex_wait *wait);

struct lock_state {
    uint64_t address; /* of the lock, which holds the word */
    const char *name; /* NULL if only its variable has one */
    enum spr_lock_kind kind;
    struct thread *holder; /* NULL if it is not known, or not followed */
    bool is_free;
    bool is_snatched; /* the holder took it from under its waiters, just after a release */
};

/* As it is now. */
struct lock_state futex_read_lock(const struct tasks *tasks, struct thread *waiter,
                                  const struct futex_wait *wait);
