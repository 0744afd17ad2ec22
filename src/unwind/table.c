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
    Dwarf_CFI *eh_frame;
    /* These are read only when an address needs them. */
    bool dwarf_tried, symbols_read;
    Dwarf *dwarf;
    struct symtab symbols;
    struct fde_index fdes;
    struct plt_table plt;

    struct map rule_numbers;
    VEC(struct rule) rules;
};

struct unwind_table *unwind_table_create(int fd)
{
    struct elf_file file;
    if (!elf_file_init(&file, fd))
        return NULL;
    struct unwind_table *table = ecalloc(1, sizeof *table);
    table->file = file;
    table->eh_frame = dwarf_getcfi_elf(file.elf);
    return table;
}

void unwind_table_destroy(struct unwind_table *table)
{
    if (!table)
        return;
    dwarf_cfi_end(table->eh_frame);
    dwarf_end(table->dwarf);
    symtab_deinit(&table->symbols);
    fde_index_deinit(&table->fdes);
    plt_table_deinit(&table->plt);
    elf_file_deinit(&table->file);
    map_deinit(&table->rule_numbers);
    vec_deinit(&table->rules);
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

static Dwarf_CFI *debug_frame(struct unwind_table *table)
{
    GElf_Shdr header;
    if (!table->dwarf_tried && (elf_find_section(table->file.elf, ".debug_frame", &header) ||
                                elf_find_section(table->file.elf, ".zdebug_frame", &header)))
        table->dwarf = dwarf_begin_elf(table->file.elf, DWARF_C_READ, NULL);
    table->dwarf_tried = true;
    return dwarf_getcfi(table->dwarf);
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

static void infer(struct unwind_table *table, uint64_t address, struct rule *rule)
{
    struct frame_analysis analysis;
    enum frame_finding finding = analyse(table, address, &analysis);
    rule->kind = finding == FRAME_FOUND       ? RULE_INFERRED
                 : finding == FRAME_OUTERMOST ? RULE_ROOT
                                              : RULE_FRAME_POINTER;
    rule->layout = finding == FRAME_FOUND ? analysis.layout : arch_frame_pointer_layout;
    /* A frame pointer is surer than a count of pushes: in V8's code, callees pop the arguments. */
    if (finding == FRAME_FOUND && analysis.fp_to_cfa == arch_frame_pointer_layout.cfa_offset) {
        rule->layout.cfa_reg = ARCH_REG_FP;
        rule->layout.cfa_offset = analysis.fp_to_cfa;
    }
}

/* Go's runtime changes stacks in functions whose CFI does not say so. One that keeps no way back is
 * the root of the scheduler's stack. */
static bool is_go_stack_switch(struct unwind_table *table, uint64_t address, struct rule *rule)
{
    struct frame_analysis analysis;
    enum frame_finding finding =
        table->file.is_go ? analyse(table, address, &analysis) : FRAME_NOT_FOUND;
    if (finding == FRAME_ADRIFT)
        rule->kind = RULE_ROOT;
    else if (finding == FRAME_FOUND && analysis.sp_is_moved)
        *rule = (struct rule){.kind = RULE_LAYOUT,
                              .layout = analysis.layout,
                              .planted = rule->planted,
                              .may_switch = true};
    else
        return false;
    return true;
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
 * points one byte in. */
static bool is_planted_root(struct unwind_table *table, uint64_t address)
{
    uint64_t start = function_around(table, address).start;
    return start && address - start <= 1;
}

static struct rule rule_make(struct unwind_table *table, uint64_t address, enum rule_use use)
{
    struct code code = elf_file_segment(&table->file, address - (use == RULE_FOR_RETURN));
    if (arch_in_signal_trampoline(&code, address))
        return (struct rule){.kind = RULE_SIGNAL, .planted = true};
    struct rule rule = {.planted = use == RULE_FOR_RETURN && !arch_follows_call(&code, address)};
    if (rule.planted && is_planted_root(table, address))
        return (struct rule){.kind = RULE_ROOT, .planted = true};
    address -= use == RULE_FOR_RETURN && !rule.planted;
    if (is_go_stack_switch(table, address, &rule) || cfi_rule(table->eh_frame, address, &rule) ||
        cfi_rule(debug_frame(table), address, &rule))
        return rule;
    if (is_entry_code(table, address))
        rule.kind = RULE_ROOT;
    else
        infer(table, address, &rule);
    return rule;
}

static struct rule rule_make_without_fp(struct unwind_table *table, uint64_t address,
                                        enum rule_use use)
{
    struct rule rule = *unwind_table_rule(table, address, use);
    struct frame_analysis analysis;
    address -= use == RULE_FOR_RETURN && !rule.planted;
    if (analyse(table, address, &analysis) != FRAME_FOUND ||
        analysis.layout.cfa_reg != ARCH_REG_SP || analysis.fp_to_cfa != rule.layout.cfa_offset)
        return (struct rule){.kind = RULE_NONE};
    rule.kind = RULE_INFERRED;
    rule.layout.cfa_reg = ARCH_REG_SP;
    rule.layout.cfa_offset = analysis.layout.cfa_offset;
    return rule;
}

typedef struct rule rule_maker(struct unwind_table *table, uint64_t address, enum rule_use use);

static inline const struct rule *rule_cached(struct unwind_table *table, uint64_t address,
                                             enum rule_use use, rule_maker *make)
{
    uint64_t key = address << 2 | (uint64_t)(make == rule_make) << 1 | use;
    uint64_t number = map_get(&table->rule_numbers, key).number;
    if (number)
        return &table->rules.items[number - 1];
    const struct rule *rule = vec_push(&table->rules, make(table, address, use));
    map_put_number(&table->rule_numbers, key, table->rules.count);
    return rule;
}

const struct rule *unwind_table_rule(struct unwind_table *table, uint64_t address,
                                     enum rule_use use)
{
    return rule_cached(table, address, use, rule_make);
}

const struct rule *unwind_table_rule_without_fp(struct unwind_table *table, uint64_t address,
                                                enum rule_use use)
{
    return rule_cached(table, address, use, rule_make_without_fp);
}
