/* What a file's machine code tells of a frame. */
#include "arch/patch.h"
#include "unwind/table_state.h"

enum {
    CFI_TAIL_BYTES = 16 /* glibc ends the CFI of clone just before its system call */
};

struct fde_range table_function_around(struct unwind_table *table, uint64_t address)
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

enum frame_finding table_analyse(struct unwind_table *table, uint64_t address,
                                 struct frame_analysis *analysis)
{
    struct code code = elf_file_segment(&table->file, address);
    struct fde_range function = table_function_around(table, address);
    return code.bytes ? arch_analyse_frame(&code, function.start, function.end, address, analysis)
                      : FRAME_NOT_FOUND;
}

static struct code read_segment(void *segment, uint64_t address, size_t size)
{
    (void)address;
    (void)size;
    return *(struct code *)segment;
}

bool table_follow_to_return(struct unwind_table *table, uint64_t address, enum rule_use use,
                            struct frame_layout *layout)
{
    struct code code = elf_file_segment(&table->file, address);
    struct code_reader reader = {.read = read_segment, .context = &code};
    uint64_t end = table_function_around(table, inside_instruction(address, use)).end;
    return arch_follow_to_return(&reader, address, use == RULE_FOR_RETURN, end, layout);
}

/* Whether this is the call by which a new thread or fiber enters its function. */
static bool is_launch(struct unwind_table *table, uint64_t return_address)
{
    struct code code = elf_file_segment(&table->file, return_address - 1);
    enum launch_sign sign = arch_launch_sign(&code, return_address);
    if (sign != LAUNCH_POSSIBLE || !table_function_around(table, return_address - 1).start)
        return sign == LAUNCH_CERTAIN;
    /* A function that had itself been called would have made a frame, to align the stack. */
    struct frame_analysis analysis;
    enum frame_finding finding = table_analyse(table, return_address - 1, &analysis);
    return finding == FRAME_FOUND ? arch_is_entry_layout(&analysis.layout)
                                  : finding != FRAME_ADRIFT;
}

/* The code before an address and the code after it may each tell of its frame. */
struct rule table_infer_rule(struct unwind_table *table, uint64_t address, enum rule_use use)
{
    struct rule onward = {.kind = RULE_INFERRED};
    bool returns = table_follow_to_return(table, address, use, &onward.layout);
    bool may_keep_fp = onward.layout.saved_at[0] == arch_frame_pointer_layout.saved_at[0];
    /* A switch between coroutines returns on a stack that one of its arguments leads to. */
    bool may_switch = onward.layout.cfa_reg != ARCH_REG_SP &&
                      !(ARCH_SAVED_BITS & regs_bit(onward.layout.cfa_reg));
    if (returns && !may_keep_fp && !may_switch)
        return onward;
    if (!returns && use == RULE_FOR_RETURN && is_launch(table, address))
        return (struct rule){.kind = RULE_ROOT};
    uint64_t inside = inside_instruction(address, use);
    if (returns && !table_function_around(table, inside).start)
        return onward;
    struct frame_analysis analysis;
    enum frame_finding finding = table_analyse(table, inside, &analysis);
    if (finding != FRAME_FOUND && returns)
        return onward;
    if (finding != FRAME_FOUND)
        return (struct rule){.kind = finding == FRAME_OUTERMOST ? RULE_ROOT : RULE_FRAME_POINTER};
    /* A frame pointer is surer than a count of pushes: in V8's code, callees pop the arguments. */
    if (analysis.fp_to_cfa == arch_frame_pointer_layout.cfa_offset) {
        analysis.layout.cfa_reg = ARCH_REG_FP;
        analysis.layout.cfa_offset = analysis.fp_to_cfa;
    } else if (returns && !may_switch) {
        return onward;
    }
    return (struct rule){.kind = RULE_INFERRED, .layout = analysis.layout};
}
