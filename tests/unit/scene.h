/* Registers and a stack that a test writes down, in the code of this CPU's frames.S. */
#pragma once

#include "unit.h"

#include "unwind/jit_code.h"
#include "unwind/table.h"
#include "unwind/unwind.h"

enum {
    BIAS = 0x400000,
    JIT_CODE = 0x500000,
    UNREADABLE_CODE = 0x600000,
    NO_CODE = 0x700000,
    REGION_BYTES = 0x10000,
    STACK = 0x10000000,
    LOWER_STACK = 0x8000000,
    JUNK = 0x1234,
};

/* The address of a word of the stack. */
#define SLOT(index) (STACK + 8 * (index))
#define WORDS(...) (const uint64_t[]){__VA_ARGS__}, COUNT_OF(((const uint64_t[]){__VA_ARGS__}))

struct scene {
    struct code_region regions[3];
    struct regs regs;
    uint64_t words[UNWIND_MAX_FRAMES * 2];
    struct stack_copy stack;
    struct detour_guide guide;
    struct jit_code jit;
    uint8_t jit_bytes[REGION_BYTES];
    uint64_t jit_pages_read; /* a bit for each */
    struct walk walk;
    struct outer_frames *outer;
};

extern struct scene scene;

void load(const char *image);
int set_up(void **state);
int tear_down(void **state);
uint64_t at(const char *label);

/* What a walk gives for a return address. */
uint64_t call_before(const char *label);
const struct rule *rule_at(const char *label, enum rule_use use);

/* Only the pc and the stack pointer are known, until a test sets more. */
void stop_at(uint64_t pc, const uint64_t *words, size_t count);
void take_walk(void);

/* The walk ends in this way, and gives the pc and then these callers. */
#define assert_walk(expected_end, ...)                                                             \
    do {                                                                                           \
        const uint64_t expected[] = {scene.regs.value[ARCH_REG_PC], __VA_ARGS__};                  \
        take_walk();                                                                               \
        assert_int_equal(scene.walk.end, expected_end);                                            \
        assert_int_equal(scene.walk.addresses.count, COUNT_OF(expected));                          \
        assert_memory_equal(scene.walk.addresses.items, expected, sizeof expected);                \
    } while (0)

#define IN_SCENE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
