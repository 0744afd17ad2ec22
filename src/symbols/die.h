/* What DWARF says of a function or an inlined call: its name and its place in the source. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/demangle.h"

struct source_place {
    const char *file; /* as DWARF spells it, or NULL; belongs to libdw */
    unsigned line, column;
};

/* Both names are NULL if the DIE has none. */
struct function_name die_name(Dwarf_Die *die, enum dialect dialect);
const char *die_linkage_name(Dwarf_Die *die);

/* The DIE that all inlined copies of a function share, as a key. */
const void *die_origin(Dwarf_Die *die);

/* `unit` has the line table, which a DIE in a split unit cannot reach by itself. */
struct source_place die_declaration(Dwarf_Die *die, Dwarf_Die *unit);
struct source_place die_call_site(Dwarf_Die *die, Dwarf_Die *caller, Dwarf_Die *unit);
struct source_place unit_line(Dwarf_Die *unit, uint64_t address);

/* A copy of `file` that starts from the unit's folder, with "." and ".." worked out. */
char *unit_path(Dwarf_Die *unit, const char *file);
