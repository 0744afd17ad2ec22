#include "tracing/survey.h"

#include "base/numbers.h"
#include "base/text.h"
#include "tracing/listed_returns.h"

enum {
    TRIVIAL_INSTRUCTIONS = 20,
    HOOK_INSTRUCTIONS = 8, /* what a call of a hook adds, with the registers saved for it */
    TAIL_CALLS_FOLLOWED = 4,
    MAX_TABLE_ENTRIES = 65536,
};

/* What a slot of the global offset table leads to. */
enum import {
    IMPORT_OTHER,
    IMPORT_HOOK,
    IMPORT_NO_WORK,
    IMPORT_ASKS_CALLER, /* it looks at its return address, to know whose search path to use */
};

static enum import import_named(const char *name)
{
    static const struct {
        const char *name;
        enum import kind;
    } known[] = {
        {"__cyg_profile_func_enter", IMPORT_HOOK},
        {"__cyg_profile_func_exit", IMPORT_HOOK},
        {"__stack_chk_fail", IMPORT_NO_WORK},
        {"dlopen", IMPORT_ASKS_CALLER},
        {"dlmopen", IMPORT_ASKS_CALLER},
        {"dlsym", IMPORT_ASKS_CALLER},
        {"dlvsym", IMPORT_ASKS_CALLER},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (text_equal(name, known[i].name))
            return known[i].kind;
    return IMPORT_OTHER;
}

static void read_imports(struct survey *survey, const struct section_cursor *relocations)
{
    Elf_Data *data = elf_getdata(relocations->section, NULL);
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
        GElf_Sym symbol;
        const char *name =
            elf_relocation_symbol(relocations->elf, &relocations->header, &relocation, &symbol);
        enum import kind = name && symbol.st_shndx == SHN_UNDEF ? import_named(name) : IMPORT_OTHER;
        if (kind != IMPORT_OTHER)
            map_put_number(&survey->slot_kinds, relocation.r_offset, kind);
        survey->has_hooks |= kind == IMPORT_HOOK;
        survey->asks_caller |= kind == IMPORT_ASKS_CALLER;
    }
}

void survey_init(struct survey *survey)
{
    for (struct section_cursor cursor = {.elf = survey->file->elf}; section_cursor_next(&cursor);)
        if (cursor.header.sh_type == SHT_RELA)
            read_imports(survey, &cursor);
}

void survey_deinit(struct survey *survey)
{
    plt_table_deinit(&survey->plt);
    map_deinit(&survey->slot_kinds);
    free(survey->jumped_to);
    free(survey->in_data);
}

static enum import import_of(struct survey *survey, const struct reference *reference)
{
    uint64_t slot = reference->target;
    if (reference->kind == JUMPS_TO || reference->kind == CALLS) {
        struct code stub = plt_entry(&survey->plt, survey->file, reference->target);
        slot = stub.start < stub.end ? arch_plt_slot(&stub, &(int64_t){0}) : 0;
    }
    return (enum import)map_get(&survey->slot_kinds, slot).number;
}

static void mark(const struct survey *survey, uint8_t *bitmap, uint64_t address)
{
    if (address >= survey->text.start && address < survey->text.end)
        bitmap_set(bitmap, address - survey->text.start);
}

static void sweep_code(struct survey *survey, uint64_t start, uint64_t end, uint8_t *returns)
{
    const struct symbol *next = survey->symbols->symbols.items;
    const struct symbol *last = next + survey->symbols->symbols.count;
    for (uint64_t at = start; at < end;) {
        struct reference reference = {.end = at + 1};
        arch_read_reference(&survey->text, at, &reference);
        if (reference.kind == JUMPS_TO || reference.kind == CALLS ||
            reference.kind == TAKES_ADDRESS)
            mark(survey, survey->jumped_to, reference.target);
        if (reference.kind == CALLS || reference.kind == CALLS_THROUGH)
            mark(survey, returns, reference.end);
        /* Data among the code can throw the decoding off, but not past the next symbol. */
        while (next < last && next->start <= at)
            next++;
        at = next < last ? min_u64(reference.end, next->start) : reference.end;
    }
}

static void sweep_data(struct survey *survey, const struct code *data, uint64_t start, uint64_t end)
{
    uint64_t word;
    uint64_t aligned = (start + sizeof word - 1) / sizeof word * sizeof word;
    for (uint64_t at = aligned; at + sizeof word <= end; at += sizeof word) {
        memcpy(&word, data->bytes + (at - data->start), sizeof word);
        mark(survey, survey->in_data, word);
    }
}

