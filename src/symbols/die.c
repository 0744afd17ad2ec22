#include "symbols/die.h"

#include <dwarf.h>

#include "base/memory.h"
#include "base/text.h"

enum {
    MAX_LINKS = 16
};

static const char *string_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static unsigned number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    int failure = dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number);
    return failure ? 0 : (unsigned)number;
}

static Dwarf_Die follow(Dwarf_Die die, unsigned link)
{
    Dwarf_Attribute attribute;
    Dwarf_Die next;
    for (int i = 0; i < MAX_LINKS && dwarf_formref_die(dwarf_attr(&die, link, &attribute), &next);
         i++)
        die = next;
    return die;
}

const void *die_origin(Dwarf_Die *die)
{
    return follow(*die, DW_AT_abstract_origin).addr;
}

/* The child of `parent` that is `wanted` or holds it. Children lie in address order. */
static bool child_towards(Dwarf_Die *parent, const Dwarf_Die *wanted, Dwarf_Die *child)
{
    Dwarf_Die next;
    if (dwarf_child(parent, &next) != 0)
        return false;
    do
        *child = next;
    while (dwarf_siblingof(child, &next) == 0 && next.addr <= wanted->addr);
    return true;
}

/* gcc gives no linkage name to a C++ function that is private to its unit. */
static char *qualified_name(Dwarf_Die *die, const char *name)
{
    Dwarf_Die declaration = follow(follow(*die, DW_AT_abstract_origin), DW_AT_specification);
    Dwarf_Die scope;
    AUTO_FREE char *prefix = estrdup("");
    bool found = dwarf_diecu(&declaration, &scope, NULL, NULL);
    for (int depth = 0; found && depth < MAX_LINKS; depth++) {
        if (!child_towards(&scope, &declaration, &scope) || scope.addr >= declaration.addr)
            break;
        int tag = dwarf_tag(&scope);
        if (tag == DW_TAG_lexical_block)
            continue;
        const char *part = string_of(&scope, DW_AT_name);
        if (!part)
            part = tag == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed}";
        AUTO_FREE char *outer = prefix;
        prefix = easprintf("%s%s::", outer, part);
    }
    return easprintf("%s%s", prefix, name);
}

struct function_name die_name(Dwarf_Die *die)
{
    const char *linkage = string_of(die, DW_AT_linkage_name);
    if (!linkage)
        linkage = string_of(die, DW_AT_MIPS_linkage_name);
    if (linkage && symbol_is_mangled(linkage))
        return function_name_from_symbol(linkage, false);
    const char *name = string_of(die, DW_AT_name);
    return (struct function_name){.brief = name ? qualified_name(die, name) : NULL};
}

/* dwarf_decl_file takes file 0 for "none", but in DWARF 5 it is the unit's own file. */
static const char *file_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Half version;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &index) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
        (index == 0 && version < 5) || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    return dwarf_filesrc(files, index, NULL, NULL);
}

struct source_place die_declaration(Dwarf_Die *die)
{
    return (struct source_place){file_of(die, DW_AT_decl_file), number_of(die, DW_AT_decl_line), 0};
}

struct source_place die_call_site(Dwarf_Die *die)
{
    return (struct source_place){file_of(die, DW_AT_call_file), number_of(die, DW_AT_call_line),
                                 number_of(die, DW_AT_call_column)};
}

struct source_place unit_line(Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line;
    int column;
    if (!row || dwarf_lineno(row, &line) != 0 || dwarf_linecol(row, &column) != 0)
        return (struct source_place){0};
    return (struct source_place){dwarf_linesrc(row, NULL, NULL), (unsigned)line, (unsigned)column};
}

char *unit_path(Dwarf_Die *unit, const char *file)
{
    const char *folder = string_of(unit, DW_AT_comp_dir);
    AUTO_FREE char *joined =
        *file != '/' && folder && *folder == '/' ? easprintf("%s/%s", folder, file) : estrdup(file);
    return path_normalized(joined);
}
