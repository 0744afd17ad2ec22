/* Chooses the rule for an address, between CFI and the machine code. */
#include "arch/patch.h"
#include "unwind/table_state.h"

enum {
    ENTRY_CODE_BYTES = 128
};

static const struct rule root_rule = {.kind = RULE_ROOT};
static const struct rule no_rule = {.kind = RULE_NONE};

static struct cfi *debug_frame(struct unwind_table *table)
{
    GElf_Shdr header;
    if (!table->dwarf_tried && (elf_find_section(table->file.elf, ".debug_frame", &header) ||
                                elf_find_section(table->file.elf, ".zdebug_frame", &header)))
        table->dwarf = dwarf_begin_elf(table->file.elf, DWARF_C_READ, NULL);
    table->dwarf_tried = true;
    table->debug_frame.source = dwarf_getcfi(table->dwarf);
    return &table->debug_frame;
}

/* Go's runtime changes stacks in functions whose CFI does not say so. One that keeps no way back is
 * the root of the scheduler's stack. NULL for any other code. */
static const struct rule *go_stack_switch_rule(struct unwind_table *table, uint64_t address)
{
    struct frame_analysis analysis;
    enum frame_finding finding = table_analyse(table, address, &analysis);
    if (finding == FRAME_ADRIFT)
        return &root_rule;
    if (finding != FRAME_FOUND || !analysis.sp_is_moved)
        return NULL;
    struct rule rule = {.kind = RULE_LAYOUT, .layout = analysis.layout, .may_switch = true};
    return table_keep_rule(table, rule);
}

/* The loader's entry code has no CFI, and nor has the entry code of some other runtimes. */
static bool is_entry_code(struct unwind_table *table, uint64_t address)
{
    uint64_t entry = table->file.entry;
    struct code code = elf_file_segment(&table->file, entry);
    struct frame_analysis analysis;
    return entry && address - entry < ENTRY_CODE_BYTES &&
           table_function_around(table, address).start <= entry &&
           arch_analyse_frame(&code, entry, entry + ENTRY_CODE_BYTES, address, &analysis) !=
               FRAME_NOT_FOUND;
}

/* Go's first frame points just past the start. */
static bool starts_function(struct unwind_table *table, uint64_t address)
{
    uint64_t start = table_function_around(table, address).start;
    return start && address - start <= ARCH_INSTRUCTION_ALIGNMENT;
}

static const struct rule *instruction_rule(struct unwind_table *table, uint64_t address,
                                           enum rule_use use)
{
    uint64_t inside = inside_instruction(address, use);
    const struct rule *rule = table->file.is_go ? go_stack_switch_rule(table, inside) : NULL;
    if (!rule)
        rule = cfi_rule(&table->eh_frame, inside);
    if (!rule)
        rule = cfi_rule(debug_frame(table), inside);
    if (rule)
        return table_keep_rule(table, *rule);
    if (is_entry_code(table, inside))
        return &root_rule;
    return table_keep_rule(table, table_infer_rule(table, address, use));
}

/* A fiber's first frame "returns" to code that never called it: a function, or a stub that exits.
 */
static const struct rule *planted_rule(struct unwind_table *table, const struct code *code,
                                       uint64_t address)
{
    const struct rule *own = instruction_rule(table, address, RULE_FOR_PC);
    bool is_exit = arch_is_exit_stub(code, address) || own->kind == RULE_ROOT;
    struct rule rule = is_exit || starts_function(table, address) ? root_rule : *own;
    rule.planted = true;
    /* Go preempts a goroutine by making it look as if it had called the scheduler. */
    rule.needs_cfi = !is_exit && !table->file.is_go;
    return table_keep_rule(table, rule);
}

static bool have_same_cfa(const struct frame_layout *a, const struct frame_layout *b)
{
    return a->cfa_reg == b->cfa_reg && a->cfa_offset == b->cfa_offset &&
           a->cfa_is_indirect == b->cfa_is_indirect;
}

static bool prologue_agrees(struct unwind_table *table, uint64_t address,
                            const struct frame_layout *stated)
{
    struct frame_analysis analysis;
    if (table_analyse(table, address, &analysis) != FRAME_FOUND)
        return false;
    return stated->cfa_reg == ARCH_REG_FP ? stated->cfa_offset == analysis.fp_to_cfa
                                          : have_same_cfa(stated, &analysis.layout);
}

