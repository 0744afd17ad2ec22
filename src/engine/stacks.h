/* Unwinds captured stacks, and writes each distinct module, frame and stack to the file. */
#pragma once

#include "symbols/symbolizer.h"
#include "target/tasks.h"

struct stacks {
    struct spr_writer *writer;
    struct symbolizer *symbolizer;
    bool stops_threads; /* so a program that uses ptrace itself needs a warning */
    /* Set in tracing mode */
    struct detour_guide (*find_guide)(const void *context, const struct process *process);
    const void *guide_context;
    struct unwinder *unwinder;
    struct walk walk; /* the latest */
    struct map stack_ids;
    uint32_t pseudo_frame_ids[SPR_PSEUDO_FRAME_COUNT];
};

struct trail_step {
    uint64_t address;
    uint32_t stack;
};

/* A thread's previous stack, outermost first. The next one mostly begins the same way. */
struct trail {
    VEC(struct trail_step) steps;
    uint64_t generation;
    bool whole;
};

void stacks_init(struct stacks *stacks, struct spr_writer *writer, struct symbolizer *symbolizer);
void stacks_deinit(struct stacks *stacks);

const struct walk *stacks_walk(struct stacks *stacks, const struct process *process,
                               const struct regs *regs, const struct stack_copy *copy);

/* The id of the latest walk's stack. */
uint32_t stacks_intern(struct stacks *stacks, const struct process *process, struct trail *trail);

/* The id of a trail from an earlier results file, which gets this one's ids. */
uint32_t stacks_intern_trail(struct stacks *stacks, const struct process *process,
                             struct trail *trail);

/* The id of a stack that a program took of itself: return addresses, innermost first. */
uint32_t stacks_intern_returns(struct stacks *stacks, const struct process *process,
                               const uint64_t *returns, size_t count, bool whole);

/* The id of `caller`, which may be 0, with one more frame at an address as linked. */
uint32_t stacks_intern_call(struct stacks *stacks, const struct process *process, uint32_t caller,
                            struct module *module, uint64_t address);

/* The id of a stack that is one pseudo-frame. */
uint32_t stacks_intern_pseudo(struct stacks *stacks, enum spr_pseudo_frame frame);
