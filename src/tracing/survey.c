#include "tracing/survey.h"

#include "base/numbers.h"
#include "base/text.h"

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
    for (size_t i = 0; name && i < COUNT_OF(known); i++)
        if (text_equal(name, known[i].name))
            return known[i].kind;
    return IMPORT_OTHER;
}

void survey_init(struct survey *survey)
{
    Elf *elf = survey->file->elf;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        GElf_Shdr table;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
            !gelf_getshdr(elf_getscn(elf, header.sh_link), &table))
            continue;
        Elf_Data *symbols = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Rela relocation;
        GElf_Sym symbol;
        for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
            if (!GELF_R_SYM(relocation.r_info) ||
                !gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol) ||
                symbol.st_shndx != SHN_UNDEF)
                continue;
            enum import kind = import_named(elf_strptr(elf, table.sh_link, symbol.st_name));
            if (kind)
                map_put_number(&survey->slot_kinds, relocation.r_offset, kind);
            survey->has_hooks |= kind == IMPORT_HOOK;
            survey->asks_caller |= kind == IMPORT_ASKS_CALLER;
        }
    }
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

static void sweep_code(struct survey *survey, uint64_t start, uint64_t end)
{
    const struct symbol *next = survey->symbols->symbols.items;
    const struct symbol *last = next + survey->symbols->symbols.count;
    for (uint64_t at = start; at < end;) {
        struct reference reference = {.end = at + 1};
        arch_read_reference(&survey->text, at, &reference);
        if (reference.kind == JUMPS_TO || reference.kind == CALLS ||
            reference.kind == TAKES_ADDRESS)
            mark(survey, survey->jumped_to, reference.target);
        /* Data among the code can throw the decoding off, but not past the next symbol. */
        while (next < last && next->start <= at)
            next++;
        at = next < last ? min_u64(reference.end, next->start) : reference.end;
    }
}

/* Finds every address that code jumps to, or that data holds. */
static void sweep(struct survey *survey)
{
    survey->jumped_to = ecalloc((survey->text.end - survey->text.start) / 8 + 2, 1);
    survey->in_data = ecalloc((survey->text.end - survey->text.start) / 8 + 2, 1);
    vec_each(symbol, &survey->symbols->symbols)
        mark(survey, survey->jumped_to, symbol->start);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(survey->file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC) ||
            header.sh_type == SHT_NOBITS)
            continue;
        struct code bytes = elf_file_segment(survey->file, header.sh_addr);
        uint64_t end = min_u64(header.sh_addr + header.sh_size, bytes.end);
        if (header.sh_flags & SHF_EXECINSTR) {
            sweep_code(survey, header.sh_addr, end);
            continue;
        }
        for (uint64_t at = (header.sh_addr + 7) & ~UINT64_C(7), word; at + sizeof word <= end;
             at += sizeof word) {
            memcpy(&word, bytes.bytes + (at - bytes.start), sizeof word);
            mark(survey, survey->in_data, word);
        }
    }
}

/* Whether `table`, taken as a switch's table of distances, has a case at the function's entry. */
static bool has_case_at_entry(const struct survey *survey, const struct symbol *function,
                              uint64_t table)
{
    struct code bytes = elf_file_segment(survey->file, table);
    uint64_t entry_end = arch_patch_place(&survey->text, function->start) + PATCH_SIZE;
    int32_t distance;
    for (uint64_t at = table;
         at + sizeof distance <= bytes.end && at - table < MAX_TABLE_ENTRIES * sizeof distance;
         at += sizeof distance) {
        memcpy(&distance, bytes.bytes + (at - bytes.start), sizeof distance);
        uint64_t target = table + (uint64_t)distance;
        if (target < survey->text.start || target >= survey->text.end)
            return false;
        if (target >= function->start && target < entry_end)
            return true;
    }
    return false;
}

/* Whether a jump leads to dlopen or its like, at once or by further tail calls. */
static bool leads_to_loader(struct survey *survey, const struct reference *jump, int steps_left)
{
    if (import_of(survey, jump) == IMPORT_ASKS_CALLER)
        return true;
    const struct symbol *next = survey->asks_caller && steps_left && jump->kind == JUMPS_TO
                                    ? symtab_find(survey->symbols, jump->target)
                                    : NULL;
    struct reference onward;
    for (uint64_t at = next && next->start == jump->target ? next->start : UINT64_MAX;
         next && at < next->end && arch_read_reference(&survey->text, at, &onward); at = onward.end)
        if ((onward.kind == JUMPS_TO || onward.kind == JUMPS_THROUGH) &&
            (onward.target < next->start || onward.target >= next->end) &&
            leads_to_loader(survey, &onward, steps_left - 1))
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
        bool jumps = reference.kind == JUMPS_TO || reference.kind == JUMPS_THROUGH;
        bool stays = reference.kind == JUMPS_TO && reference.target >= function->start &&
                     reference.target < function->end;
        enum import import = stays ? IMPORT_OTHER : import_of(survey, &reference);
        shape.is_trivial &=
            stays ? reference.target > at : import == IMPORT_HOOK || import == IMPORT_NO_WORK;
        shape.calls_hook |= import == IMPORT_HOOK;
        shape.jumps_anywhere |= reference.kind == JUMPS_THROUGH && !reference.target;
        allowance += import == IMPORT_HOOK ? HOOK_INSTRUCTIONS : 0;
        if (stays && reference.target == function->start)
            shape.hazard = "it jumps back to its entry, which cannot be told from a call";
        if (jumps && !stays && leads_to_loader(survey, &reference, TAIL_CALLS_FOLLOWED))
            shape.hazard = "it ends with a jump to dlopen or dlsym, which look at their caller";
    }
    if (has_case && shape.jumps_anywhere)
        shape.hazard = "a switch jumps into its first instructions";
    shape.is_trivial &= count <= allowance;
    return shape;
}

static bool is_marked(const struct survey *survey, const uint8_t *bitmap, uint64_t address)
{
    uint64_t index = address - survey->text.start;
    return bitmap[index / 8] >> index % 8 & 1;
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
