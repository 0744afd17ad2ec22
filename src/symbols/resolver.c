#include "symbols/resolver.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/text.h"
#include "elf/fde_index.h"
#include "elf/plt.h"
#include "symbols/diagnosis.h"
#include "symbols/die.h"
#include "symbols/naming.h"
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
    bool has_noted_unit; /* one unit's fault stands for those of the others */
    struct naming naming;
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

static void note_missing_debug_info(struct resolver *resolver)
{
    resolver->has_noted_unit = false;
    AUTO_FREE char *note = diagnose_module(&resolver->scopes, &resolver->symbols);
    /* A stale file is a mistake, however little time the module has. */
    uint32_t module = resolver->debug.fault.trouble == DEBUG_STALE ? 0 : resolver->module;
    if (note && !text_equal(resolver->path, "[vdso]"))
        spr_write_note(resolver->catalog->builder.writer, module, "%s", note);
}

static void note_unit_fault(struct resolver *resolver, struct unit *unit)
{
    AUTO_FREE char *note = resolver->has_noted_unit ? NULL : diagnose_unit(&resolver->scopes, unit);
    if (!note)
        return;
    spr_write_note(resolver->catalog->builder.writer, resolver->module, "%s", note);
    resolver->has_noted_unit = true;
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
    naming_init(&resolver->naming, file, path, &resolver->symbols);
    symtab_sort(&resolver->symbols);
    syscall_gates_find(&resolver->gates, file, &resolver->symbols, &resolver->fdes);
    scope_index_init(&resolver->scopes, &resolver->debug);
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
    naming_deinit(&resolver->naming);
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
        name.brief = scope->inlined_in ? estrdup("[inlined]") : unnamed_function(resolver, address);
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
    struct function_name name = function_name_from_symbol(symbol->name, resolver->naming.dialect);
    if (address == symbol->start)
        return TAKE(name.brief);
    return easprintf("%s+0x%" PRIx64, name.brief, address - symbol->start);
}
