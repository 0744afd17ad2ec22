/* io_uring_enter serves a read of /dev/zero or /dev/urandom itself. A stop would cut that short,
 * and it cannot be made again; so it has to be seen coming. */
#pragma once

#include "target/proc_host.h"

enum {
    URING_ENTER_CALL = 426 /* on every CPU; old headers lack it */
};

/* Brings what is known of the process's descriptors up to date. That is mostly quick. */
void urings_refresh(struct proc_host *host, struct process *process, uint64_t now_ns);

/* As of the last refresh: whether the process has both a ring and such a device. */
bool urings_are_at_risk(const struct process *process);

/* Whether one of its threads may be submitting to a ring that is at risk, at this moment. */
bool urings_are_submitting(const struct process *process);

/* Such a call gives the number that it submitted, even if a stop has ended its wait. */
bool uring_submits_and_waits(long number, const uint64_t *arguments);

/* Whether the ring is known to hold all that such a call waits for. */
bool uring_has_completions(pid_t tid, const uint64_t *arguments);
