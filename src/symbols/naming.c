#include "symbols/naming.h"

#include <dwarf.h>

#include "base/text.h"
#include "filter/filter.h"
#include "symbols/die.h"
#include "symbols/lambdas.h"

void naming_init(struct naming *naming, const struct elf_file *file, const char *path,
                 struct symtab *symbols)
{
    *naming = (struct naming){.dialect = file->is_go ? DIALECT_GO : dialect_of_symbols(symbols)};
    /* The runtimes are full of second names, such as `cfree`, that nobody looks for. */
    if (!function_is_runtime(&(struct function){.name = "", .module = path, .file = ""}))
        shared_code_init(&naming->shared, symbols);
}

void naming_deinit(struct naming *naming)
{
    shared_code_deinit(&naming->shared);
}

struct function_name name_of_symbol(const struct naming *naming, const struct symbol *symbol)
{
    struct function_name name = shared_code_name(&naming->shared, symbol->start, naming->dialect);
    return name.brief ? name : function_name_from_symbol(symbol->name, naming->dialect);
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

bool is_outlined(Dwarf_Die *function)
{
    static const char *const names[] = {".omp_*", "*.omp_outlined*", NULL};
    const char *name = dwarf_diename(function) ?: die_linkage_name(function);
    return name && any_matches(names, name);
}

/* DWARF does not say which function a construct was in. That is the last to begin before it. */
static Dwarf_Die *function_around(struct unit *unit, Dwarf_Die *outlined)
{
    struct source_place place = die_declaration(outlined, &unit->die);
    Dwarf_Die *best = NULL;
    int best_line = 0;
    vec_each(scope, &unit->scopes) {
        int line;
        if (!place.file || dwarf_decl_line(&scope->die, &line) != 0 || line <= best_line ||
            (unsigned)line > place.line || is_outlined(&scope->die) ||
            text_starts_with(dwarf_diename(&scope->die) ?: "", "operator()"))
            continue;
        const char *file = die_declaration(&scope->die, &unit->die).file;
        if (file && text_equal(file, place.file)) {
            best = &scope->die;
            best_line = line;
        }
    }
    return best;
}

struct function_name name_of_scope(const struct naming *naming, struct unit *unit,
                                   struct scope *scope, const struct symbol *symbol)
{
    struct function_name name = {0};
    if (symbol)
        name = shared_code_name(&naming->shared, symbol->start, naming->dialect);
    if (name.brief)
        return name;
    Dwarf_Die *around = is_outlined(&scope->die) ? function_around(unit, &scope->die) : NULL;
    if (around)
        return die_name(around, naming->dialect);
    name = symbol && !prefers_dwarf_name(unit)
               ? function_name_from_symbol(symbol->name, naming->dialect)
               : die_name(&scope->die, naming->dialect);
    char *lambda =
        name.brief ? lambda_name(name.brief, die_declaration(&scope->die, &unit->die).line) : NULL;
    if (lambda) {
        free(name.brief);
        name.brief = lambda;
    }
    return name;
}
