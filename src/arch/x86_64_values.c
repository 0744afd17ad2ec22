#include "arch/x86_64_values.h"

enum {
    MAX_OFFSET = 1 << 28,
    MOST_REALIGNMENTS = 100,
    PRESERVED_REGS = 1 << 3 | 1 << X86_RSP | 1 << X86_RBP | 0xf << 12,
};

static const struct x86_value unknown = {.base = X86_NO_REG};

void x86_values_init(struct x86_values *values)
{
    *values = (struct x86_values){0};
    for (unsigned reg = 0; reg < X86_NO_REG; reg++)
        values->regs[reg].base = (uint8_t)reg;
}

struct x86_value x86_values_address(const struct x86_values *values, unsigned reg, int64_t offset)
{
    if (reg == X86_NO_REG)
        return unknown;
    struct x86_value value = values->regs[reg];
    if (value.is_loaded && value.is_indirect)
        return unknown;
    if (value.is_loaded)
        value =
            (struct x86_value){.base = value.base, .is_indirect = true, .pointer_at = value.offset};
    int64_t sum = value.offset + offset;
    if (sum < -MAX_OFFSET || sum > MAX_OFFSET)
        return unknown;
    value.offset = (int32_t)sum;
    return value;
}

/* The index of the slot at `address`, or slot_count. */
static size_t find_slot(const struct x86_values *values, struct x86_value address)
{
    for (size_t i = 0; i < values->slot_count; i++) {
        struct x86_value written = values->slots[i].address;
        if (x86_same_base(written, address) && written.offset == address.offset)
            return i;
    }
    return values->slot_count;
}

bool x86_values_wrote(const struct x86_values *values, struct x86_value address)
{
    return find_slot(values, address) < values->slot_count;
}

static struct x86_value load(const struct x86_values *values, struct x86_value address)
{
    size_t index = find_slot(values, address);
    if (index < values->slot_count)
        return values->slots[index].value;
    address.is_loaded = true;
    return address;
}

static bool store(struct x86_values *values, struct x86_value address, struct x86_value value)
{
    size_t index = find_slot(values, address);
    if (index == X86_MOST_SLOTS)
        return false;
    values->slots[index] = (struct x86_slot){address, value};
    if (index == values->slot_count)
        values->slot_count++;
    return true;
}

static bool push(struct x86_values *values, struct x86_value value)
{
    values->regs[X86_RSP] = x86_values_address(values, X86_RSP, -8);
    return store(values, values->regs[X86_RSP], value);
}

static void pop(struct x86_values *values, unsigned reg)
{
    struct x86_value top = x86_values_address(values, X86_RSP, 0);
    struct x86_value value = load(values, top);
    size_t index = find_slot(values, top);
    if (index < values->slot_count)
        values->slots[index] = values->slots[--values->slot_count];
    values->regs[X86_RSP] = x86_values_address(values, X86_RSP, 8);
    if (reg != X86_NO_REG)
        values->regs[reg] = value;
}

static void forget(struct x86_values *values, unsigned reg)
{
    values->regs[reg] = unknown;
    /* What is stored from here on can still be found again. */
    if (reg == X86_RSP && values->realignments < MOST_REALIGNMENTS)
        values->regs[reg].base = (uint8_t)(X86_NO_REG + ++values->realignments);
}

static struct x86_value operand_address(const struct x86_values *values,
                                        const struct instruction *step)
{
    return step->indexed ? unknown : x86_values_address(values, step->base, step->displacement);
}

static bool is_worth_a_slot(struct x86_value value)
{
    return value.base < X86_NO_REG && PRESERVED_REGS >> value.base & 1 && !value.is_loaded;
}

static void move_to_memory(struct x86_values *values, const struct instruction *step)
{
    struct x86_value address = operand_address(values, step);
    struct x86_value value = step->wide ? values->regs[step->reg] : unknown;
    bool is_on_stack = x86_same_base(address, values->regs[X86_RSP]) || address.base == X86_RSP;
    bool has_room = values->slot_count < X86_MOST_SLOTS / 2; /* the rest is for pushes */
    if (x86_values_wrote(values, address) || (is_on_stack && has_room && is_worth_a_slot(value)))
        store(values, address, value);
}

static void assign(struct x86_values *values, const struct instruction *step, unsigned reg,
                   struct x86_value value)
{
    if (step->wide && value.base != X86_NO_REG)
        values->regs[reg] = value;
    else
        forget(values, reg);
}

static void apply_arithmetic(struct x86_values *values, const struct instruction *step)
{
    unsigned operation = x86_operation(step);
    if (step->in_memory || operation == X86_CMP)
        return;
    int64_t added = operation == X86_ADD ? step->immediate : -step->immediate;
    bool shifts = operation == X86_ADD || operation == X86_SUB;
    assign(values, step, step->base,
           shifts ? x86_values_address(values, step->base, added) : unknown);
}

/* The instructions that give a register a value of no interest. */
static void apply_other(struct x86_values *values, const struct instruction *step)
{
    switch (step->opcode) {
    case 0x01:
    case 0x21:
    case 0x29:
    case 0x31:
    case 0xc7: /* add, and, sub, xor and mov to r/m */
        if (!step->in_memory)
            forget(values, step->base);
        break;
    case 0x03:
    case 0x23:
    case 0x2b:
    case 0x33:
    case 0xb8 ... 0xbf: /* the same, to reg */
        forget(values, step->reg);
        break;
    case 0x87: /* xchg */
        forget(values, step->reg);
        if (!step->in_memory)
            forget(values, step->base);
        break;
    case 0x94: /* xchg of rax with rsp or r12 */
        forget(values, step->reg);
        break;
    case 0xc8: /* enter */
        forget(values, X86_RSP);
        forget(values, X86_RBP);
        break;
    default:
        break;
    }
}

bool x86_values_apply(struct x86_values *values, const struct instruction *step)
{
    if (step->flow == X86_CALL || step->flow == X86_CALL_INDIRECT) {
        for (unsigned reg = 0; reg < X86_NO_REG; reg++)
            if (!(PRESERVED_REGS >> reg & 1))
                forget(values, reg);
        return true;
    }
    switch (step->opcode) {
    case 0x50 ... 0x57:
        return push(values, values->regs[step->reg]);
    case 0x68:
    case 0x6a:
    case 0x9c:
        return push(values, unknown);
    case 0xff:
        return x86_operation(step) != 6 || push(values, unknown);
    case 0x58 ... 0x5f:
        pop(values, step->reg);
        break;
    case 0x8f:
    case 0x9d:
        pop(values, X86_NO_REG);
        break;
    case 0xc9: /* leave */
        values->regs[X86_RSP] = values->regs[X86_RBP];
        pop(values, X86_RBP);
        break;
    case 0x81:
    case 0x83:
        apply_arithmetic(values, step);
        break;
    case 0x89: /* mov to r/m */
        if (step->in_memory)
            move_to_memory(values, step);
        else
            assign(values, step, step->base, values->regs[step->reg]);
        break;
    case 0x8b: /* mov from r/m */
        assign(values, step, step->reg,
               step->in_memory ? load(values, operand_address(values, step))
                               : values->regs[step->base]);
        break;
    case 0x8d: /* lea */
        assign(values, step, step->reg, operand_address(values, step));
        break;
    default:
        apply_other(values, step);
    }
    return true;
}
