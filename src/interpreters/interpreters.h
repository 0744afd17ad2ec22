/* Finds the interpreters in the followed processes, and copies their frames from outside. */
#pragma once

#include "interpreters/codes.h"
#include "interpreters/language.h"
#include "interpreters/page_cache.h"
#include "target/tasks.h"

/* The frames of one sample. */
struct interpreted_copy {
    struct interpreted_head head;
    const struct interpreted_frame *frames;
};

/* A copy, and the memory that holds it. Zero it once; it may be used again. */
struct interpreted_buffer {
    struct interpreted_copy copy;
    VEC(struct interpreted_frame) frames;
};

/* Set the first member, which is ended by NULL, and zero the rest. */
struct interpreters {
    const struct language *const *languages;
    struct codes codes;
    struct page_cache pages;
    struct copier copier;
};

void interpreters_deinit(struct interpreters *interpreters);

/* The one that the process has mapped, which may have an obstacle; or NULL. `interpreters` may be
 * NULL, here and below. */
const struct interpreter *interpreters_find(const struct interpreters *interpreters,
                                            struct process *process);

/* For a thread that stands still, and whose stack has been copied. NULL if its process has no
 * interpreter that can be read. */
const struct interpreted_copy *interpreters_copy(struct interpreters *interpreters,
                                                 struct thread *thread,
                                                 const struct stack_copy *stack,
                                                 struct interpreted_buffer *buffer);

/* For a thread that is only presumed to stand still: the copy fails unless a second is the same. */
const struct interpreted_copy *interpreters_copy_twice(struct interpreters *interpreters,
                                                       struct thread *thread,
                                                       const struct stack_copy *stack,
                                                       struct interpreted_buffer *buffer);

static inline void interpreted_buffer_deinit(struct interpreted_buffer *buffer)
{
    vec_deinit(&buffer->frames);
}

/* Tells which thread a copy's token means, and gives the live thread that one means, or NULL. */
void interpreters_see_token(struct thread *thread, uint64_t token);
struct thread *interpreters_thread_of_token(const struct tasks *tasks, struct process *process,
                                            uint64_t token);