/* The cold part of a function has CFI of its own, which starts inside a frame. */
static bool has_prologue(struct unwind_table *table, uint64_t address)
{
    uint64_t start = table_function_around(table, address).start;
    if (!start)
        return false;
    const struct rule *first = unwind_table_rule(table, start, RULE_FOR_PC);
    return rule_has_layout(first) && arch_is_entry_layout(&first->layout);
}

/* The code's rule in place of CFI that has not kept up with it, if both ways of reading the code
 * agree.
 */
static const struct rule *catch_up(struct unwind_table *table, uint64_t address,
                                   const struct rule *stated)
{
    struct rule found = {.kind = RULE_INFERRED};
    bool lags = stated->kind == RULE_LAYOUT &&
                address != table_function_around(table, address).start &&
                has_prologue(table, address) && !prologue_agrees(table, address, &stated->layout) &&
                table_follow_to_return(table, address, RULE_FOR_PC, &found.layout) &&
                prologue_agrees(table, address, &found.layout);
    return lags ? table_keep_rule(table, found) : stated;
}

const struct rule *table_choose_rule(struct unwind_table *table, uint64_t address,
                                     enum rule_use use)
{
    static const struct rule signal_rule = {.kind = RULE_SIGNAL, .planted = true};
    struct code code = elf_file_segment(&table->file, inside_instruction(address, use));
    if (arch_in_signal_trampoline(&code, address))
        return &signal_rule;
    if (use == RULE_FOR_RETURN && !arch_follows_call(&code, address))
        return planted_rule(table, &code, address);
    const struct rule *rule = instruction_rule(table, address, use);
    return use == RULE_FOR_PC && arch_cfi_may_lag(&code, address) ? catch_up(table, address, rule)
                                                                  : rule;
}

const struct rule *table_choose_rule_without_fp(struct unwind_table *table, uint64_t address,
                                                enum rule_use use)
{
    struct rule rule = *unwind_table_rule(table, address, use);
    struct frame_analysis analysis;
    if (table_analyse(table, rule_frame_address(&rule, address, use), &analysis) != FRAME_FOUND ||
        analysis.layout.cfa_reg != ARCH_REG_SP || analysis.fp_to_cfa != rule.layout.cfa_offset)
        return &no_rule;
    rule.kind = RULE_INFERRED;
    rule.layout.cfa_is_indirect = false;
    rule.layout.cfa_reg = ARCH_REG_SP;
    rule.layout.cfa_offset = analysis.layout.cfa_offset;
    return table_keep_rule(table, rule);
}

const struct rule *table_choose_rule_without_sp(struct unwind_table *table, uint64_t address,
                                                enum rule_use use)
{
    struct rule rule = *unwind_table_rule(table, address, use);
    struct frame_analysis analysis;
    if (table_analyse(table, rule_frame_address(&rule, address, use), &analysis) != FRAME_FOUND ||
        !analysis.fp_to_cfa || analysis.fp_to_cfa != -rule.layout.saved_at[0])
        return &no_rule;
    rule.kind = RULE_INFERRED;
    rule.layout.cfa_reg = ARCH_REG_FP;
    rule.layout.cfa_offset = analysis.fp_to_cfa;
    return table_keep_rule(table, rule);
}

const struct rule *table_choose_checked_rule(struct unwind_table *table, uint64_t address,
                                             enum rule_use use)
{
    const struct rule *stated = unwind_table_rule(table, address, use);
    uint64_t inside = inside_instruction(address, use);
    if (stated->planted || stated->may_switch)
        return &no_rule;
    struct rule found = {.kind = RULE_INFERRED};
    bool returns = table_follow_to_return(table, address, use, &found.layout);
    if (returns && have_same_cfa(&found.layout, &stated->layout))
        return stated;
    if (!has_prologue(table, inside))
        return returns ? table_keep_rule(table, found) : &no_rule;
    if (prologue_agrees(table, inside, &stated->layout))
        return stated;
    found = table_infer_rule(table, address, use);
    return found.kind == RULE_FRAME_POINTER ? &no_rule : table_keep_rule(table, found);
}
