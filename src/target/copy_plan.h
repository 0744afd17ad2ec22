/* Decides how much of a thread's stack to copy, by learning from its earlier walks. */
#pragma once

#include "target/tasks.h"

enum {
    COPY_MAX_BYTES = 16 << 20
};

/* A copy, and the memory that holds it. Zero it once; it may be used again. */
struct stack_buffer {
    struct stack_copy copy;
    VEC(uint8_t) bytes[2];
    bool filled[2]; /* the window ends where planned, not at unmapped memory */
};

void stack_buffer_deinit(struct stack_buffer *buffer);

/* False, with errno set, if nothing could be read. */
bool copy_plan_read(struct thread *thread, uint64_t sp, struct stack_buffer *buffer);

/* True if the walk was cut short by the plan, which now asks for more. */
bool copy_plan_learn(struct thread *thread, uint64_t sp, const struct stack_buffer *buffer,
                     const struct walk *walk);
