/* Walks a stack of a thread, with all that is known of its process's code. */
#pragma once

#include "stacks/stacks.h"

/* With `only_reads`, it changes nothing but what is attached to this thread, so several threads'
 * stacks may be walked at once; and it may then give false, as `unwind` does. */
bool thread_walk(const struct stacks *stacks, struct unwinder *unwinder,
                 const struct raw_sample *sample, bool only_reads, struct walk *walk);

/* For a stack that is still being copied. */
void thread_walk_scout(const struct stacks *stacks, const struct thread *thread,
                       const struct regs *regs, const struct stack_copy *stack);
