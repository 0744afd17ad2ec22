/* What sprof knows of the system calls in which threads wait. */
#pragma once

#include "base/text.h"
#include "target/procfs.h"

struct short_text syscall_name(long number);

/* Whether the call waits for input or work, rather than for a lock, a device or time. */
bool syscall_is_idle(pid_t tid, const struct blocked_call *call);

/* Whether the call moves bytes in pieces and would block for them all, so a stop can end it early.
 */
bool syscall_is_long_transfer(pid_t tid, long number, const uint64_t *arguments);

/* Whether a stop may have made a call move fewer bytes than it was asked to. */
bool syscall_was_shortened(pid_t tid, long number, const uint64_t *arguments, long result);
