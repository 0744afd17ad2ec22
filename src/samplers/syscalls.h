/* What sprof knows of the system calls in which threads wait. */
#pragma once

#include "base/text.h"
#include "target/procfs.h"

struct short_text syscall_name(long number);

/* Whether the call waits for input or work, rather than for a lock, a device or time. */
bool syscall_is_idle(pid_t tid, const struct blocked_call *call);

/* Whether it is the wait of an event loop, of those that a stop ends with EINTR. */
bool syscall_waits_for_events(long number);
