/* Decodes as much of arm64's instructions as following a frame needs. */
#pragma once

#include "arch/arch.h"

enum {
    A64_BYTES = 4, /* of every instruction */
    A64_IP0 = 16,  /* these two are for stubs and veneers */
    A64_IP1 = 17,
    A64_FIRST_SAVED = 19,
    A64_LINK = 30,
    A64_NO_REG = 32, /* also the zero register, and any that is not a general one */
};

enum a64_flow {
    A64_GOES_ON,
    A64_CALL,
    A64_CALL_INDIRECT,
    A64_JUMP,
    A64_JUMP_INDIRECT,
    A64_BRANCH,
    A64_RETURN,
    A64_TRAP,
};

enum a64_effect {
    A64_OTHER,       /* it writes something to `regs` */
    A64_ADD,         /* regs[0] = base + immediate */
    A64_ADD_REG,     /* regs[0] = base + immediate * index, where the immediate is 1 or -1 */
    A64_SET,         /* regs[0] = immediate */
    A64_SET_PART,    /* the immediate is put into regs[0], which keeps its other bits */
    A64_SET_ADDRESS, /* regs[0] = target, which may be that of a page */
    A64_LOAD,        /* whole words to `regs`, from base + immediate */
    A64_STORE,
};

struct a64_instruction {
    uint32_t word;
    enum a64_flow flow;
    enum a64_effect effect;
    uint8_t regs[2], index;
    uint8_t base; /* also what an indirect call, a jump or a return goes through */
    int64_t immediate;
    int64_t base_step; /* what a load or a store adds to its base */
    uint64_t target;
};

/* 0, which is no instruction, if `code` has no word at `address`. */
uint32_t a64_word(const struct code *code, uint64_t address);

/* False if `code` has no word there. */
bool a64_decode(const struct code *code, uint64_t address, struct a64_instruction *step);

/* nop, and those that mark landing pads and that sign or check return addresses. */
static inline bool a64_is_hint(uint32_t word)
{
    return (word & 0xfffff01f) == 0xd503201f;
}

static inline bool a64_touches_memory(uint32_t word)
{
    return (word & 0x0a000000) == 0x08000000;
}

/* Whether this is the jump that ends a PLT stub or a veneer. */
bool a64_is_stub_jump(const struct code *code, uint64_t address);

/* How the PLT's first entry starts, which goes to the loader: stp x16, x30, [sp, #-16]! */
#define A64_PLT_HEADER_PUSH 0xa9bf7bf0
#define A64_NOP 0xd503201f
