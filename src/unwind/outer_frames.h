/* The outer frames of a thread's last whole stack, with every word that the steps between them
 * depend on. A walk that comes to one of them, in a copy that has the same words, would go on just
 * as the last one did, and so need not.
 *
 * They are the frames from the root inward for as long as each is plain: it has made a call, its
 * rule is a file's and counts from the stack pointer or the frame pointer, and its return address
 * is on the stack. Any other frame, and all inside it, is walked each time. */
#pragma once

#include "unwind/table.h"
#include "unwind/unwind.h"

/* A frame as a walk came to it. */
struct visited_frame {
    uint64_t pc, sp, fp;
    int32_t return_at;       /* where its callee kept `pc`, from `sp` */
    const struct rule *rule; /* NULL unless every return to `pc` would be stepped over by it */
};

struct outer_frame {
    uint64_t pc, sp, fp;
    bool needs_fp; /* its own step, or one further out, counts from `fp` */
    /* Where it saved a frame pointer that its caller needs, from the caller's `sp`; or 0. */
    int32_t saved_fp_at;
    int32_t return_at; /* likewise for its return address */
};

/* A zeroed one is empty. It must be cleared when an address changes its meaning. */
struct outer_frames {
    VEC(struct outer_frame) frames; /* the root first */
    uint64_t root_address;          /* as a walk gives it */
};

static inline void outer_frames_clear(struct outer_frames *outer)
{
    outer->frames.count = 0;
}

static inline void outer_frames_deinit(struct outer_frames *outer)
{
    vec_deinit(&outer->frames);
}

/* The number of frames, from the root in, from which the window still leads to the root. */
size_t outer_frames_count_unchanged(const struct outer_frames *outer,
                                    const struct stack_window *window);

/* Takes off `count` the frames that a walk has passed, and says whether the innermost of the rest
 * is the one that it has now returned to. That is never the root, which may be one only to its own
 * callee. */
static inline bool outer_frames_meet(const struct outer_frames *outer, size_t *count,
                                     const struct regs *regs)
{
    uint64_t sp = regs->value[ARCH_REG_SP];
    while (*count > 1 && outer->frames.items[*count - 1].sp < sp)
        --*count;
    if (*count <= 1)
        return false;
    const struct outer_frame *frame = &outer->frames.items[*count - 1];
    if (frame->sp != sp || frame->pc != regs->value[ARCH_REG_PC])
        return false;
    return !frame->needs_fp ||
           (regs_has(regs, ARCH_REG_FP) && frame->fp == regs->value[ARCH_REG_FP]);
}

/* Adds the outermost `count` frames to a walk. */
void outer_frames_complete(const struct outer_frames *outer, size_t count, struct walk *walk);

/* Takes in a whole walk, which visited these frames, innermost first, and then reused so many. */
void outer_frames_learn(struct outer_frames *outer, size_t reused,
                        const struct visited_frame *visited, size_t count);
