#include "symbols/die.h"

#include <dwarf.h>

#include "base/memory.h"
#include "base/text.h"

enum {
    MAX_LINKS = 16,
    LANGUAGE_ZIG = 0x27,
    AT_ZIG_PARENT = 0x2ccd, /* Zig writes members outside their type, and links them to it */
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

static Dwarf_Die declaration_of(Dwarf_Die *die)
{
    return follow(follow(*die, DW_AT_abstract_origin), DW_AT_specification);
}

/* The namespace, type or function that a DIE is declared in. False at the top of its unit. */
static bool find_owner(Dwarf_Die *die, Dwarf_Die *owner)
{
    Dwarf_Attribute link;
    if (dwarf_formref_die(dwarf_attr_integrate(die, AT_ZIG_PARENT, &link), owner))
        return true;
    Dwarf_Die declaration = declaration_of(die);
    Dwarf_Die scope;
    bool has_owner = false;
    bool has_unit = dwarf_diecu(&declaration, &scope, NULL, NULL);
    for (int depth = 0; has_unit && depth < MAX_LINKS; depth++) {
        if (!child_towards(&scope, &declaration, &scope) || scope.addr >= declaration.addr)
            break;
        if (dwarf_tag(&scope) == DW_TAG_lexical_block)
            continue;
        *owner = scope;
        has_owner = true;
    }
    return has_owner;
}

static bool is_call_operator(Dwarf_Die *die)
{
    return text_starts_with(string_of(die, DW_AT_name) ?: "", "operator()");
}

static const char *name_of_owner(Dwarf_Die *owner, Dwarf_Die *member)
{
    const char *name = string_of(owner, DW_AT_name);
    if (name)
        return name;
    if (dwarf_tag(owner) == DW_TAG_namespace)
        return "(anonymous namespace)";
    return is_call_operator(member) ? "{lambda}" : "{unnamed}";
}

/* gcc gives no linkage name to a C++ function that is private to its unit. */
static char *qualified_name(Dwarf_Die *die, const char *separator)
{
    char *name = estrdup(string_of(die, DW_AT_name));
    Dwarf_Die member = *die;
    Dwarf_Die owner;
    for (int depth = 0; depth < MAX_LINKS && find_owner(&member, &owner); depth++) {
        AUTO_FREE char *inner = name;
        name = easprintf("%s%s%s", name_of_owner(&owner, &member), separator, inner);
        member = owner;
    }
    return name;
}

static int language_of(Dwarf_Die *die)
{
    Dwarf_Die unit;
    return dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : 0;
}

const char *die_linkage_name(Dwarf_Die *die)
{
    return string_of(die, DW_AT_linkage_name) ?: string_of(die, DW_AT_MIPS_linkage_name);
}

struct function_name die_name(Dwarf_Die *die, enum dialect dialect)
{
    const char *linkage = die_linkage_name(die);
    const char *name = string_of(die, DW_AT_name);
    int language = language_of(die);
    if (linkage && (symbol_is_mangled(linkage) || language == LANGUAGE_ZIG || !name))
        return function_name_from_symbol(linkage, dialect);
    if (!name)
        return (struct function_name){0};
    if (language == DW_LANG_Ada83 || language == DW_LANG_Ada95)
        return function_name_from_symbol(name, DIALECT_ADA);
    return (struct function_name){.brief =
                                      qualified_name(die, language == LANGUAGE_ZIG ? "." : "::")};
}

/* dwarf_decl_file takes file 0 for "none", but in DWARF 5 it is the unit's own file. */
static const char *file_of(Dwarf_Die *die, unsigned name, Dwarf_Die *skeleton)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Half version;
    uint8_t type;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &index) != 0 ||
        dwarf_cu_info(attribute.cu, &version, &type, &unit, NULL, NULL, NULL, NULL) != 0 ||
        (index == 0 && version < 5))
        return NULL;
    Dwarf_Die *with_files = type == DW_UT_split_compile ? skeleton : &unit;
    if (dwarf_getsrcfiles(with_files, &files, NULL) != 0)
        return NULL;
    return dwarf_filesrc(files, index, NULL, NULL);
}

static struct source_place own_declaration(Dwarf_Die *die, Dwarf_Die *unit)
{
    return (struct source_place){file_of(die, DW_AT_decl_file, unit),
                                 number_of(die, DW_AT_decl_line), 0};
}

/* gcc gives a lambda's place only to its type, and Zig gives a file only to the outermost type. */
struct source_place die_declaration(Dwarf_Die *die, Dwarf_Die *unit)
{
    struct source_place place = own_declaration(die, unit);
    if (!place.line && !is_call_operator(die))
        return place;
    Dwarf_Die member = *die;
    Dwarf_Die owner;
    for (int depth = 0; !place.file && depth < MAX_LINKS && find_owner(&member, &owner); depth++) {
        struct source_place outer = own_declaration(&owner, unit);
        place.file = outer.file;
        place.line = place.line ?: outer.line;
        member = owner;
    }
    return place;
}

struct source_place die_call_site(Dwarf_Die *die, Dwarf_Die *caller, Dwarf_Die *unit)
{
    struct source_place place = {file_of(die, DW_AT_call_file, unit),
                                 number_of(die, DW_AT_call_line),
                                 number_of(die, DW_AT_call_column)};
    if (place.line && !place.file)
        place.file = die_declaration(caller, unit).file;
    return place;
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
