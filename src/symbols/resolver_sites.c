/* From an address to its site, and to how much that would tell. */
#include <inttypes.h>

#include "base/text.h"
#include "symbols/diagnosis.h"
#include "symbols/die.h"
#include "symbols/resolver_state.h"
#include "symbols/syscall_gates.h"

static void note_unit_fault(struct resolver *resolver, struct unit *unit)
{
    AUTO_FREE char *note = resolver->has_noted_unit ? NULL : diagnose_unit(&resolver->scopes, unit);
    if (!note)
        return;
    spr_write_note(resolver->catalog->builder.writer, resolver->module, "%s", note);
    resolver->has_noted_unit = true;
    free(resolver->note);
    resolver->note = TAKE(note);
}

static uint32_t file_id(struct resolver *resolver, struct unit *unit, const char *file)
{
    uint32_t id = (uint32_t)map_get(&resolver->file_ids, (uintptr_t)file).number;
    if (id || !file)
        return id;
    AUTO_FREE char *path = unit_path(&unit->die, file);
    id = catalog_source(resolver->catalog, path, resolver->built);
    if (id)
        map_put_number(&resolver->file_ids, (uintptr_t)file, id);
    return id;
}

/* A symbol with no size must not claim the functions after it. */
static const struct symbol *find_symbol(struct resolver *resolver, uint64_t address)
{
    const struct symbol *symbol = symtab_find(&resolver->symbols, address);
    if (!symbol || symbol_has_size(symbol))
        return symbol;
    const struct fde_range *fde = fde_index_floor(&resolver->fdes, resolver->file, address);
    if (!fde || fde->start < symbol->start)
        return symbol;
    return fde->start == symbol->start && address < fde->end ? symbol : NULL;
}

static char *stub_name(struct resolver *resolver, const struct plt_stub *stub)
{
    const struct symbol *chooser =
        stub->resolver ? symtab_find(&resolver->symbols, stub->resolver) : NULL;
    const char *symbol = chooser ? chooser->name : stub->symbol;
    if (!symbol)
        return easprintf("%s@plt", path_name(resolver->path));
    CLEANUP(function_name_deinit)
    struct function_name name = function_name_from_symbol(symbol, resolver->naming.dialect);
    return easprintf("%s@plt", name.brief);
}

static char *unnamed_function(struct resolver *resolver, uint64_t address)
{
    struct code code = elf_file_segment(resolver->file, address);
    if (arch_in_signal_trampoline(&code, address))
        return estrdup(ARCH_SIGNAL_TRAMPOLINE_NAME);
    const struct fde_range *fde = fde_index_find(&resolver->fdes, resolver->file, address);
    return easprintf("%s+0x%" PRIx64, path_name(resolver->path), fde ? fde->start : address);
}

static uint32_t symbol_function(struct resolver *resolver, const struct symbol *symbol)
{
    uint32_t id = (uint32_t)map_get(&resolver->function_ids, (uintptr_t)symbol).number;
    if (id)
        return id;
    CLEANUP(function_name_deinit)
    struct function_name name = name_of_symbol(&resolver->naming, symbol);
    id = catalog_function(resolver->catalog, resolver->module, &name, 0, 0);
    map_put_number(&resolver->function_ids, (uintptr_t)symbol, id);
    return id;
}

static uint32_t function_without_dwarf(struct resolver *resolver, uint64_t address)
{
    struct plt_stub stub;
    bool is_stub = plt_find(&resolver->plt, resolver->file, address, &stub);
    const struct symbol *symbol = is_stub ? NULL : find_symbol(resolver, address);
    if (symbol)
        return symbol_function(resolver, symbol);
    CLEANUP(function_name_deinit) struct function_name name = {0};
    name.brief = is_stub ? stub_name(resolver, &stub) : unnamed_function(resolver, address);
    return catalog_function(resolver->catalog, resolver->module, &name, 0, 0);
}

static uint32_t scope_function(struct resolver *resolver, struct unit *unit, struct scope *scope,
                               uint64_t address)
{
    /* gcc may split a function and inline one part into the other. That has the same name. */
    struct scope *host = scope->inlined_in ? &unit->scopes.items[scope->inlined_in - 1] : NULL;
    if (host && die_origin(&host->die) == die_origin(&scope->die))
        return scope_function(resolver, unit, host, address);
    uintptr_t key = (uintptr_t)(scope->inlined_in ? die_origin(&scope->die) : scope->die.addr);
    uint32_t id = (uint32_t)map_get(&resolver->function_ids, key).number;
    if (id)
        return id;
    const struct symbol *symbol = scope->inlined_in ? NULL : find_symbol(resolver, address);
    CLEANUP(function_name_deinit)
    struct function_name name = name_of_scope(&resolver->naming, unit, scope, symbol);
    if (!name.brief)
        name.brief =
            scope->inlined_in ? estrdup(UNNAMED_INLINED_CALL) : unnamed_function(resolver, address);
    struct source_place place = die_declaration(&scope->die, &unit->die);
    id = catalog_function(resolver->catalog, resolver->module, &name,
                          file_id(resolver, unit, place.file), place.line);
    map_put_number(&resolver->function_ids, key, id);
    return id;
}

