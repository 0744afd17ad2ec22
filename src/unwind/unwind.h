/* Registers and stack bytes in; addresses, and the reason that the walk ended, out. */
#pragma once

#include "arch/arch.h"
#include "base/vec.h"
#include "unwind/stack_copy.h"

enum {
    UNWIND_MAX_FRAMES = 8192
};

/* A range of executable memory in the target. */
struct code_region {
    uint64_t start, end;
    uint64_t bias;              /* an address here minus the address that it was linked for */
    struct unwind_table *table; /* NULL for code with no readable file */
    bool is_jit;
};

/* The region that holds an address, or NULL. It must stay valid for the walk. */
typedef const struct code_region *code_finder(const void *context, uint64_t address);

enum walk_end {
    WALK_ROOT,       /* the stack is whole */
    WALK_COPY_ENDED, /* the next frame lies outside the copy */
    WALK_NO_CODE,    /* an address lies in no known code */
    WALK_NO_RULE,    /* nothing tells where the caller is */
    WALK_BAD_FRAME,  /* the rule leads somewhere that no caller can be */
    WALK_TOO_DEEP,
};

/* Zero it once; it may then be used for many walks. */
struct walk {
    /* Innermost first: an address inside each frame's current instruction, so inside the call. */
    VEC(uint64_t) addresses;
    VEC(uint64_t) stack_pointers; /* of the same frames, if the input asks for them */
    enum walk_end end;
    uint64_t last_sp; /* the stack pointer of the outermost frame reached */
    uint64_t wanted;  /* with WALK_COPY_ENDED, the address that was missing */
};

struct unwinder *unwinder_create(void);
void unwinder_destroy(struct unwinder *unwinder);

/* Where tracing has put code of its own between a function and its caller, `follow` moves the pc
 * and stack pointer to where they would be without it. It gives false if that is not known. */
struct detour_guide {
    bool (*follow)(const void *context, struct regs *regs, bool *is_return); /* may be NULL */
    const void *context;
};

struct process_reader {
    size_t (*read)(const void *context, uint64_t address, void *bytes,
                   size_t size); /* may be NULL */
    const void *context;
};

struct unwind_input {
    const struct regs *regs;
    const struct stack_copy *stack;
    code_finder *find_code;
    const void *context;
    struct detour_guide guide;
    struct jit_code *jit; /* without it, JIT code is crossed by frame pointers alone */
    /* May be NULL. What earlier walks over the same code have left, and this one updates. It makes
     * a walk faster, and never different. */
    struct outer_frames *outer;
    /* The walk changes no table, so several may run at once. `jit` must then be NULL. */
    bool only_reads;
    bool wants_stack_pointers;
    struct process_reader process; /* for where PLT stubs lead, if a link register is not known */
};

/* Gives at least the innermost address. False, and the walk is worthless, if `only_reads` kept it
 * from making a rule, reading JIT code or working out an expression. */
bool unwind(struct unwinder *unwinder, const struct unwind_input *input, struct walk *walk);

/* Where the return address would be kept that led to that frame of the last walk, which must have
 * had no `outer`. */
uint64_t unwinder_return_slot(const struct unwinder *unwinder, size_t frame);