/* Finds every address that code jumps to, or that data holds. */
static void sweep(struct survey *survey)
{
    size_t size = (survey->text.end - survey->text.start) / 8 + 2;
    AUTO_FREE uint8_t *returns = ecalloc(size, 1);
    AUTO_FREE uint8_t *functions = ecalloc(size, 1);
    vec_each(symbol, &survey->symbols->symbols)
        mark(survey, functions, symbol->start);
    survey->jumped_to = memcpy(ecalloc(size, 1), functions, size);
    survey->in_data = ecalloc(size, 1);
    for (struct section_cursor cursor = {.elf = survey->file->elf}; section_cursor_next(&cursor);) {
        const GElf_Shdr *header = &cursor.header;
        struct code segment = elf_file_segment(survey->file, header->sh_addr);
        if (!(header->sh_flags & SHF_ALLOC) || !segment.bytes)
            continue;
        uint64_t end = min_u64(header->sh_addr + header->sh_size, segment.end);
        if (header->sh_flags & SHF_EXECINSTR)
            sweep_code(survey, header->sh_addr, end, returns);
        else
            sweep_data(survey, &segment, header->sh_addr, end);
    }
    survey->lists_returns = lists_return_addresses(survey->file, &survey->text, returns, functions);
}

bool survey_lists_returns(struct survey *survey)
{
    if (!survey->jumped_to)
        sweep(survey);
    return survey->lists_returns;
}

/* Whether `table`, taken as a switch's table, has a case at the function's entry. */
static bool has_case_at_entry(const struct survey *survey, const struct symbol *function,
                              uint64_t table)
{
    struct code data = elf_file_segment(survey->file, table);
    uint64_t entry_end = arch_patch_place(&survey->text, function->start) + PATCH_SIZE;
    for (size_t i = 0; i < MAX_TABLE_ENTRIES; i++) {
        uint64_t target = arch_switch_case(&data, table, i);
        if (!target || target < survey->text.start || target >= survey->text.end)
            return false;
        if (target >= function->start && target < entry_end)
            return true;
    }
    return false;
}

static bool stays_in(const struct symbol *function, const struct reference *reference)
{
    return reference->kind == JUMPS_TO && reference->target >= function->start &&
           reference->target < function->end;
}

static bool jumps_out_of(const struct symbol *function, const struct reference *reference)
{
    return reference->kind == JUMPS_THROUGH ||
           (reference->kind == JUMPS_TO && !stays_in(function, reference));
}

/* Whether a jump leads to dlopen or its like, at once or by further tail calls. */
static bool leads_to_loader(struct survey *survey, const struct reference *jump, int steps_left)
{
    if (import_of(survey, jump) == IMPORT_ASKS_CALLER)
        return true;
    if (!survey->asks_caller || !steps_left || jump->kind != JUMPS_TO)
        return false;
    const struct symbol *next = symtab_find(survey->symbols, jump->target);
    if (!next || next->start != jump->target)
        return false;
    struct reference onward;
    for (uint64_t at = next->start;
         at < next->end && arch_read_reference(&survey->text, at, &onward); at = onward.end)
        if (jumps_out_of(next, &onward) && leads_to_loader(survey, &onward, steps_left - 1))
            return true;
    return false;
}

struct function_shape survey_function(struct survey *survey, const struct symbol *function)
{
    struct function_shape shape = {.is_trivial = true};
    size_t count = 0;
    size_t allowance = TRIVIAL_INSTRUCTIONS;
    bool has_case = false;
    struct reference reference;
    for (uint64_t at = function->start; at < function->end; at = reference.end, count++) {
        if (!arch_read_reference(&survey->text, at, &reference))
            return (struct function_shape){.hazard =
                                               "it holds an instruction that is not understood"};
        if (reference.kind == TAKES_ADDRESS && reference.target != function->start)
            has_case |= has_case_at_entry(survey, function, reference.target);
        if (reference.kind == TAKES_ADDRESS || reference.kind == REFERS_TO_NOTHING)
            continue;
        bool stays = stays_in(function, &reference);
        enum import import = stays ? IMPORT_OTHER : import_of(survey, &reference);
        bool loops = stays && reference.target <= at;
        bool calls_work = !stays && import != IMPORT_HOOK && import != IMPORT_NO_WORK;
        shape.is_trivial &= !loops && !calls_work;
        shape.calls_hook |= import == IMPORT_HOOK;
        shape.jumps_anywhere |= reference.kind == JUMPS_THROUGH && !reference.target;
        allowance += import == IMPORT_HOOK ? HOOK_INSTRUCTIONS : 0;
        if (stays && reference.target == function->start)
            shape.hazard = "it jumps back to its entry, which cannot be told from a call";
        if (jumps_out_of(function, &reference) &&
            leads_to_loader(survey, &reference, TAIL_CALLS_FOLLOWED))
            shape.hazard = "it ends with a jump to dlopen or dlsym, which look at their caller";
    }
    if (has_case && shape.jumps_anywhere)
        shape.hazard = "a switch jumps into its first instructions";
    shape.is_trivial &= count <= allowance;
    return shape;
}

static bool is_marked(const struct survey *survey, const uint8_t *bitmap, uint64_t address)
{
    return bitmap_has(bitmap, address - survey->text.start);
}

const char *survey_entry(struct survey *survey, const struct entry_patch *patch,
                         const struct function_shape *shape)
{
    if (!survey->jumped_to)
        sweep(survey);
    for (uint64_t at = patch->function + 1; at < patch->place + PATCH_SIZE; at++)
        if (is_marked(survey, survey->jumped_to, at) ||
            (shape->jumps_anywhere && is_marked(survey, survey->in_data, at)))
            return "code jumps into its first instructions";
    return NULL;
}
