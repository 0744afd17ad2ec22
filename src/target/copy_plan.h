/* Decides how much of a thread's stack to copy, by learning from its earlier walks. */
#pragma once

#include "target/tasks.h"

enum {
    COPY_MAX_BYTES = 16 << 20
};

/* A copy, and the memory that holds it. Zero it once; it may be used again. */
struct stack_buffer {
    struct stack_copy copy;
    VEC(uint8_t) bytes, other_bytes;
    VEC(struct stack_window) others;
    bool filled;      /* the first window ends where planned, not at unmapped memory */
    bool was_scouted; /* so it has all that a walk could ask for */
};

/* Walks a stack while it is being copied, and so makes the copy follow it from piece to piece. */
struct stack_scout {
    void (*walk)(void *context, const struct thread *thread, const struct regs *regs,
                 const struct stack_copy *stack);
    void *context;
};

void stack_buffer_deinit(struct stack_buffer *buffer);

/* False, with errno set, if nothing could be read. */
bool copy_plan_read(struct thread *thread, const struct regs *regs, struct stack_buffer *buffer);

/* True if the walk was cut short by the plan, which now asks for more. It keeps `scout`, for
 * a thread whose stack is in several pieces. */
bool copy_plan_learn(struct thread *thread, uint64_t sp, const struct stack_buffer *buffer,
                     const struct walk *walk, struct stack_scout scout);
