#include "arch/aarch64_decode.h"

#include <string.h>

static uint32_t field(uint32_t word, unsigned low, unsigned count)
{
    return word >> low & ((1U << count) - 1);
}

static int64_t signed_field(uint32_t word, unsigned low, unsigned count)
{
    int64_t sign = INT64_C(1) << (count - 1);
    return (field(word, low, count) ^ sign) - sign;
}

/* Number 31 means the stack pointer in some places, and the zero register in the others. */
static uint8_t reg_or_sp(uint32_t word, unsigned low)
{
    return (uint8_t)field(word, low, 5);
}

static uint8_t reg_or_zero(uint32_t word, unsigned low)
{
    return reg_or_sp(word, low) == ARCH_REG_SP ? A64_NO_REG : reg_or_sp(word, low);
}

static void go_by(struct a64_instruction *step, enum a64_flow flow, uint64_t address, int64_t words)
{
    step->flow = flow;
    step->target = address + (uint64_t)(words * A64_BYTES);
}

/* br, blr and ret, and their forms that check a signature. */
static void decode_indirect(uint32_t word, struct a64_instruction *step)
{
    static const enum a64_flow flows[] = {A64_JUMP_INDIRECT, A64_CALL_INDIRECT, A64_RETURN,
                                          A64_TRAP};
    step->flow = flows[field(word, 21, 2)];
    bool is_signed_return = step->flow == A64_RETURN && field(word, 11, 1);
    step->base = is_signed_return ? A64_LINK : reg_or_zero(word, 5);
}

static void decode_control(uint32_t word, uint64_t address, struct a64_instruction *step)
{
    if ((word & 0x7c000000) == 0x14000000) /* b, bl */
        go_by(step, word >> 31 ? A64_CALL : A64_JUMP, address, signed_field(word, 0, 26));
    else if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) /* b.cond, cbz, cbnz */
        go_by(step, A64_BRANCH, address, signed_field(word, 5, 19));
    else if ((word & 0x7e000000) == 0x36000000) /* tbz, tbnz */
        go_by(step, A64_BRANCH, address, signed_field(word, 5, 14));
    else if ((word & 0xfe9f0000) == 0xd61f0000)
        decode_indirect(word, step);
    else if (word >> 21 == 0x6a1 || word >> 21 == 0x6a2) /* brk, hlt */
        step->flow = A64_TRAP;
    else if (word >> 20 == 0xd53) /* mrs */
        step->regs[0] = reg_or_zero(word, 0);
}

static void decode_with_immediate(uint32_t word, uint64_t address, struct a64_instruction *step)
{
    step->regs[0] = reg_or_zero(word, 0);
    if ((word & 0x1f000000) == 0x10000000) { /* adr, adrp */
        uint64_t distance = (uint64_t)(signed_field(word, 5, 19) * 4 + field(word, 29, 2));
        step->effect = A64_SET_ADDRESS;
        step->target = word >> 31 ? ((address >> 12) + distance) << 12 : address + distance;
    } else if ((word & 0xbf800000) == 0x91000000) { /* add, sub */
        int64_t amount = field(word, 10, 12) << 12 * field(word, 22, 1);
        step->effect = A64_ADD;
        step->regs[0] = reg_or_sp(word, 0);
        step->base = reg_or_sp(word, 5);
        step->immediate = field(word, 30, 1) ? -amount : amount;
    } else if ((word & 0x5fc00000) == 0x52800000) { /* movz, movk; of the low half */
        step->effect = field(word, 29, 1) ? A64_SET_PART : A64_SET;
        step->immediate = (int64_t)field(word, 5, 16) << 16 * field(word, 21, 1);
    } else if ((word & 0x7f800000) == 0x12000000) { /* and, which may align the stack */
        step->regs[0] = reg_or_sp(word, 0);
    }
}

static void decode_with_registers(uint32_t word, struct a64_instruction *step)
{
    if ((word & 0xffff8000) == 0xdac10000) /* it signs or checks a pointer, which stays the same */
        return;
    step->regs[0] = reg_or_zero(word, 0);
    if ((word & 0xffe0ffe0) == 0xaa0003e0) { /* mov */
        step->base = reg_or_zero(word, 16);
        step->effect = step->base == A64_NO_REG ? A64_SET : A64_ADD;
    } else if ((word & 0xbfe00000) == 0x8b200000) { /* add, sub; which may name the stack pointer */
        const uint32_t whole_and_unshifted = 3 << 3;
        step->effect = field(word, 10, 6) == whole_and_unshifted ? A64_ADD_REG : A64_OTHER;
        step->regs[0] = reg_or_sp(word, 0);
        step->base = reg_or_sp(word, 5);
        step->index = reg_or_zero(word, 16);
        step->immediate = field(word, 30, 1) ? -1 : 1;
    }
}

