#include "unwind/table.h"

#include "base/map.h"
#include "elf/plt.h"
#include "elf/symtab.h"
#include "unwind/cfi.h"

enum {
    ENTRY_CODE_BYTES = 128,
    /* glibc ends the CFI of clone just before its system call. */
    CFI_TAIL_BYTES = 16,
};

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

    /* For each use, the rule of every address that has been asked for. */
    struct map rules[RULE_USE_COUNT], rules_without_fp[RULE_USE_COUNT];
    VEC(struct rule *) single_rules; /* those that hold at one address */
};

static const struct rule root_rule = {.kind = RULE_ROOT};

struct unwind_table *unwind_table_create(int fd)
{
    struct elf_file file;
    if (!elf_file_init(&file, fd))
        return NULL;
    struct unwind_table *table = ecalloc(1, sizeof *table);
    table->file = file;
    table->eh_frame.source = dwarf_getcfi_elf(file.elf);
    return table;
}

void unwind_table_destroy(struct unwind_table *table)
{
    if (!table)
        return;
    cfi_deinit(&table->eh_frame);
    cfi_deinit(&table->debug_frame);
    dwarf_cfi_end(table->eh_frame.source);
    dwarf_end(table->dwarf);
    symtab_deinit(&table->symbols);
    fde_index_deinit(&table->fdes);
    plt_table_deinit(&table->plt);
    elf_file_deinit(&table->file);
    for (size_t use = 0; use < RULE_USE_COUNT; use++) {
        map_deinit(&table->rules[use]);
        map_deinit(&table->rules_without_fp[use]);
    }
    vec_each(rule, &table->single_rules)
        free(*rule);
    vec_deinit(&table->single_rules);
    free(table);
}

const struct elf_file *unwind_table_file(const struct unwind_table *table)
{
    return &table->file;
}

const struct fde_range *unwind_table_fde(struct unwind_table *table, uint64_t address)
{
    return fde_index_find(&table->fdes, &table->file, address);
}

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

/* The bounds of the function that holds `address`; both 0 if nothing tells. */
static struct fde_range function_around(struct unwind_table *table, uint64_t address)
{
    const struct fde_range *fde = fde_index_floor(&table->fdes, &table->file, address);
    if (fde && address < fde->end)
        return *fde;
    struct code stub = plt_entry(&table->plt, &table->file, address); /* lld gives these no CFI */
    if (stub.bytes)
        return (struct fde_range){.start = stub.start, .end = stub.end};
    if (!table->symbols_read) {
        symtab_add_without_fde(&table->symbols, &table->file, &table->fdes);
        symtab_add_go(&table->symbols, &table->file);
        symtab_sort(&table->symbols);
        table->symbols_read = true;
    }
    const struct symbol *symbol = symtab_find(&table->symbols, address);
    if (symbol && (!fde || fde->start <= symbol->start))
        return (struct fde_range){.start = symbol->start, .end = symbol->end};
    struct code code = elf_file_segment(&table->file, address);
    if (fde && address - fde->end < CFI_TAIL_BYTES && arch_is_syscall(&code, fde->end))
        return (struct fde_range){.start = fde->start, .end = fde->end + CFI_TAIL_BYTES};
    return (struct fde_range){0};
}

static enum frame_finding analyse(struct unwind_table *table, uint64_t address,
                                  struct frame_analysis *analysis)
{
    struct code code = elf_file_segment(&table->file, address);
    struct fde_range function = function_around(table, address);
    return code.bytes ? arch_analyse_frame(&code, function.start, function.end, address, analysis)
                      : FRAME_NOT_FOUND;
}

static const struct rule *keep(struct unwind_table *table, struct rule rule)
{
    struct rule *kept = ecalloc(1, sizeof *kept);
    *kept = rule;
    vec_push(&table->single_rules, kept);
    return kept;
}

static const struct rule *inferred_rule(struct unwind_table *table, uint64_t address)
{
    static const struct rule frame_pointer_rule = {.kind = RULE_FRAME_POINTER};
    struct frame_analysis analysis;
    enum frame_finding finding = analyse(table, address, &analysis);
    if (finding != FRAME_FOUND)
        return finding == FRAME_OUTERMOST ? &root_rule : &frame_pointer_rule;
    /* A frame pointer is surer than a count of pushes: in V8's code, callees pop the arguments. */
    if (analysis.fp_to_cfa == arch_frame_pointer_layout.cfa_offset) {
        analysis.layout.cfa_reg = ARCH_REG_FP;
        analysis.layout.cfa_offset = analysis.fp_to_cfa;
    }
    return keep(table, (struct rule){.kind = RULE_INFERRED, .layout = analysis.layout});
}

