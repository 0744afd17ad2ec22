/* What sprof knows of the system calls in which threads wait. */
#pragma once

#include "base/text.h"
#include "target/procfs.h"

struct short_text syscall_name(long number);

/* Whether the call waits for input or work, rather than for a lock, a device or time. */
bool syscall_is_idle(pid_t tid, const struct blocked_call *call);

/* Whether this is a write that a stop would end early, with part of its bytes written. */
bool syscall_is_long_write(long number, const uint64_t *arguments);

/* Whether a stop may have made a call move fewer bytes than it was asked to. */
bool syscall_was_shortened(pid_t tid, long number, const uint64_t *arguments, long result);
