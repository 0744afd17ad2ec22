/* Splits x86-64 machine code into instructions. It knows lengths and operands, not meanings. */
#pragma once

#include "arch/arch.h"

enum {
    X86_RSP = 4,
    X86_RBP = 5,
    X86_NO_REG = 16,
    X86_TWO_BYTE = 0x100, /* added to an opcode that follows 0F */
    X86_OTHER_MAP = 0x200 /* stands for every three-byte, VEX and EVEX opcode */
};

struct instruction {
    uint64_t end; /* the address of the next one */
    uint16_t opcode;
    bool wide;      /* 64-bit operands */
    bool in_memory; /* the r/m operand is [base + displacement], perhaps with an index */
    bool indexed;
    uint8_t reg;  /* the reg field, or the register in the opcode's low bits */
    uint8_t base; /* the r/m register, or the base; X86_NO_REG if absolute or from rip */
    int32_t displacement;
    int64_t immediate;
};

/* False if the bytes at `address` are no instruction, or lie outside `code`. */
bool x86_decode(const struct code *code, uint64_t address, struct instruction *instruction);
