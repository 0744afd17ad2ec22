/* Finds the caller of a leaf whose link register is not known, as in a waiting thread.
 *
 * That caller's own return address is on the stack, and follows a call that names it. So a word is
 * believed if the function that it names calls the leaf, from a frame that keeps its return address
 * in just that word. If no word fits, or several do, the walk ends. */
#include "arch/patch.h"
#include "unwind/table_state.h"
#include "unwind/walker.h"

enum {
    SEARCHED_STACK_BYTES = 4096,
    MOST_STUBS = 2, /* a veneer may lead to a PLT stub */
    MOST_TAIL_CALLS = 2,
    LARGEST_WRAPPER_BYTES = 2048, /* larger functions are not searched for tail calls */
    MOST_INSTRUCTIONS = 40000,
};

struct function {
    const struct code_region *region; /* NULL for none */
    struct fde_range range;           /* as linked */
};

struct search {
    const struct unwind_input *input;
    struct function leaf;
    uint64_t sp, slot; /* the caller's stack pointer, and the word that is being tried */
    size_t instructions;
    /* What has fitted so far. */
    uint64_t link, caller_start, fitting_slot;
    bool has_several_calls, has_several_callers;
};

typedef bool function_test(struct search *search, const struct function *function);

static const struct code_region *find_file_code(const struct search *search, uint64_t address)
{
    const struct code_region *region = search->input->find_code(search->input->context, address);
    return region && region->table ? region : NULL;
}

static uint64_t read_slot(const struct search *search, uint64_t slot)
{
    const struct process_reader *process = &search->input->process;
    uint64_t word;
    bool is_read =
        process->read && process->read(process->context, slot, &word, sizeof word) == sizeof word;
    return is_read ? arch_strip_signature(word) : 0;
}

/* Where the stub or veneer at `address` leads; 0 if there is none. */
static uint64_t stub_target(const struct search *search, const struct code_region *region,
                            uint64_t address)
{
    struct unwind_table *table = region->table;
    struct code stub = plt_entry(&table->plt, &table->file, address - region->bias);
    uint64_t slot = stub.bytes ? arch_plt_slot(&stub, &(int64_t){0}) : 0;
    if (slot)
        return read_slot(search, slot + region->bias);
    struct code code = elf_file_segment(&table->file, address - region->bias);
    uint64_t target = arch_thunk_target(&code, address - region->bias);
    return target ? target + region->bias : 0;
}

/* The function that a call or a jump leads to. */
static struct function destination(const struct search *search, const struct code_region *region,
                                   const struct reference *reference)
{
    uint64_t address = reference->target + region->bias;
    if (reference->kind == CALLS_THROUGH || reference->kind == JUMPS_THROUGH)
        address = reference->target ? read_slot(search, address) : 0;
    region = find_file_code(search, address);
    for (int stubs = 0; region && stubs < MOST_STUBS; stubs++) {
        uint64_t target = stub_target(search, region, address);
        if (!target)
            break;
        address = target;
        region = find_file_code(search, address);
    }
    if (!region)
        return (struct function){0};
    return (struct function){region, table_function_around(region->table, address - region->bias)};
}

static bool is_call(const struct reference *reference)
{
    return reference->kind == CALLS || reference->kind == CALLS_THROUGH;
}

static bool leaves(const struct function *function, const struct reference *reference)
{
    bool is_inside =
        reference->target >= function->range.start && reference->target < function->range.end;
    return reference->kind == JUMPS_THROUGH || (reference->kind == JUMPS_TO && !is_inside);
}

/* Reads the instruction after `reference`, or the first if that is zeroed. */
static bool read_next(struct search *search, const struct function *function,
                      struct reference *reference)
{
    uint64_t at = reference->end ? reference->end : function->range.start;
    struct code code = elf_file_segment(&function->region->table->file, at);
    return at < function->range.end && search->instructions++ < MOST_INSTRUCTIONS &&
           arch_read_reference(&code, at, reference);
}

