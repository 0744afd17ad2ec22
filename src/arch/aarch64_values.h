/* Follows what instructions do to the registers, in terms of the values that those started with. */
#pragma once

#include "arch/aarch64_decode.h"

/* A base beside the registers: the word that the stack pointer has been loaded with. */
enum {
    A64_POINTER = A64_NO_REG + 1
};

struct a64_value {
    enum __attribute__((packed)) {
        A64_UNKNOWN,
        A64_CONSTANT, /* offset */
        A64_SUM,      /* the first value of base, plus offset */
        A64_LOADED,   /* the word that was at that sum */
    } kind;
    uint8_t base;
    int32_t offset;
};

struct a64_values {
    struct a64_value regs[A64_NO_REG + 1];
    struct a64_value homes[A64_LINK + 1]; /* where each one's first value has been stored */
    struct a64_value pointer;             /* what A64_POINTER stands for */
};

void a64_values_init(struct a64_values *values);
void a64_values_apply(struct a64_values *values, const struct a64_instruction *step);

/* Forgets what a call may change. */
void a64_values_pass_call(struct a64_values *values);

static inline bool a64_counts_from(struct a64_value value, unsigned base)
{
    return value.kind == A64_SUM && value.base == base;
}

static inline bool a64_is_first_value(struct a64_value value, unsigned reg)
{
    return a64_counts_from(value, reg) && !value.offset;
}