/* Pairs and single registers number these alike. */
static void set_addressing(struct a64_instruction *step, unsigned form, int64_t offset)
{
    enum {
        STEPS_AFTER = 1,
        STEPS_BEFORE = 3,
    };
    step->immediate = form == STEPS_AFTER ? 0 : offset;
    step->base_step = form == STEPS_AFTER || form == STEPS_BEFORE ? offset : 0;
}

static void decode_transfer(uint32_t word, struct a64_instruction *step)
{
    bool is_general = !field(word, 26, 1);
    unsigned size = field(word, 30, 2);
    bool is_pair = (word & 0x3a000000) == 0x28000000;
    bool is_literal = (word & 0x3b000000) == 0x18000000;
    bool is_single = (word & 0x3a000000) == 0x38000000;
    bool loads = is_literal || field(word, 22, is_single ? 2 : 1);
    bool moves_words = false;
    step->base = is_literal ? A64_NO_REG : reg_or_sp(word, 5);
    if (is_pair) {
        unsigned scale = 2 + (is_general ? size / 2 : size);
        set_addressing(step, field(word, 23, 2), signed_field(word, 15, 7) * (1 << scale));
        moves_words = size == 2;
    } else if (is_single && field(word, 24, 1)) {
        step->immediate = field(word, 10, 12) << size;
        moves_words = size == 3;
    } else if (is_single && !field(word, 21, 1)) {
        set_addressing(step, field(word, 10, 2), signed_field(word, 12, 9));
        moves_words = size == 3;
    }
    bool is_prefetch = is_single && size == 3 && field(word, 23, 1);
    if (!is_general || is_prefetch || !(loads || moves_words))
        return;
    step->regs[0] = reg_or_zero(word, 0);
    step->regs[1] = is_pair ? reg_or_zero(word, 10) : A64_NO_REG;
    if (moves_words)
        step->effect = loads ? A64_LOAD : A64_STORE;
}

uint32_t a64_word(const struct code *code, uint64_t address)
{
    struct code part = code_part(code, address, address + A64_BYTES);
    uint32_t word = 0;
    if (part.bytes && address % A64_BYTES == 0)
        memcpy(&word, part.bytes, sizeof word);
    return word;
}

bool a64_decode(const struct code *code, uint64_t address, struct a64_instruction *step)
{
    uint32_t word = a64_word(code, address);
    *step = (struct a64_instruction){
        .word = word, .regs = {A64_NO_REG, A64_NO_REG}, .index = A64_NO_REG, .base = A64_NO_REG};
    if (word >> 16 == 0) /* udf */
        step->flow = A64_TRAP;
    else if ((word & 0x1c000000) == 0x14000000)
        decode_control(word, address, step);
    else if ((word & 0x1c000000) == 0x10000000)
        decode_with_immediate(word, address, step);
    else if ((word & 0x0e000000) == 0x0a000000)
        decode_with_registers(word, step);
    else if (a64_touches_memory(word))
        decode_transfer(word, step);
    else if ((word & 0xffa0f800) == 0x04205000) /* addvl, addpl: by the length of a vector */
        step->regs[0] = reg_or_sp(word, 0);
    return address % A64_BYTES == 0 && code_part(code, address, address + A64_BYTES).bytes;
}

/* A switch may jump through the same registers, but works its target out in another way. */
bool a64_is_stub_jump(const struct code *code, uint64_t address)
{
    const uint32_t add_ip1_to_ip0 = 0x8b110210;
    struct a64_instruction jump;
    struct a64_instruction before;
    if (!a64_decode(code, address, &jump) || jump.flow != A64_JUMP_INDIRECT ||
        (jump.base != A64_IP0 && jump.base != A64_IP1) ||
        !a64_decode(code, address - A64_BYTES, &before))
        return false;
    bool sets_scratch = before.regs[0] == A64_IP0 || before.regs[0] == A64_IP1;
    bool is_from_scratch = before.base == A64_IP0 || before.base == A64_NO_REG;
    bool adds_or_loads = before.effect == A64_ADD || a64_touches_memory(before.word);
    return (sets_scratch && is_from_scratch && adds_or_loads) || before.word == add_ip1_to_ip0 ||
           (jump.base == A64_IP1 && a64_is_hint(before.word));
}