/* Applies a test to a function and those that it ends by jumping to, until one passes. */
static bool test_with_tail_calls(struct search *search, struct function function,
                                 function_test *test, int depth)
{
    if (!function.region)
        return false;
    if (test(search, &function))
        return true;
    if (depth == MOST_TAIL_CALLS ||
        function.range.end - function.range.start > LARGEST_WRAPPER_BYTES)
        return false;
    for (struct reference jump = {0}; read_next(search, &function, &jump);)
        if (leaves(&function, &jump) &&
            test_with_tail_calls(search, destination(search, function.region, &jump), test,
                                 depth + 1))
            return true;
    return false;
}

static bool is_leaf(struct search *search, const struct function *function)
{
    return function->region == search->leaf.region &&
           function->range.start == search->leaf.range.start;
}

/* Where a frame would keep its return address during a call; 0 if that is not known. */
static uint64_t return_slot(const struct search *search, struct unwind_table *table,
                            uint64_t return_address)
{
    const struct rule *rule = unwind_table_rule(table, return_address, RULE_FOR_RETURN);
    if (rule_has_layout(rule) && rule->layout.cfa_reg == ARCH_REG_FP)
        rule = unwind_table_rule_for(table, RULE_WITHOUT_FP, return_address, RULE_FOR_RETURN);
    if (!rule_has_layout(rule) || rule->layout.cfa_reg != ARCH_REG_SP || rule->layout.return_in_reg)
        return 0;
    return search->sp + (uint64_t)((int64_t)rule->layout.cfa_offset + rule->layout.return_at);
}

static void note_fit(struct search *search, const struct function *caller, uint64_t return_address)
{
    uint64_t link = return_address + caller->region->bias;
    uint64_t start = caller->range.start + caller->region->bias;
    if (search->link) {
        search->has_several_calls |= link != search->link;
        search->has_several_callers |=
            start != search->caller_start || search->slot != search->fitting_slot;
    }
    search->link = link;
    search->caller_start = start;
    search->fitting_slot = search->slot;
}

/* It never passes, so that every function is tried. */
static bool note_calls_of_leaf(struct search *search, const struct function *caller)
{
    for (struct reference call = {0}; read_next(search, caller, &call);) {
        uint64_t slot = is_call(&call) ? return_slot(search, caller->region->table, call.end) : 0;
        if (slot && slot != search->slot) /* a function makes all its calls from one frame */
            break;
        if (slot &&
            test_with_tail_calls(search, destination(search, caller->region, &call), is_leaf, 0))
            note_fit(search, caller, call.end);
    }
    return false;
}

static void try_word(struct search *search, uint64_t return_address)
{
    /* Where there is a link register, all instructions have one size. */
    uint64_t address = return_address - ARCH_INSTRUCTION_ALIGNMENT;
    const struct code_region *region = find_file_code(search, address);
    if (!region)
        return;
    struct code code = elf_file_segment(&region->table->file, address - region->bias);
    struct reference call;
    if (arch_read_reference(&code, address - region->bias, &call) && is_call(&call))
        test_with_tail_calls(search, destination(search, region, &call), note_calls_of_leaf, 0);
}

bool walker_find_link(struct walker *walker, const struct rule *rule)
{
    const struct code_region *region = walker->region;
    struct regs *regs = &walker->regs;
    if (walker->input->only_reads)
        return give_up(walker);
    if (!region->table || rule->layout.cfa_reg != ARCH_REG_SP)
        return finish(walker, WALK_NO_RULE);
    struct search search = {
        .input = walker->input,
        .leaf = {region,
                 table_function_around(region->table, regs->value[ARCH_REG_PC] - region->bias)},
        .sp = regs->value[ARCH_REG_SP] + (uint64_t)rule->layout.cfa_offset};
    uint64_t word;
    for (search.slot = search.sp;
         search.leaf.range.start && search.slot - search.sp < SEARCHED_STACK_BYTES &&
         stack_copy_read(walker->input->stack, search.slot, &word);
         search.slot += sizeof word)
        try_word(&search, arch_strip_signature(word));
    if (!search.link || search.has_several_callers)
        return finish(walker, WALK_NO_RULE);
    regs_set(regs, rule->layout.return_reg, search.link);
    walker->is_place_unknown = search.has_several_calls;
    walker->caller_start = search.caller_start;
    return true;
}