/* Go's runtime changes stacks in functions whose CFI does not say so. One that keeps no way back is
 * the root of the scheduler's stack. NULL for any other code. */
static const struct rule *go_stack_switch_rule(struct unwind_table *table, uint64_t address)
{
    struct frame_analysis analysis;
    enum frame_finding finding = analyse(table, address, &analysis);
    if (finding == FRAME_ADRIFT)
        return &root_rule;
    if (finding != FRAME_FOUND || !analysis.sp_is_moved)
        return NULL;
    struct rule rule = {.kind = RULE_LAYOUT, .layout = analysis.layout, .may_switch = true};
    return keep(table, rule);
}

/* The loader's entry code has no CFI, and nor has the entry code of some other runtimes. */
static bool is_entry_code(struct unwind_table *table, uint64_t address)
{
    uint64_t entry = table->file.entry;
    struct code code = elf_file_segment(&table->file, entry);
    struct frame_analysis analysis;
    return entry && address - entry < ENTRY_CODE_BYTES &&
           function_around(table, address).start <= entry &&
           arch_analyse_frame(&code, entry, entry + ENTRY_CODE_BYTES, address, &analysis) !=
               FRAME_NOT_FOUND;
}

/* A coroutine's first frame "returns" to the start of a function that never called it. Go's
 * points just past the start. */
static bool is_planted_root(struct unwind_table *table, uint64_t address)
{
    uint64_t start = function_around(table, address).start;
    return start && address - start <= ARCH_INSTRUCTION_ALIGNMENT;
}

/* `address` may be anywhere in the instruction. */
static const struct rule *instruction_rule(struct unwind_table *table, uint64_t address)
{
    const struct rule *rule = table->file.is_go ? go_stack_switch_rule(table, address) : NULL;
    if (!rule)
        rule = cfi_rule(&table->eh_frame, address);
    if (!rule)
        rule = cfi_rule(debug_frame(table), address);
    if (!rule)
        rule = is_entry_code(table, address) ? &root_rule : inferred_rule(table, address);
    return rule;
}

/* Inlined, this would make every look-up of a known address pay for its frame. */
__attribute__((noinline)) static const struct rule *choose_rule(struct unwind_table *table,
                                                                uint64_t address, enum rule_use use)
{
    static const struct rule signal_rule = {.kind = RULE_SIGNAL, .planted = true};
    struct code code = elf_file_segment(&table->file, use == RULE_FOR_PC ? address : address - 1);
    if (arch_in_signal_trampoline(&code, address))
        return &signal_rule;
    if (use == RULE_FOR_PC)
        return instruction_rule(table, address);
    if (arch_follows_call(&code, address))
        return instruction_rule(table, address - 1);
    struct rule rule =
        is_planted_root(table, address) ? root_rule : *instruction_rule(table, address);
    rule.planted = true;
    return keep(table, rule);
}

static const struct rule *choose_rule_without_fp(struct unwind_table *table, uint64_t address,
                                                 enum rule_use use)
{
    static const struct rule no_rule = {.kind = RULE_NONE};
    struct rule rule = *unwind_table_rule(table, address, use);
    struct frame_analysis analysis;
    if (analyse(table, rule_frame_address(&rule, address, use), &analysis) != FRAME_FOUND ||
        analysis.layout.cfa_reg != ARCH_REG_SP || analysis.fp_to_cfa != rule.layout.cfa_offset)
        return &no_rule;
    rule.kind = RULE_INFERRED;
    rule.layout.cfa_reg = ARCH_REG_SP;
    rule.layout.cfa_offset = analysis.layout.cfa_offset;
    return keep(table, rule);
}

static const struct rule *remember(struct map *rules, uint64_t address, const struct rule *rule)
{
    map_put_pointer(rules, address, (void *)rule);
    return rule;
}

const struct rule *unwind_table_rule(struct unwind_table *table, uint64_t address,
                                     enum rule_use use)
{
    struct map *rules = &table->rules[use];
    const struct rule *known = map_get(rules, address).pointer;
    return known ? known : remember(rules, address, choose_rule(table, address, use));
}

const struct rule *unwind_table_rule_without_fp(struct unwind_table *table, uint64_t address,
                                                enum rule_use use)
{
    struct map *rules = &table->rules_without_fp[use];
    const struct rule *known = map_get(rules, address).pointer;
    return known ? known : remember(rules, address, choose_rule_without_fp(table, address, use));
}
