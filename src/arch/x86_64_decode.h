/* Splits x86-64 machine code into instructions. It knows lengths, operands and where control
 * goes, and no other meaning. */
#pragma once

#include "arch/arch.h"

enum {
    X86_RSP = 4,
    X86_RBP = 5,
    X86_NO_REG = 16,
    X86_TWO_BYTE = 0x100, /* added to an opcode that follows 0F */
    X86_OTHER_MAP = 0x200 /* stands for every three-byte, VEX and EVEX opcode */
};

/* arch_saved_regs, as instructions encode them. */
static const uint8_t x86_saved_regs[ARCH_SAVED_COUNT] = {X86_RBP, 3, 12, 13, 14, 15};

/* Some values of x86_operation for arithmetic with an immediate. */
enum {
    X86_ADD = 0,
    X86_SUB = 5,
    X86_CMP = 7,
};

enum x86_flow {
    X86_GOES_ON,
    X86_CALL,
    X86_CALL_INDIRECT,
    X86_JUMP,
    X86_JUMP_INDIRECT,
    X86_BRANCH, /* a jump that may not be taken */
    X86_RETURN,
    X86_TRAP,
};

/* With X86_OTHER_MAP, `wide`, `reg` and `base` are not to be relied on. */
struct instruction {
    uint64_t end; /* the address of the next one */
    enum x86_flow flow;
    uint16_t opcode;
    bool wide;      /* 64-bit operands */
    bool in_memory; /* the r/m operand is [base + displacement], perhaps with an index */
    bool indexed, from_rip;
    uint8_t reg;  /* the reg field, or the register in the opcode's low bits */
    uint8_t base; /* the r/m register, or the base; X86_NO_REG if absolute or from rip */
    int32_t displacement;
    int64_t immediate;
};

/* False if the bytes at `address` are no instruction, or lie outside `code`. */
bool x86_decode(const struct code *code, uint64_t address, struct instruction *instruction);

/* Where a direct call, jump or branch goes. */
static inline uint64_t x86_target(const struct instruction *instruction)
{
    return instruction->end + (uint64_t)instruction->immediate;
}

/* The address of an operand that is counted from rip; 0 for any other. */
static inline uint64_t x86_rip_operand(const struct instruction *instruction)
{
    return instruction->from_rip ? instruction->end + (uint64_t)instruction->displacement : 0;
}

/* For the opcodes whose reg field chooses the operation. */
static inline unsigned x86_operation(const struct instruction *instruction)
{
    return instruction->reg & 7U;
}

/* nop, int3 or a long nop: what lies between functions. */
static inline bool x86_is_padding(const struct instruction *instruction)
{
    unsigned opcode = instruction->opcode;
    return opcode == 0x90 || opcode == 0xcc || opcode == X86_TWO_BYTE + 0x1f;
}
