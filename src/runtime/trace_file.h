/* The trace that a program writes with no profiler. At most one is open. */
#pragma once

#include "wire/ring.h"

/* A new ring that the open trace reads, or NULL. */
struct ring *trace_add_ring(uint32_t epoch);

/* Waits a moment for the rings to be read. False if the trace is closed. */
bool trace_hurry(void);

/* Call with the lock held. */
bool trace_is_open(void);

/* Closes the trace, and forgets its path. */
void trace_release(void);
void trace_forget_after_fork(void);
