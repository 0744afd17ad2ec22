#include "arch/aarch64_values.h"

enum {
    MAX_OFFSET = 1 << 28
};

static const struct a64_value unknown = {.kind = A64_UNKNOWN};

static struct a64_value first_value(unsigned reg)
{
    return (struct a64_value){.kind = A64_SUM, .base = (uint8_t)reg};
}

void a64_values_init(struct a64_values *values)
{
    *values = (struct a64_values){0};
    for (unsigned reg = 0; reg < A64_NO_REG; reg++)
        values->regs[reg] = first_value(reg);
}

static struct a64_value plus(struct a64_value value, int64_t amount)
{
    int64_t sum = value.offset + amount;
    if ((value.kind == A64_LOADED && amount) || sum < -MAX_OFFSET || sum > MAX_OFFSET)
        return unknown;
    value.offset = (int32_t)sum;
    return value;
}

static void set(struct a64_values *values, unsigned reg, struct a64_value value)
{
    if (reg == ARCH_REG_SP && value.kind == A64_LOADED && values->pointer.kind == A64_UNKNOWN) {
        values->pointer = value;
        value = first_value(A64_POINTER);
    }
    if (reg != A64_NO_REG)
        values->regs[reg] = value;
}

static struct a64_value load(const struct a64_values *values, struct a64_value address)
{
    if (address.kind != A64_SUM)
        return unknown;
    for (unsigned reg = A64_FIRST_SAVED; reg <= A64_LINK; reg++)
        if (a64_counts_from(values->homes[reg], address.base) &&
            values->homes[reg].offset == address.offset)
            return first_value(reg);
    address.kind = A64_LOADED;
    return address;
}

static void store(struct a64_values *values, unsigned reg, struct a64_value address)
{
    if (reg >= A64_FIRST_SAVED && reg <= A64_LINK && a64_is_first_value(values->regs[reg], reg) &&
        a64_counts_from(address, ARCH_REG_SP) && values->homes[reg].kind == A64_UNKNOWN)
        values->homes[reg] = address;
}

/* What an instruction writes to one of its two registers. `base` is from before it. */
static struct a64_value result_of(const struct a64_values *values,
                                  const struct a64_instruction *step, struct a64_value base,
                                  unsigned which)
{
    struct a64_value old = values->regs[step->regs[which]];
    struct a64_value index = values->regs[step->index];
    switch (step->effect) {
    case A64_ADD:
        return plus(base, step->immediate);
    case A64_ADD_REG:
        return index.kind == A64_CONSTANT ? plus(base, step->immediate * index.offset) : unknown;
    case A64_SET:
        return plus((struct a64_value){.kind = A64_CONSTANT}, step->immediate);
    case A64_SET_PART: /* of a size, whose low bits were set first */
        return old.kind == A64_CONSTANT && step->immediate > old.offset ? plus(old, step->immediate)
                                                                        : unknown;
    case A64_LOAD:
        return load(values, plus(base, step->immediate + 8 * (int64_t)which));
    default:
        return unknown;
    }
}

void a64_values_apply(struct a64_values *values, const struct a64_instruction *step)
{
    struct a64_value base = values->regs[step->base];
    for (unsigned which = 0; which < 2 && step->regs[which] != A64_NO_REG; which++) {
        if (step->effect == A64_STORE)
            store(values, step->regs[which], plus(base, step->immediate + 8 * (int64_t)which));
        else
            set(values, step->regs[which], result_of(values, step, base, which));
    }
    if (step->base_step)
        set(values, step->base, plus(base, step->base_step));
    if (step->flow == A64_CALL || step->flow == A64_CALL_INDIRECT)
        a64_values_pass_call(values);
}

void a64_values_pass_call(struct a64_values *values)
{
    for (unsigned reg = 0; reg < A64_FIRST_SAVED; reg++)
        values->regs[reg] = unknown;
    values->regs[A64_LINK] = unknown;
}