static uint32_t site_in(struct resolver *resolver, struct unit *unit, struct scope *scope,
                        uint64_t address, struct source_place place)
{
    struct spr_site site = {
        .function = scope ? scope_function(resolver, unit, scope, address)
                          : function_without_dwarf(resolver, address),
        .file = file_id(resolver, unit, place.file),
        .line = place.line,
        .column = place.column,
    };
    struct scope *host =
        scope && scope->inlined_in ? &unit->scopes.items[scope->inlined_in - 1] : NULL;
    /* clang makes two functions of an OpenMP construct, and inlines one into the other. */
    bool is_wrapper =
        host && !host->inlined_in && is_outlined(&host->die) && is_outlined(&scope->die);
    if (host && !is_wrapper)
        site.inlined_at = site_in(resolver, unit, host, address,
                                  die_call_site(&scope->die, &host->die, &unit->die));
    return catalog_site(resolver->catalog, site);
}

/* 0 unless Go's own table has the address. */
static uint32_t site_in_go(struct resolver *resolver, uint64_t address)
{
    struct go_frame frames[GO_MOST_FRAMES];
    uint32_t id = 0;
    for (size_t i = go_table_frames(&resolver->debug.go, address, frames); i-- > 0;) {
        const struct go_frame *frame = &frames[i];
        CLEANUP(function_name_deinit) struct function_name name = {estrdup(frame->function)};
        uint32_t file =
            frame->file ? catalog_source(resolver->catalog, frame->file, resolver->built) : 0;
        uint32_t function =
            catalog_function(resolver->catalog, resolver->module, &name, file, frame->first_line);
        id = catalog_site(resolver->catalog, (struct spr_site){.inlined_at = id,
                                                               .function = function,
                                                               .file = file,
                                                               .line = frame->line});
    }
    return id;
}

static bool is_in_gate(struct resolver *resolver, uint64_t address)
{
    if (!elf_file_has_code(resolver->file)) {
        const struct symbol *symbol = symtab_find(&resolver->symbols, address);
        return symbol && syscall_gate_has_name(symbol->name);
    }
    if (!resolver->gates.count)
        return false;
    const struct fde_range *function = fde_index_find(&resolver->fdes, resolver->file, address);
    return function && map_get(&resolver->gates, function->start).number;
}

static uint32_t site_of_gate(struct resolver *resolver)
{
    struct spr_function function = {
        .module = resolver->module,
        .name = spr_write_string(resolver->catalog->builder.writer, "[system call]"),
        .flags = SPR_PART_OF_CALLER};
    struct spr_site site = {
        .function = spr_build(&resolver->catalog->builder,
                              &(struct spr_record){SPR_FUNCTION, .function = function}, NULL)};
    return catalog_site(resolver->catalog, site);
}

uint32_t resolver_site(struct resolver *resolver, uint64_t address)
{
    if (is_in_gate(resolver, address))
        return site_of_gate(resolver);
    uint64_t in_dwarf = address - resolver->debug.dwarf_bias;
    struct unit *unit = scope_index_unit(&resolver->scopes, in_dwarf);
    if (!unit)
        return site_in_go(resolver, address)
                   ?: site_in(resolver, NULL, NULL, address, (struct source_place){0});
    scope_index_open(&resolver->scopes, unit);
    note_unit_fault(resolver, unit);
    return site_in(resolver, unit, unit_scope(unit, in_dwarf), address,
                   unit_line(&unit->die, in_dwarf));
}

static enum detail detail_without_dwarf(struct resolver *resolver, uint64_t address)
{
    struct plt_stub stub;
    if (!plt_find(&resolver->plt, resolver->file, address, &stub)) {
        if (!find_symbol(resolver, address))
            return DETAIL_ADDRESS;
    } else if (!stub.symbol && !(stub.resolver && symtab_find(&resolver->symbols, stub.resolver))) {
        return DETAIL_ADDRESS;
    }
    return resolver->debug.has_symtab ? DETAIL_SYMBOL : DETAIL_EXPORT;
}

enum detail resolver_detail(struct resolver *resolver, uint64_t address)
{
    struct go_frame frames[GO_MOST_FRAMES];
    if (is_in_gate(resolver, address) || go_table_frames(&resolver->debug.go, address, frames))
        return DETAIL_ALL;
    uint64_t in_dwarf = address - resolver->debug.dwarf_bias;
    struct unit *unit = scope_index_unit(&resolver->scopes, in_dwarf);
    if (!unit)
        return detail_without_dwarf(resolver, address);
    scope_index_open(&resolver->scopes, unit);
    struct scope *scope = unit_scope(unit, in_dwarf);
    if (scope && (scope->inlined_in || die_declaration(&scope->die, &unit->die).file))
        return resolver->debug.fault.trouble ? DETAIL_SOME_CALLS : DETAIL_ALL;
    enum detail by_symbol = detail_without_dwarf(resolver, address);
    bool is_named = scope || by_symbol > DETAIL_ADDRESS;
    return is_named && unit_line(&unit->die, in_dwarf).line ? DETAIL_LINE : by_symbol;
}
