/* A made-up thread that calls and returns at random in the code of x86_64_frames.S. Its stack keeps
 * what earlier calls left there, and is sometimes damaged. */
#pragma once

#include "unwind/table.h"
#include "unwind/unwind.h"

enum {
    MADE_CODE = 0x400000,
    MADE_JIT_CODE = 0x500000,
    MADE_CODE_BYTES = 0x10000,
    MADE_STACK = 0x10000000,
    MADE_STACK_WORDS = 1024,
    MADE_MOST_FRAMES = 14,
};

struct made_frame {
    uint64_t pc, sp, fp, rbx;
};

/* Set the first group, and zero the rest. */
struct made_thread {
    struct unwind_table *table;
    uint64_t random;

    uint64_t words[MADE_STACK_WORDS];
    struct made_frame frames[MADE_MOST_FRAMES];
    size_t depth;
};

struct made_sample {
    struct regs regs;
    struct stack_copy stack;
    uint64_t words[MADE_STACK_WORDS];
};

struct unwind_table *made_code_load(void);
uint64_t made_code_label(struct unwind_table *table, const char *label);

/* Lets the thread run a little, and samples it. */
void made_thread_sample(struct made_thread *thread, struct made_sample *sample);

void assert_same_walk(const struct walk *walk, const struct walk *expected);
