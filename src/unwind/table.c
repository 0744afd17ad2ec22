#include "unwind/table.h"

#include "arch/patch.h"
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
    struct map checked_rules[RULE_USE_COUNT];
    VEC(struct rule *) single_rules; /* those that hold at one address */
};

static const struct rule root_rule = {.kind = RULE_ROOT};
static const struct rule no_rule = {.kind = RULE_NONE};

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
        map_deinit(&table->checked_rules[use]);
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

static uint64_t inside_instruction(uint64_t address, enum rule_use use)
{
    return use == RULE_FOR_RETURN ? address - 1 : address;
}

static struct code read_segment(void *segment, uint64_t address, size_t size)
{
    (void)address;
    (void)size;
    return *(struct code *)segment;
}

static bool follow_to_return(struct unwind_table *table, uint64_t address, enum rule_use use,
                             struct frame_layout *layout)
{
    struct code code = elf_file_segment(&table->file, address);
    struct code_reader reader = {.read = read_segment, .context = &code};
    uint64_t end = function_around(table, inside_instruction(address, use)).end;
    return arch_follow_to_return(&reader, address, use == RULE_FOR_RETURN, end, layout);
}

/* Whether this is the call by which a new thread or fiber enters its function. */
static bool is_launch(struct unwind_table *table, uint64_t return_address)
{
    struct code code = elf_file_segment(&table->file, return_address - 1);
    enum launch_sign sign = arch_launch_sign(&code, return_address);
    if (sign != LAUNCH_POSSIBLE || !function_around(table, return_address - 1).start)
        return sign == LAUNCH_CERTAIN;
    /* A function that had itself been called would have made a frame, to align the stack. */
    struct frame_analysis analysis;
    enum frame_finding finding = analyse(table, return_address - 1, &analysis);
    return finding == FRAME_FOUND ? arch_is_entry_layout(&analysis.layout)
                                  : finding != FRAME_ADRIFT;
}

/* The code before an address and the code after it may each tell of its frame. */
static struct rule infer(struct unwind_table *table, uint64_t address, enum rule_use use)
{
    struct rule onward = {.kind = RULE_INFERRED};
    bool returns = follow_to_return(table, address, use, &onward.layout);
    bool may_keep_fp = onward.layout.saved_at[0] == arch_frame_pointer_layout.saved_at[0];
    /* A switch between coroutines returns on a stack that one of its arguments leads to. */
    bool may_switch = onward.layout.cfa_reg != ARCH_REG_SP &&
                      !(ARCH_SAVED_BITS & regs_bit(onward.layout.cfa_reg));
    if (returns && !may_keep_fp && !may_switch)
        return onward;
    if (!returns && use == RULE_FOR_RETURN && is_launch(table, address))
        return root_rule;
    uint64_t inside = inside_instruction(address, use);
    if (returns && !function_around(table, inside).start)
        return onward;
    struct frame_analysis analysis;
    enum frame_finding finding = analyse(table, inside, &analysis);
    if (finding != FRAME_FOUND && returns)
        return onward;
    if (finding != FRAME_FOUND)
        return finding == FRAME_OUTERMOST ? root_rule : (struct rule){.kind = RULE_FRAME_POINTER};
    /* A frame pointer is surer than a count of pushes: in V8's code, callees pop the arguments. */
    if (analysis.fp_to_cfa == arch_frame_pointer_layout.cfa_offset) {
        analysis.layout.cfa_reg = ARCH_REG_FP;
        analysis.layout.cfa_offset = analysis.fp_to_cfa;
    } else if (returns && !may_switch) {
        return onward;
    }
    return (struct rule){.kind = RULE_INFERRED, .layout = analysis.layout};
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

/* Go's first frame points just past the start. */
static bool starts_function(struct unwind_table *table, uint64_t address)
{
    uint64_t start = function_around(table, address).start;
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
    if (!rule)
        rule = is_entry_code(table, inside) ? &root_rule : keep(table, infer(table, address, use));
    return rule;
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
    return keep(table, rule);
}

/* Inlined, this would make every look-up of a known address pay for its frame. */
__attribute__((noinline)) static const struct rule *choose_rule(struct unwind_table *table,
                                                                uint64_t address, enum rule_use use)
{
    static const struct rule signal_rule = {.kind = RULE_SIGNAL, .planted = true};
    struct code code = elf_file_segment(&table->file, inside_instruction(address, use));
    if (arch_in_signal_trampoline(&code, address))
        return &signal_rule;
    if (use == RULE_FOR_RETURN && !arch_follows_call(&code, address))
        return planted_rule(table, &code, address);
    return instruction_rule(table, address, use);
}

static const struct rule *choose_rule_without_fp(struct unwind_table *table, uint64_t address,
                                                 enum rule_use use)
{
    struct rule rule = *unwind_table_rule(table, address, use);
    struct frame_analysis analysis;
    if (analyse(table, rule_frame_address(&rule, address, use), &analysis) != FRAME_FOUND ||
        analysis.layout.cfa_reg != ARCH_REG_SP || analysis.fp_to_cfa != rule.layout.cfa_offset)
        return &no_rule;
    rule.kind = RULE_INFERRED;
    rule.layout.cfa_is_indirect = false;
    rule.layout.cfa_reg = ARCH_REG_SP;
    rule.layout.cfa_offset = analysis.layout.cfa_offset;
    return keep(table, rule);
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
    if (analyse(table, address, &analysis) != FRAME_FOUND)
        return false;
    return stated->cfa_reg == ARCH_REG_FP ? stated->cfa_offset == analysis.fp_to_cfa
                                          : have_same_cfa(stated, &analysis.layout);
}

/* The cold part of a function has CFI of its own, which starts inside a frame. */
static bool has_prologue(struct unwind_table *table, uint64_t address)
{
    uint64_t start = function_around(table, address).start;
    if (!start)
        return false;
    const struct rule *first = unwind_table_rule(table, start, RULE_FOR_PC);
    return rule_has_layout(first) && arch_is_entry_layout(&first->layout);
}

static const struct rule *choose_checked_rule(struct unwind_table *table, uint64_t address,
                                              enum rule_use use)
{
    const struct rule *stated = unwind_table_rule(table, address, use);
    uint64_t inside = inside_instruction(address, use);
    if (stated->planted || stated->may_switch)
        return &no_rule;
    struct rule found = {.kind = RULE_INFERRED};
    bool returns = follow_to_return(table, address, use, &found.layout);
    if (returns && have_same_cfa(&found.layout, &stated->layout))
        return stated;
    if (!has_prologue(table, inside))
        return returns ? keep(table, found) : &no_rule;
    if (prologue_agrees(table, inside, &stated->layout))
        return stated;
    found = infer(table, address, use);
    return found.kind == RULE_FRAME_POINTER ? &no_rule : keep(table, found);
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

const struct rule *unwind_table_checked_rule(struct unwind_table *table, uint64_t address,
                                             enum rule_use use)
{
    struct map *rules = &table->checked_rules[use];
    const struct rule *known = map_get(rules, address).pointer;
    return known ? known : remember(rules, address, choose_checked_rule(table, address, use));
}
