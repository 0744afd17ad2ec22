/* What registers and stack slots will hold after some instructions, in terms of what the registers
 * held before them. It follows only the ways in which code saves, moves and restores its stack
 * pointer and the registers that it must preserve. */
#pragma once

#include "arch/x86_64_decode.h"

enum {
    X86_MOST_SLOTS = 20
};

/* The first value of register `base`, or the word at that plus `pointer_at`; plus `offset`. */
struct x86_value {
    /* X86_NO_REG if nothing is known. Above that, a stack pointer that has been realigned. */
    uint8_t base;
    bool is_indirect;
    bool is_loaded; /* the value is the word at that address */
    int32_t pointer_at, offset;
};

struct x86_values {
    struct x86_value regs[X86_NO_REG];
    struct x86_slot {
        struct x86_value address, value;
    } slots[X86_MOST_SLOTS]; /* those that have been written */
    uint8_t slot_count;
    uint8_t realignments;
};

void x86_values_init(struct x86_values *values);

/* False if there is now too much to keep track of. A call is taken to have returned. */
bool x86_values_apply(struct x86_values *values, const struct instruction *step);

/* The value of a register plus `offset`, in a form that is not `is_loaded`. */
struct x86_value x86_values_address(const struct x86_values *values, unsigned reg, int64_t offset);

bool x86_values_wrote(const struct x86_values *values, struct x86_value address);

/* Whether the two differ by no more than their offsets. */
static inline bool x86_same_base(struct x86_value a, struct x86_value b)
{
    return a.base != X86_NO_REG && a.base == b.base && a.is_indirect == b.is_indirect &&
           a.pointer_at == b.pointer_at;
}
