/* The inside of an unwind table, for the files that make its rules. */
#pragma once

#include "base/intern.h"
#include "elf/plt.h"
#include "elf/symtab.h"
#include "unwind/cfi.h"

struct unwind_table {
    struct elf_file file;
    struct cfi eh_frame;
    /* These are read only when an address needs them. */
    bool dwarf_tried, symbols_read;
    Dwarf *dwarf;
    struct cfi debug_frame;
    struct symtab symbols;
    struct fde_index fdes;
    struct plt_table plt;

    /* For each purpose and use, the rule of every address that has been asked for. */
    struct map rules[RULE_PURPOSE_COUNT][RULE_USE_COUNT];
    struct intern_table rule_numbers;
    VEC(struct rule *) distinct_rules;
};

static inline uint64_t inside_instruction(uint64_t address, enum rule_use use)
{
    return use == RULE_FOR_RETURN ? address - 1 : address;
}

/* A copy that lasts as long as the table. Equal rules give the same copy. */
const struct rule *table_keep_rule(struct unwind_table *table, struct rule rule);

/* inference.c ---------------------------------------------------------------------------- */

/* The bounds of the function that holds `address`; both 0 if nothing tells. */
struct fde_range table_function_around(struct unwind_table *table, uint64_t address);

/* The frame at an address, from the code before it and from the code after it. */
enum frame_finding table_analyse(struct unwind_table *table, uint64_t address,
                                 struct frame_analysis *analysis);
bool table_follow_to_return(struct unwind_table *table, uint64_t address, enum rule_use use,
                            struct frame_layout *layout);

/* The best rule that the machine code gives. */
struct rule table_infer_rule(struct unwind_table *table, uint64_t address, enum rule_use use);

/* rules.c: one for each purpose ---------------------------------------------------------- */

const struct rule *table_choose_rule(struct unwind_table *table, uint64_t address,
                                     enum rule_use use);
const struct rule *table_choose_rule_without_fp(struct unwind_table *table, uint64_t address,
                                                enum rule_use use);
const struct rule *table_choose_rule_without_sp(struct unwind_table *table, uint64_t address,
                                                enum rule_use use);
const struct rule *table_choose_checked_rule(struct unwind_table *table, uint64_t address,
                                             enum rule_use use);
