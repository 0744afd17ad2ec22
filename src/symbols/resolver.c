#include "symbols/resolver.h"

#include <dwarf.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/text.h"
#include "elf/fde_index.h"
#include "elf/plt.h"
#include "symbols/die.h"
#include "symbols/scopes.h"
#include "symbols/syscall_gates.h"

struct resolver {
    struct catalog *catalog;
    uint32_t module;
    const struct elf_file *file;
    const char *path;
    time_t built; /* when the module was; or the end of time, if that is not known */
    struct debug_file debug;
    struct symtab symbols, variables;
    bool has_read_variables;
    struct scope_index scopes;
    struct fde_index fdes;
    struct plt_table plt;
    struct map gates;
    /* Ids, by the address of the DIE, symbol or libdw string that they were made from. */
    struct map function_ids, file_ids;
};

/* Some vDSOs export a jump to a function that has no name of its own. */
static void name_thunk_targets(struct resolver *resolver)
{
    struct symtab targets = {0};
    vec_each(symbol, &resolver->symbols.symbols) {
        struct code code = elf_file_segment(resolver->file, symbol->start);
        uint64_t target = arch_thunk_target(&code, symbol->start);
        const struct fde_range *fde = fde_index_find(&resolver->fdes, resolver->file, target);
        if (fde && fde->start == target && !symtab_find(&resolver->symbols, target))
            vec_push(&targets.symbols, (struct symbol){.start = fde->start,
                                                       .end = fde->end,
                                                       .name = symbol->name,
                                                       .rank = symbol->rank});
    }
    vec_append(&resolver->symbols.symbols, targets.symbols.items, targets.symbols.count);
    symtab_sort(&resolver->symbols);
    symtab_deinit(&targets);
}

static void note_missing_debug_info(const struct resolver *resolver)
{
    struct spr_writer *writer = resolver->catalog->builder.writer;
    if (text_equal(resolver->path, "[vdso]"))
        return;
    if (resolver->debug.stale_path)
        spr_write_note(writer, 0, "%s was not used: it is from another build of %s",
                       resolver->debug.stale_path, path_name(resolver->path));
    /* An image that was rebuilt from memory has no sections, whatever its file had. */
    if (!resolver->scopes.units.count && !elf_nextscn(resolver->file->elf, NULL))
        spr_write_note(writer, resolver->module,
                       "%s has no lines, because its file was out of reach or has no section "
                       "headers: keep the whole file on the disk and readable while it runs",
                       path_name(resolver->path));
    else if (!resolver->scopes.units.count)
        spr_write_note(writer, resolver->module,
                       "%s has no debug information, so no lines: build it with -g, or install "
                       "its debug package",
                       path_name(resolver->path));
}

struct resolver *resolver_create(struct catalog *catalog, uint32_t module,
                                 const struct elf_file *file, struct debug_search search)
{
    const char *path = search.path;
    struct resolver *resolver = ecalloc(1, sizeof *resolver);
    *resolver = (struct resolver){.catalog = catalog, .module = module, .file = file, .path = path};
    struct stat status;
    resolver->built = stat(path, &status) == 0 ? status.st_mtime : LONG_MAX;
    if (text_equal(path, "[vdso]"))
        search.servers = NULL;
    debug_file_init(&resolver->debug, file, search, &resolver->symbols);
    symtab_add_go(&resolver->symbols, file);
    symtab_sort(&resolver->symbols);
    syscall_gates_find(&resolver->gates, file, &resolver->symbols, &resolver->fdes);
    scope_index_init(&resolver->scopes, resolver->debug.dwarf);
    if (text_equal(path, "[vdso]"))
        name_thunk_targets(resolver);
    note_missing_debug_info(resolver);
    return resolver;
}

void resolver_restart(struct resolver *resolver, uint32_t module)
{
    resolver->module = module;
    map_deinit(&resolver->function_ids);
    map_deinit(&resolver->file_ids);
    note_missing_debug_info(resolver);
}

void resolver_destroy(struct resolver *resolver)
{
    if (!resolver)
        return;
    scope_index_deinit(&resolver->scopes);
    symtab_deinit(&resolver->symbols);
    symtab_deinit(&resolver->variables);
    debug_file_deinit(&resolver->debug);
    fde_index_deinit(&resolver->fdes);
    plt_table_deinit(&resolver->plt);
    map_deinit(&resolver->gates);
    map_deinit(&resolver->function_ids);
    map_deinit(&resolver->file_ids);
    free(resolver);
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
    struct function_name name = function_name_from_symbol(symbol, resolver->file->is_go);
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
    struct function_name name = function_name_from_symbol(symbol->name, resolver->file->is_go);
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

/* A symbol has the name that callers use (`read`, where DWARF says `__libc_read`). But in these
 * languages it is mangled in a way that libiberty does not know. */
static bool prefers_dwarf_name(struct unit *unit)
{
    int language = dwarf_srclang(&unit->contents);
    return language == DW_LANG_Pascal83 || language == DW_LANG_Go ||
           language == DW_LANG_Fortran90 || language == DW_LANG_Fortran95 ||
           language == DW_LANG_Fortran03 || language == DW_LANG_Fortran08;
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
    const struct symbol *symbol =
        scope->inlined_in || prefers_dwarf_name(unit) ? NULL : find_symbol(resolver, address);
    CLEANUP(function_name_deinit)
    struct function_name name = symbol
                                    ? function_name_from_symbol(symbol->name, resolver->file->is_go)
                                    : die_name(&scope->die);
    if (!name.brief)
        name.brief = scope->inlined_in ? estrdup("[inlined]") : unnamed_function(resolver, address);
    struct source_place place = die_declaration(&scope->die);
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
    if (scope && scope->inlined_in)
        site.inlined_at = site_in(resolver, unit, &unit->scopes.items[scope->inlined_in - 1],
                                  address, die_call_site(&scope->die));
    return catalog_site(resolver->catalog, site);
}

static bool is_in_gate(struct resolver *resolver, uint64_t address)
{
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
        return site_in(resolver, NULL, NULL, address, (struct source_place){0});
    return site_in(resolver, unit, unit_scope(unit, in_dwarf), address,
                   unit_line(&unit->die, in_dwarf));
}

char *resolver_variable(struct resolver *resolver, uint64_t address)
{
    if (!resolver->has_read_variables) {
        debug_file_add_variables(&resolver->debug, &resolver->variables);
        symtab_sort(&resolver->variables);
        resolver->has_read_variables = true;
    }
    const struct symbol *symbol = symtab_find(&resolver->variables, address);
    if (!symbol)
        return NULL;
    CLEANUP(function_name_deinit)
    struct function_name name = function_name_from_symbol(symbol->name, resolver->file->is_go);
    if (address == symbol->start)
        return TAKE(name.brief);
    return easprintf("%s+0x%" PRIx64, name.brief, address - symbol->start);
}
