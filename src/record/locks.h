/* Follows the threads that wait on a futex: for which lock, who holds it, and whether they are in a
 * deadlock. */
#pragma once

#include "record/journal.h"
#include "stacks/stacks.h"

struct lock_reading {
    uint64_t time_ns, word;
    pid_t pid;
    struct spr_hold hold;
    pid_t holder_tid; /* or 0 */
    uint64_t holder_slices;
    bool is_snatched;
};

/* Set the first group, which is borrowed, and zero the rest. */
struct locks {
    struct tasks *tasks;
    struct host *host;
    const struct lineup *lineup;
    struct stacks *stacks;
    struct journal *journal;

    /* Of this results file */
    uint64_t serial;
    struct map ids;
    size_t unowned_count;
    uint64_t deadlock_count;

    struct lock_reading latest; /* the lock's other waiters are mostly polled next */
};

void locks_deinit(struct locks *locks);

/* For each poll that finds a thread in a wait. `call` is NULL if it has not moved since the last.
 */
void locks_see_wait(struct locks *locks, const struct sample *wait,
                    const struct blocked_call *call);
