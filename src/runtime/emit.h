/* Sends a long event to every sink that takes it. */
#pragma once

#include "wire/ring.h"

struct thread_writer;

enum delivery {
    WHILE_RECORDING,
    /* What ends something, or names it, must arrive even if recording has been paused since. */
    ALWAYS,
};

/* Writes to every sink, with the stack from `caller` outward if stacks are on and that is not
 * NULL. For a begin it gives the token that ends it; otherwise, not 0 if it was written. */
uint64_t emit_with(struct thread_writer *thread, struct ring_message *message,
                   enum delivery delivery, const void *caller);

/* The same, but it claims the calling thread's writer itself. True if it was written. */
bool emit(struct ring_message message, enum delivery delivery, const void *caller);
