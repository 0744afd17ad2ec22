/* Decides how much of a thread's stack to copy, by learning from its earlier walks. */
#pragma once

#include "unwind/unwind.h"

enum {
    COPY_MAX_BYTES = 16 << 20
};

/* A zeroed plan suits a thread of which nothing is known. */
struct copy_plan {
    uint64_t top;     /* where the last whole stack ended */
    bool top_repeats; /* so the thread does not hop between coroutines */
    uint64_t deepest; /* the most bytes that a stack has needed */
    /* A stack that continues elsewhere, as from sigaltstack, when the thread is near far_for_sp. */
    uint64_t far_for_sp, far_start, far_size;
};

/* A copy, and the memory that holds it. Zero it once; it may be used again. */
struct stack_buffer {
    struct stack_copy copy;
    VEC(uint8_t) bytes;
    bool filled[2]; /* the window ends where planned, not at unmapped memory */
};

/* False, with errno set, if nothing could be read. */
bool copy_plan_read(const struct copy_plan *plan, pid_t tid, uint64_t sp,
                    struct stack_buffer *buffer);

/* True if the walk was cut short by the plan, which now asks for more. */
bool copy_plan_learn(struct copy_plan *plan, uint64_t sp, const struct stack_buffer *buffer,
                     const struct walk *walk);
