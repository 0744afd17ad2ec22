#include "symbols/resolver.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/text.h"
#include "symbols/diagnosis.h"
#include "symbols/resolver_state.h"
#include "symbols/syscall_gates.h"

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
    free(resolver->note);
    char *note = resolver->note = diagnose_module(&resolver->scopes, &resolver->symbols);
    /* A stale file is a mistake, however little time the module has. */
    uint32_t module = resolver->debug.fault.trouble == DEBUG_STALE ? 0 : resolver->module;
    if (note && !text_equal(resolver->path, "[vdso]"))
        spr_write_note(resolver->catalog->builder.writer, module, "%s", note);
}

struct resolver *resolver_open(struct catalog *catalog, const struct elf_file *file,
                               struct debug_search search, time_t built)
{
    const char *path = search.path;
    struct resolver *resolver = ecalloc(1, sizeof *resolver);
    *resolver = (struct resolver){.catalog = catalog, .file = file, .path = path, .built = built};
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
    return resolver;
}

struct resolver *resolver_create(struct catalog *catalog, uint32_t module,
                                 const struct elf_file *file, struct debug_search search)
{
    struct stat status;
    time_t built = stat(search.path, &status) == 0 ? status.st_mtime : LONG_MAX;
    struct resolver *resolver = resolver_open(catalog, file, search, built);
    resolver_restart(resolver, module);
    return resolver;
}

const struct debug_file *resolver_debug_file(const struct resolver *resolver)
{
    return &resolver->debug;
}

const char *resolver_note(const struct resolver *resolver)
{
    return resolver->note;
}

void resolver_set_module(struct resolver *resolver, uint32_t module)
{
    resolver->module = module;
    resolver->has_noted_unit = true;
    map_deinit(&resolver->function_ids);
    map_deinit(&resolver->file_ids);
}

void resolver_restart(struct resolver *resolver, uint32_t module)
{
    resolver_set_module(resolver, module);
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
    free(resolver->note);
    free(resolver);
}

char *resolver_variable(struct resolver *resolver, uint64_t address)
{
    if (!resolver->has_read_variables) {
        debug_file_add_variables(&resolver->debug, &resolver->variables);
        symtab_sort(&resolver->variables);
        resolver->has_read_variables = true;
    }
    const struct symbol *symbol = symtab_find(&resolver->variables, address);
    if (!symbol && resolver->scopes.units.count)
        return NULL;
    if (!symbol)
        return easprintf("[%s+0x%" PRIx64 "]", path_name(resolver->path), address);
    CLEANUP(function_name_deinit)
    struct function_name name = function_name_from_symbol(symbol->name, resolver->naming.dialect);
    if (address == symbol->start)
        return TAKE(name.brief);
    return easprintf("%s+0x%" PRIx64, name.brief, address - symbol->start);
}
