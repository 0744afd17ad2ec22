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
    /* A stack that continues elsewhere, as from sigaltstack. A word of the first stack mostly says
     * where; if none does, it is taken to be where it was. */
    uint64_t link_address, far_sp, far_deepest;
    unsigned retakes; /* rises with each and falls with each walk */
};

/* A copy, and the memory that holds it. Zero it once; it may be used again. */
struct stack_buffer {
    struct stack_copy copy;
    VEC(uint8_t) bytes[2];
    bool filled[2]; /* the window ends where planned, not at unmapped memory */
};

void stack_buffer_deinit(struct stack_buffer *buffer);

/* False, with errno set, if nothing could be read. */
bool copy_plan_read(const struct copy_plan *plan, pid_t tid, uint64_t sp,
                    struct stack_buffer *buffer);

/* True if the walk was cut short by the plan, which now asks for more. */
bool copy_plan_learn(struct copy_plan *plan, uint64_t sp, const struct stack_buffer *buffer,
                     const struct walk *walk);
