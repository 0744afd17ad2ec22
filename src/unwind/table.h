/* For one ELF file, the rule that leads from each address to its caller. Rules are made on first
 * use and kept. Addresses with equal rules share one. */
#pragma once

#include "elf/fde_index.h"

enum rule_kind {
    RULE_LAYOUT,        /* `layout` is from CFI */
    RULE_INFERRED,      /* `layout` is from the machine code: check where it leads */
    RULE_FRAME_POINTER, /* nothing is known, so the frame pointer is worth a try */
    RULE_EXPRESSION,    /* CFI that a layout cannot express */
    RULE_SIGNAL,        /* the kernel saved every register on the stack */
    RULE_ROOT,
    RULE_NONE,
};

struct rule {
    struct frame_layout layout;
    uint8_t kind;
    /* For a return address: no call precedes it, so the address itself names the frame. */
    bool planted;
    bool needs_cfi;  /* it is planted, and a stray pointer to code would look the same */
    bool may_switch; /* the caller's frame may be on another stack */
};

/* NULL unless `fd` is an ELF file for this architecture. `fd` is not kept. */
struct unwind_table *unwind_table_create(int fd);
void unwind_table_destroy(struct unwind_table *table);

const struct elf_file *unwind_table_file(const struct unwind_table *table);
const struct fde_range *unwind_table_fde(struct unwind_table *table, uint64_t address);

enum rule_use {
    RULE_FOR_PC,     /* the address is of an instruction about to run */
    RULE_FOR_RETURN, /* it is a return address */
    RULE_USE_COUNT,
};

/* An address inside the frame's current instruction, which for a return address is the call. */
static inline uint64_t rule_frame_address(const struct rule *rule, uint64_t address,
                                          enum rule_use use)
{
    return use == RULE_FOR_RETURN && !rule->planted ? address - 1 : address;
}

static inline bool rule_has_layout(const struct rule *rule)
{
    return rule->kind == RULE_LAYOUT || rule->kind == RULE_INFERRED;
}

enum rule_purpose {
    RULE_ORDINARY,
    /* For a frame whose CFI counts from a frame pointer that is not known: a rule that counts from
     * the stack pointer instead, or RULE_NONE. */
    RULE_WITHOUT_FP,
    /* The other way round, for a frame whose stack pointer is not known. */
    RULE_WITHOUT_SP,
    /* For a frame whose rule is RULE_LAYOUT: that same rule if the machine code bears it out, the
     * rule that the code gives if that differs, or RULE_NONE if the code does not tell. */
    RULE_AS_CHECK,
    RULE_PURPOSE_COUNT,
};

/* Addresses are as linked. The result lasts as long as the table. */
const struct rule *unwind_table_rule_for(struct unwind_table *table, enum rule_purpose purpose,
                                         uint64_t address, enum rule_use use);

/* NULL if that rule has yet to be made. Threads may call this together, while none makes a rule. */
const struct rule *unwind_table_known_rule(const struct unwind_table *table,
                                           enum rule_purpose purpose, uint64_t address,
                                           enum rule_use use);

static inline const struct rule *unwind_table_rule(struct unwind_table *table, uint64_t address,
                                                   enum rule_use use)
{
    return unwind_table_rule_for(table, RULE_ORDINARY, address, use);
}
